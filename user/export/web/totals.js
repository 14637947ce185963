// The counters: for the whole scope, and for each process.
import { el } from "./dom.js";
import { cellColumn, panel, processColumn } from "./panel.js";
import { collectionCount, EVERYTHING, formatTime, generationCount } from "./recording.js";
import { Table } from "./table.js";
import { formatBytes, formatCount, formatDuration, formatShare } from "./units.js";

/**
 * @import { Counts } from "./counts.js"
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

/**
 * A pause counts whole, even if the span is only a part of it.
 * @param {Cell} counters
 */
function shareOfPauses(counters) {
	return shareOfTime(Math.min(counters.pause, counters.interval), counters);
}

/**
 * @param {string} lead
 * @param {number} ns
 */
function timeIfKnown(lead, ns) {
	return ns > 0 ? `${lead} ${formatDuration(ns)}` : "";
}

/** @type {{ title: string, subject: string, counters: string[], text: (total: Cell) => [string, string] }[]} */
const TILES = [
	{
		title: "CPU time",
		subject: "usage",
		counters: ["cpu"],
		text: ({ cpu, throttled }) => [
			formatDuration(cpu),
			throttled > 0 ? `${formatDuration(throttled)} throttled` : "",
		],
	},
	{
		title: "Collections",
		subject: "gc",
		counters: ["gen0", "gen1", "gen2", "unclassified"],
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
		counters: ["pause"],
		text: (total) => [formatDuration(total.pause), `${shareOfPauses(total)} of process time`],
	},
	{
		title: "Methods compiled",
		subject: "jit",
		counters: ["compiled"],
		text: ({ compiled, jitTime }) => [formatCount(compiled), timeIfKnown("in", jitTime)],
	},
	{
		title: "Exceptions",
		subject: "exceptions",
		counters: ["throws"],
		text: ({ throws }) => [formatCount(throws), "rethrows included"],
	},
	{
		title: "Lock waits",
		subject: "locks",
		counters: ["waits"],
		text: ({ waits, waitTime }) => [formatCount(waits), timeIfKnown("for", waitTime)],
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
 * @param {Counts} counts
 */
function tilesOf(recording, { total, estimated }) {
	return TILES.map(({ title, subject, counters, text }) => {
		const [value, detail] = recording.has(subject) ? text(total) : ["–", "not recorded"];
		const sign = value !== "–" && counters.some((name) => estimated.has(name)) ? "≈ " : "";
		return el(
			"div",
			{},
			el("h3", {}, title),
			el("strong", {}, sign + value),
			el(
				"span",
				{ className: "muted" },
				value === "–" && recording.has(subject) ? "not observed" : detail,
			),
		);
	});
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
			format: (_, { total }) => shareOfPauses(total),
		},
		cellColumn("Compiled", "compiled", formatCount),
		cellColumn("Exceptions", "throws", formatCount),
		cellColumn("Lock wait", "waitTime", formatDuration),
		cellColumn("Peak RSS", "rss", formatBytes),
	];
	if (exits.size)
		columns.push({ title: "End", value: ({ process }) => exits.get(process) ?? "" });
	const table = new Table(columns, "CPU", ({ process }) => chooseProcess(process));
	const tiles = el("div", { className: "tiles" });

	const state = stateColumns(recording);
	const stateTable = state.length
		? new Table([processColumn(recording), ...state], state[0].title, ({ process }) =>
				chooseProcess(process),
			)
		: null;
	const tables = stateTable ? [table, stateTable] : [table];
	const content = [tiles, ...tables.map(({ element }) => element)];

	return panel("totals", "Totals", content, (_, counts) => {
		tiles.replaceChildren(...tilesOf(recording, counts));
		for (const shown of tables) shown.show(counts.rows);
		return [
			counts.estimated.size
				? "The kernel counts by the second, and the span cuts some: figures with ≈, allocation and work items are estimates."
				: "Exact counts.",
			...counters.caveats(
				formatDuration,
				"of short-lived processes is under [other processes]",
			),
		];
	});
}
