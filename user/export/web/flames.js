// The flame graphs of a report: one at a time, of the samples in the scope.
import { tabs } from "./choices.js";
import { el } from "./dom.js";
import { Flame } from "./flame.js";
import { gapsIn } from "./gaps.js";
import { panel } from "./panel.js";
import { shareInside } from "./recording.js";
import { formatBytes, formatCount, formatDuration } from "./units.js";

/**
 * @import { Counts } from "./counts.js"
 * @import { Recording, Scope } from "./recording.js"
 *
 * @typedef {object} GraphKind
 * @property {string} name of its table and its subject
 * @property {string} title
 * @property {(weight: number) => string} format
 * @property {string} [lost] what losses call its events, if not by that name
 * @property {string} [details] the table that has the same events, if the kernel counts them
 */

/** @type {GraphKind[]} */
const GRAPHS = [
	{ name: "cpu", title: "CPU", format: formatDuration, lost: "sample" },
	{ name: "off-cpu", title: "Off-CPU", format: formatDuration, lost: "wait" },
	{ name: "request-samples", title: "Requests", format: formatDuration },
	{ name: "alloc", title: "Allocation", format: formatBytes },
	{ name: "locks", title: "Lock wait", format: formatDuration, details: "locks" },
	{ name: "exceptions", title: "Exceptions", format: formatCount, details: "messages" },
];

/** @param {Recording} recording */
export function flamePanel(recording) {
	const graphs = GRAPHS.filter(({ name }) => recording.has(name));
	const titles = graphs.map(({ title }) => title);
	const choice = tabs("graph", titles, "flame");
	const flame = new Flame(recording.stacks, { controls: choice.buttons });

	/** @type {(scope: Scope, counts: Counts) => string[]} */
	const update = (scope, counts) => {
		const { name, format, lost = name, details } = graphs[choice.chosen()];
		const gaps = gapsIn(recording, scope, lost);
		// A wait or a bin that reaches past the span counts only for its part inside.
		const samples = recording.tables[name]
			.within(scope)
			.map(({ process, stack, cells }) => ({
				process,
				stack,
				weight: cells.reduce(
					(sum, cell) => sum + cell.weight * shareInside(cell, scope),
					0,
				),
			}));
		flame.show(samples, format, gaps.length ? "Not observed." : undefined);
		return [
			...gaps,
			...recording.tables[name].caveats(
				format,
				"in rare stacks has [merged] in place of some frames",
			),
			...(details ? counts.shortfall(details) : []),
			name === "alloc" && samples.length ? (recording.data.allocBias ?? "") : "",
			name === "off-cpu" && recording.data.idle
				? `Hidden: ${formatDuration(recording.data.idle)} of threads that were waiting for work, in the whole report.`
				: "",
		];
	};
	const content = [flame.graph, el("div", { id: "methods" }, flame.table)];
	return panel("flame", "Flame graph", content, graphs.length ? update : null);
}
