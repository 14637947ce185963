// Collections, and where the time of their pauses went.
import { el, swatch } from "./dom.js";
import { gapsIn } from "./gaps.js";
import { cellColumn, panel, processColumn } from "./panel.js";
import { collectionCount, formatTime, isPartial } from "./recording.js";
import { Table } from "./table.js";
import { formatBytes, formatCount, formatDuration, formatShare, inWords } from "./units.js";

/**
 * @import { Counts } from "./counts.js"
 * @import { Narrow } from "./scope.js"
 * @import { Cell, Recording, Scope } from "./recording.js"
 * @import { Column } from "./table.js"
 */

const PAUSE_PARTS = [
	{ key: "suspend", title: "Stopping threads" },
	{ key: "work", title: "GC work" },
	{ key: "cpuWait", title: "Waiting for a CPU" },
	{ key: "throttled", title: "Throttled" },
	{ key: "faults", title: "Page faults" },
	{ key: "other", title: "Other" },
];

/** @param {Cell} cell */
function partsOf(cell) {
	const parts = cell.work < 0 ? [] : PAUSE_PARTS.filter(({ key }) => cell[key] > 0);
	return parts.map((part) => ({ ...part, ns: cell[part.key] }));
}

/** @param {Cell} cell */
function anatomyBar(cell) {
	const parts = partsOf(cell);
	const title = parts.map(({ title, ns }) => `${title} ${formatDuration(ns)}`).join(", ");
	const pieces = parts.map(({ key, ns }) => {
		const piece = swatch(`pause-${key}`);
		piece.style.flexGrow = `${ns}`;
		return piece;
	});
	return el("span", { className: "anatomy", title }, ...pieces);
}

/** @param {Cell} cell */
function mainPart(cell) {
	const [most] = partsOf(cell).sort((a, b) => b.ns - a.ns);
	return most ? `${most.title} ${formatShare(most.ns, cell.pause)}` : "–";
}

/**
 * Over every pause in the scope, also those that the table has thinned out.
 * @param {Recording} recording
 * @param {Scope} scope
 */
function anatomySummary({ tables: { pauses, counters } }, scope) {
	const total = pauses.total(scope);
	const legend = partsOf(total).map(({ key, title, ns }) =>
		el(
			"span",
			{},
			swatch(`pause-${key}`),
			`${title} ${formatDuration(ns)} (${formatShare(ns, total.pause)})`,
		),
	);
	const [neighbour] = pauses
		.totals(scope)
		.filter(({ label, total }) => label && total.neighbour > 0)
		.sort((a, b) => b.total.neighbour - a.total.neighbour);
	if (neighbour)
		legend.push(
			el(
				"span",
				{},
				`Most in the way: ${neighbour.label}, ${formatDuration(neighbour.total.neighbour)}`,
			),
		);
	if (total.estimated > 0)
		legend.push(el("span", {}, `Estimated for ${formatDuration(total.estimated)} of it.`));
	const paused = counters.total(scope).pause;
	if (!isPartial(scope) && total.pause > 0 && total.pause < paused * 0.99)
		legend.push(
			el(
				"span",
				{},
				`This explains ${formatDuration(total.pause)} of ${formatDuration(paused)}.`,
			),
		);
	return legend.length ? [anatomyBar(total), el("div", { className: "legend" }, ...legend)] : [];
}

/**
 * One line on a collection and its pause.
 * @param {Cell} gc
 */
export function describeCollection(gc) {
	const parts = partsOf(gc).map(({ title, ns }) => `${title} ${formatDuration(ns)}`);
	const what = `GC #${gc.index}, gen ${formatCount(gc.generation)}`;
	return [`${what}: paused ${formatDuration(gc.pause)}`, ...parts].join(" · ");
}

/**
 * Narrows the report to a collection, from its first pause to the end of its last, and shows it in
 * the timeline with what went on around it.
 * @param {Narrow} narrow
 * @param {{ process: number, total: Cell }} row
 */
function leadToPause(narrow, { process, total: { at, pause, secondAt, secondPause } }) {
	const to = Math.max(secondPause > 0 ? secondAt + secondPause : at + pause, at + 2000);
	const margin = Math.max(4 * (to - at), 1e7);
	const view = { from: at - margin, to: to + margin };
	narrow({ process, span: { from: at, to }, view, at: "timeline" });
}

/**
 * @param {Recording} recording
 * @param {Narrow} narrow
 */
export function collectionsPanel(recording, narrow) {
	const { gcKinds, gcReasons } = recording.data;
	const { gc } = recording.tables;
	/** @type {Column<{ process: number, total: Cell }>[]} */
	const columns = [
		cellColumn("Time", "at", formatTime),
		{ ...processColumn(recording), isName: true },
		cellColumn("GC", "index", formatCount),
		cellColumn("Gen", "generation", formatCount),
		{ title: "Kind", value: ({ total }) => gcKinds[total.kind] ?? "–" },
		{ title: "Reason", value: ({ total }) => inWords(gcReasons[total.reason] ?? "–") },
		cellColumn("Pause", "pause", formatDuration),
		cellColumn("Heap before", "before", formatBytes),
		cellColumn("Heap after", "after", formatBytes),
		cellColumn("Promoted", "promoted", formatBytes),
	];
	if (recording.has("pauses"))
		columns.push({
			title: "Where the pause went",
			value: ({ total }) => mainPart(total),
			mark: ({ total }) => anatomyBar(total),
		});
	const table = new Table(columns, "Pause", (row) => leadToPause(narrow, row));
	const summary = el("div", { id: "anatomy" });

	/** @type {(scope: Scope, counts: Counts) => string[]} */
	const update = (scope, counts) => {
		const rows = gc
			.within(scope)
			.flatMap(({ process, cells }) => cells.map((total) => ({ process, total })));
		const count = rows.reduce((sum, { total }) => sum + total.count, 0);
		table.show(rows);
		summary.replaceChildren(...anatomySummary(recording, scope));
		return [
			rows.length ? "Click one to see its pause." : "",
			count > rows.length
				? `Thinned: ${formatCount(rows.length)} of ${formatCount(isPartial(scope) ? collectionCount(counts.total) : count)}, the longest pause of each process in every ${formatDuration(gc.binWidth)}.`
				: "",
			...counts.shortfall("gc"),
			...gapsIn(recording, scope, "gc"),
			recording.has("pauses") ? "" : "Pause anatomy was not recorded.",
		];
	};
	return panel(
		"gc",
		"Collections",
		[summary, table.element],
		recording.has("gc") ? update : null,
	);
}
