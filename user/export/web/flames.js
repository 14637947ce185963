// The flame graphs of a report: one at a time, of the samples in the scope.
import { el, tabs } from "./dom.js";
import { Flame } from "./flame.js";
import { panel } from "./panel.js";
import { EVERYTHING } from "./recording.js";
import { formatBytes, formatCount, formatDuration } from "./units.js";

/** @import { Cell, Recording, Scope, Span } from "./recording.js" */

/**
 * Each is named after its table and its subject.
 * @type {{ name: string, title: string, format: (weight: number) => string, counted?: [column: string, counter: string] }[]}
 */
const GRAPHS = [
	{ name: "cpu", title: "CPU", format: formatDuration },
	{ name: "off-cpu", title: "Off-CPU", format: formatDuration },
	{ name: "request-samples", title: "Requests", format: formatDuration },
	{ name: "alloc", title: "Allocation", format: formatBytes },
	{ name: "locks", title: "Lock wait", format: formatDuration, counted: ["count", "waits"] },
	{ name: "exceptions", title: "Exceptions", format: formatCount, counted: ["weight", "throws"] },
];

/**
 * A wait or a bin that reaches past the span counts only for its part inside.
 * @param {Cell} cell
 * @param {Span} span
 */
function weightInside({ start, end, weight }, { from, to }) {
	return end > start
		? (weight * (Math.min(end, to) - Math.max(start, from))) / (end - start)
		: weight;
}

/** @param {Recording} recording */
export function flamePanel(recording) {
	const graphs = GRAPHS.filter(({ name }) => recording.has(name));
	let [graph] = graphs;
	let shownScope = EVERYTHING;
	const controls = tabs(
		graphs.map(({ title }) => title),
		(index) => {
			graph = graphs[index];
			flames.show(shownScope);
		},
	);
	const flame = new Flame(recording.stacks, { controls });

	/** @param {Scope} scope */
	const update = (scope) => {
		const { name, format, counted } = graph;
		const samples = recording.tables[name]
			.within(scope)
			.map(({ process, stack, cells }) => ({
				process,
				stack,
				weight: cells.reduce((sum, cell) => sum + weightInside(cell, scope), 0),
			}));
		shownScope = scope;
		flame.show(samples, format);
		return [
			...recording.tables[name].caveats(
				format,
				"in rare stacks has [merged] in place of some frames",
			),
			...(counted
				? recording.shortfall(scope, name, counted[0], (total) => total[counted[1]])
				: []),
			name === "off-cpu" && recording.data.idle
				? `Hidden: ${formatDuration(recording.data.idle)} of threads that were waiting for work.`
				: "",
		];
	};
	const content = [flame.graph, el("div", { id: "methods" }, flame.table)];
	const flames = panel("flame", "Flame graph", content, graph ? update : null);
	return flames;
}
