// The tables of pending async calls and of requests in flight.
import { gapsIn } from "./gaps.js";
import { cellColumn, panel, processColumn } from "./panel.js";
import { formatTime } from "./recording.js";
import { Table } from "./table.js";
import { formatCount, formatDuration } from "./units.js";

/**
 * @import { Recording, Scope, SeriesTotal } from "./recording.js"
 * @import { Column } from "./table.js"
 */

/**
 * @param {Recording} recording
 * @param {string} name of the table, and of its subject
 * @param {string} title
 * @param {Column<SeriesTotal>[]} more
 */
function chainPanel(recording, name, title, more) {
	const looks = recording.tables[name];
	/** @type {(stack: number, depth: number) => string} */
	const frame = (stack, depth) => recording.stacks.path(stack)[depth]?.name ?? "[merged]";
	/** @type {Table<SeriesTotal>} */
	const table = new Table(
		[
			cellColumn("First", "start", formatTime),
			processColumn(recording),
			{ title: "Route", value: ({ label }) => label ?? "[merged]" },
			{ title: "Waiting for", value: ({ stack }) => frame(stack, 0), isName: true },
			{ title: "In", value: ({ stack }) => frame(stack, 1) },
			cellColumn("Most at once", "most", formatCount),
			...more,
		],
		"Most at once",
	);
	/** @param {Scope} scope */
	const update = (scope) => {
		table.show(looks.totals(scope));
		return [
			"From a look every few seconds.",
			...gapsIn(recording, scope, name),
			...looks.caveats(formatCount, "at rare places are under [merged]"),
		];
	};
	return panel(name, title, [table.element], recording.has(name) ? update : null);
}

/** @param {Recording} recording */
export function awaitsPanel(recording) {
	return chainPanel(recording, "awaits", "Pending async calls", []);
}

/** @param {Recording} recording */
export function inFlightPanel(recording) {
	return chainPanel(recording, "requests", "Requests in flight", [
		cellColumn("Oldest", "oldest", formatDuration),
	]);
}
