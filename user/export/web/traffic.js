// The tables of the requests that processes served, and of the peers that they called.
import { gapsIn } from "./gaps.js";
import { cellColumn, panel, processColumn } from "./panel.js";
import { EVERYTHING, formatTime, isPartial } from "./recording.js";
import { Table } from "./table.js";
import { formatCount, formatDuration } from "./units.js";

/**
 * @import { Bins, Recording, Scope, SeriesTotal } from "./recording.js"
 * @import { Column } from "./table.js"
 */

/**
 * @param {string} title
 * @returns {Column<SeriesTotal>}
 */
function labelColumn(title) {
	return { title, value: ({ label }) => label ?? "[merged]", isName: true };
}

/** @type {Column<SeriesTotal>[]} */
const LATENCY_COLUMNS = [
	{
		title: "Mean",
		value: ({ total: { latency, timed } }) => (timed > 0 ? latency / timed : -1),
		format: formatDuration,
	},
	cellColumn("p50", "p50", formatDuration),
	cellColumn("p99", "p99", formatDuration),
];

/** @type {Column<SeriesTotal>} */
const TIME_COLUMN = {
	title: "Time",
	value: ({ total: { weight, timed } }) => (weight || timed > 0 ? weight : -1),
	format: formatDuration,
};

/** @param {SeriesTotal} row */
function trafficKey({ process, label }) {
	return `${process} ${label}`;
}

/**
 * For each route or peer, the buckets of its histogram from the quickest.
 * @param {Bins} latencies
 * @param {Scope} scope
 */
function histogramsOf(latencies, scope) {
	const buckets = latencies.totals(scope).sort((a, b) => a.total.latency - b.total.latency);
	return Map.groupBy(buckets, trafficKey);
}

/** @param {SeriesTotal[]} buckets */
function countInBuckets(buckets) {
	return buckets.reduce((sum, { total }) => sum + total.count, 0);
}

/**
 * By the rule of user/model/histogram.c.
 * @param {SeriesTotal[]} buckets
 * @param {number} percent
 */
function percentileOf(buckets, percent) {
	let rank = Math.ceil((countInBuckets(buckets) * percent) / 100);
	return buckets.find(({ total }) => (rank -= total.count) <= 0)?.total.latency ?? -1;
}

/**
 * Rare buckets are the first to be merged, and they are the slow ones. A row that has lost any gets
 * no percentiles.
 * @param {Bins} bins
 * @param {Bins} latencies
 * @returns {(scope: Scope) => SeriesTotal[]} the rows of the bins, with their percentiles
 */
function withPercentiles(bins, latencies) {
	const whole = histogramsOf(latencies, EVERYTHING);
	const intact = new Set(
		bins
			.totals(EVERYTHING)
			.filter((row) => countInBuckets(whole.get(trafficKey(row)) ?? []) === row.total.timed)
			.map(trafficKey),
	);
	return (scope) => {
		const histograms = histogramsOf(latencies, scope);
		return bins.totals(scope).map((row) => {
			const key = trafficKey(row);
			const buckets = (intact.has(key) && histograms.get(key)) || [];
			// The middle of a bucket can be more than anything in it.
			const longest = row.total.longest > 0 ? row.total.longest : Infinity;
			const [p50, p99] = [50, 99].map((percent) =>
				Math.min(percentileOf(buckets, percent), longest),
			);
			return { ...row, total: { ...row.total, p50, p99 } };
		});
	};
}

/**
 * @param {Recording} recording
 * @param {"routes" | "peers"} subject
 * @param {string} title
 * @param {Column<SeriesTotal>[]} columns
 * @param {string} dash what an unknown figure means
 */
function trafficPanel(recording, subject, title, columns, dash) {
	const bins = recording.tables[subject];
	const latencies = recording.tables[`${subject}-latencies`];
	const rowsOf = withPercentiles(bins, latencies);
	const all = [processColumn(recording), ...columns, TIME_COLUMN];
	const table = new Table(all, "Time");
	/** @param {Scope} scope */
	const update = (scope) => {
		const rows = rowsOf(scope);
		const { start, end } = bins.combine(rows.map(({ total }) => total));
		table.show(rows);
		return [
			isPartial(scope) && rows.length
				? `Counted by the second, so from ${formatTime(start)} to ${formatTime(end)}.`
				: "",
			"Percentiles are within 2%.",
			dash,
			...gapsIn(recording, scope, subject),
			isPartial(scope) && latencies.binWidth
				? `Binned: percentiles reach up to ${formatDuration(latencies.binWidth)} past the span.`
				: "",
			latencies.merged ? `Merged: some ${subject} have no percentiles.` : "",
			...bins.caveats(formatDuration, `of rare ${subject} is under [merged]`),
		];
	};
	return panel(subject, title, [table.element], recording.has(subject) ? update : null);
}

/** @param {Recording} recording */
export function routesPanel(recording) {
	const columns = [
		labelColumn("Route, or else port"),
		cellColumn("Requests", "count", formatCount),
		cellColumn("5xx", "errors", formatCount),
		cellColumn("4xx", "clientErrors", formatCount),
		cellColumn("Aborted", "aborted", formatCount),
		...LATENCY_COLUMNS,
		cellColumn("Longest", "longest", formatDuration),
	];
	return trafficPanel(
		recording,
		"routes",
		"Routes",
		columns,
		"A dash is hidden by TLS or HTTP/2.",
	);
}

/** @param {Recording} recording */
export function peersPanel(recording) {
	const columns = [
		labelColumn("Peer"),
		cellColumn("Answers", "count", formatCount),
		...LATENCY_COLUMNS,
		cellColumn("Longest wait", "longest", formatDuration),
		cellColumn("Gave up", "givenUp", formatCount),
		cellColumn("Dropped", "dropped", formatCount),
		cellColumn("Connects", "connects", formatCount),
		cellColumn("Failed", "failedConnects", formatCount),
		cellColumn("Peak open", "open", formatCount),
	];
	const dash = "Calls that share a connection are not counted or timed.";
	return trafficPanel(recording, "peers", "Peers", columns, dash);
}
