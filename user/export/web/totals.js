// The exact counters: for the whole scope, and for each process.
import { el } from "./dom.js";
import { cellColumn, panel, processColumn } from "./panel.js";
import {
	collectionCount,
	EVERYTHING,
	formatTime,
	generationCount,
	isPartial,
} from "./recording.js";
import { Table } from "./table.js";
import { formatBytes, formatCount, formatDuration, formatShare } from "./units.js";

/**
 * @import { Cell, Recording, SeriesTotal } from "./recording.js"
 * @import { Column } from "./table.js"
 */

/**
 * @param {number} part
 * @param {Cell} counters
 */
function shareOfTime(part, { interval }) {
	return part < 0 ? "–" : formatShare(part, interval);
}

/** @type {{ title: string, subject: string, text: (total: Cell) => [string, string] }[]} */
const TILES = [
	{
		title: "CPU time",
		subject: "usage",
		text: ({ cpu, throttled }) => [
			formatDuration(cpu),
			throttled > 0 ? `${formatDuration(throttled)} throttled` : "",
		],
	},
	{
		title: "Collections",
		subject: "gc",
		text: (total) => [
			formatCount(collectionCount(total)),
			total.unclassified > 0
				? `${formatCount(total.unclassified)} of unknown generation`
				: `${formatCount(total.gen2)} of gen 2`,
		],
	},
	{
		title: "GC pauses",
		subject: "gc",
		text: (total) => [
			formatDuration(total.pause),
			`${shareOfTime(total.pause, total)} of process time`,
		],
	},
	{
		title: "Methods compiled",
		subject: "jit",
		text: ({ compiled, jitTime }) => [formatCount(compiled), `in ${formatDuration(jitTime)}`],
	},
	{
		title: "Exceptions",
		subject: "exceptions",
		text: ({ throws }) => [formatCount(throws), "rethrows included"],
	},
	{
		title: "Lock waits",
		subject: "locks",
		text: ({ waits, waitTime }) => [formatCount(waits), `for ${formatDuration(waitTime)}`],
	},
];

/**
 * @param {number} generation
 * @returns {Column<SeriesTotal>}
 */
function generationColumn(generation) {
	return {
		title: `Gen ${generation}`,
		value: ({ total }) => generationCount(total, generation),
		format: (_, { total }) => formatCount(generationCount(total, generation)),
	};
}

/**
 * What was read from each runtime. Older recordings have none of it.
 * @param {Recording} recording
 * @returns {Column<SeriesTotal>[]}
 */
function stateColumns(recording) {
	const all = recording.tables.counters.total(EVERYTHING);
	/** @type {[title: string, name: string, format: (amount: number) => string][]} */
	const columns = [
		["Allocated", "allocated", formatBytes],
		["Peak heap", "heap", formatBytes],
		["Work items", "workItems", formatCount],
		["Peak pool queue", "poolQueue", formatCount],
		["Peak requests in flight", "inFlight", formatCount],
		["Peak timers", "timers", formatCount],
		["Peak finalizer queue", "finalizerQueue", formatCount],
		["Peak open files", "openFiles", formatCount],
	];
	return columns.filter(([, name]) => all[name] >= 0).map((column) => cellColumn(...column));
}

/**
 * @param {Recording} recording
 * @param {(process: number) => void} chooseProcess
 */
export function totalsPanel(recording, chooseProcess) {
	const { counters, marks } = recording.tables;
	const exits = new Map(
		marks
			.totals(EVERYTHING)
			.filter(({ total }) => total.exit > 0)
			.map(({ process, label, total }) => [
				process,
				`${label ?? "Exited"} at ${formatTime(total.start)}`,
			]),
	);
	/** @type {Column<SeriesTotal>[]} */
	const columns = [
		processColumn(recording),
		{
			title: "CPU",
			value: ({ total }) => total.cpu / total.interval,
			format: (_, { total }) => shareOfTime(total.cpu, total),
		},
		...[0, 1, 2].map(generationColumn),
		{
			title: "Paused",
			value: ({ total }) => total.pause / total.interval,
			format: (_, { total }) => shareOfTime(total.pause, total),
		},
		cellColumn("Compiled", "compiled", formatCount),
		cellColumn("Exceptions", "throws", formatCount),
		cellColumn("Lock wait", "waitTime", formatDuration),
		cellColumn("Peak RSS", "rss", formatBytes),
	];
	if (exits.size)
		columns.push({
			title: "End",
			value: ({ process }) => exits.get(process) ?? "",
			wide: true,
		});
	const table = new Table(columns, "CPU", ({ process }) => chooseProcess(process));
	const tiles = el("div", { className: "tiles" });

	const state = stateColumns(recording);
	const stateTable = state.length
		? new Table([processColumn(recording), ...state], state[0].title, ({ process }) =>
				chooseProcess(process),
			)
		: null;
	const tables = stateTable ? [table, stateTable] : [table];

	return panel("totals", "Totals", [tiles, ...tables.map(({ element }) => element)], (scope) => {
		const total = counters.total(scope);
		tiles.replaceChildren(
			...TILES.map(({ title, subject, text }) => {
				const [value, detail] = recording.has(subject)
					? text(total)
					: ["–", "not recorded"];
				return el(
					"div",
					{},
					el("h3", {}, title),
					el("strong", {}, value),
					el("span", { className: "muted" }, detail),
				);
			}),
		);
		for (const shown of tables) shown.show(counters.totals(scope));
		const isPart = total.interval > 0 && isPartial(scope);
		return [
			isPart
				? `Exact counts from ${formatTime(total.start)} to ${formatTime(total.end)}: the whole intervals that the span touches.`
				: "Exact counts.",
			...counters.caveats(
				formatDuration,
				"of short-lived processes is under [other processes]",
			),
		];
	});
}
