// The tables of the requests that processes served, and of the peers that they called.
import { cellColumn, panel, processColumn } from "./panel.js";
import { Table } from "./table.js";
import { formatCount, formatDuration } from "./units.js";

/**
 * @import { Recording, Scope, SeriesTotal } from "./recording.js"
 * @import { Column } from "./table.js"
 */

/**
 * @param {string} title
 * @returns {Column<SeriesTotal>}
 */
function labelColumn(title) {
	return { title, value: ({ label }) => label ?? "[merged]", wide: true };
}

/** @type {Column<SeriesTotal>} */
const MEAN = {
	title: "Mean",
	value: ({ total: { latency, timed } }) => (timed > 0 ? latency / timed : -1),
	format: formatDuration,
};

/**
 * @param {Recording} recording
 * @param {"routes" | "peers"} subject
 * @param {string} title
 * @param {Column<SeriesTotal>[]} columns
 * @param {string} dash what an unknown figure means
 */
function trafficPanel(recording, subject, title, columns, dash) {
	const bins = recording.tables[subject];
	const all = [
		processColumn(recording),
		...columns,
		cellColumn("Time", "weight", formatDuration),
	];
	const table = new Table(all, "Time");
	/** @param {Scope} scope */
	const update = (scope) => {
		table.show(bins.totals(scope));
		return [
			"Counted by the second.",
			dash,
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
		MEAN,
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
		MEAN,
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
