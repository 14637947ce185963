// The tables of compiled methods, exceptions and lock waits.
import { el } from "./dom.js";
import { gapsIn } from "./gaps.js";
import { cellColumn, panel, processColumn } from "./panel.js";
import { formatTime, shareInside } from "./recording.js";
import { Table } from "./table.js";
import { formatBytes, formatCount, formatDuration, inWords } from "./units.js";

/**
 * @import { Counts } from "./counts.js"
 * @import { Cell, Recording, Scope, SeriesTotal } from "./recording.js"
 * @import { Column } from "./table.js"
 */

/**
 * @param {Recording} recording
 * @param {string} title
 * @param {number} depth of the frame that it shows, from the leaf
 * @param {boolean} isName
 * @returns {Column<SeriesTotal>}
 */
function frameColumn({ stacks }, title, depth, isName) {
	return { title, value: ({ stack }) => stacks.path(stack)[depth]?.name ?? "[merged]", isName };
}

/** @param {Recording} recording */
export function jitPanel(recording) {
	const { jit } = recording.tables;
	/** @type {Table<SeriesTotal>} */
	const table = new Table(
		[
			cellColumn("First", "start", formatTime),
			processColumn(recording),
			frameColumn(recording, "Method", 0, true),
			{ title: "Tier", value: ({ label }) => inWords(label ?? "[merged]") },
			cellColumn("Count", "count", formatCount),
			cellColumn("Time", "weight", formatDuration),
			cellColumn("IL", "il", formatBytes),
			cellColumn("Native", "native", formatBytes),
		],
		"Time",
	);
	/** @type {(scope: Scope, counts: Counts) => string[]} */
	const update = (scope, counts) => {
		table.show(jit.totals(scope));
		return [
			...jit.caveats(formatDuration, "of the quickest compilations is under [merged]"),
			...counts.shortfall("jit"),
			...gapsIn(recording, scope, "jit"),
		];
	};
	return panel("jit", "JIT", [table.element], recording.has("jit") ? update : null);
}

/** @param {Recording} recording */
export function exceptionsPanel(recording) {
	const { throws, messages } = recording.tables;
	const [type, site] = [
		frameColumn(recording, "Type", 0, true),
		frameColumn(recording, "Thrown in", 1, false),
	];
	/** @type {Table<SeriesTotal>} */
	const bySite = new Table(
		[
			processColumn(recording),
			type,
			site,
			{ title: "Line", value: ({ label }) => label ?? "" },
			cellColumn("Throws", "count", formatCount),
			cellColumn("Of those, rethrows", "rethrows", formatCount),
		],
		"Throws",
	);
	/** @type {Table<SeriesTotal>} */
	const byMessage = new Table(
		[
			cellColumn("First", "start", formatTime),
			processColumn(recording),
			{ ...type, isName: false },
			{ title: "Message", value: ({ label }) => label ?? "[merged]", isName: true },
			cellColumn("Seen", "count", formatCount),
		],
		"Seen",
	);
	const sampling = el("span", { className: "muted" });
	const heading = el("div", { className: "bar" }, el("h3", {}, "Messages"), sampling);
	byMessage.element.id = "messages";

	/** @type {(scope: Scope, counts: Counts) => string[]} */
	const update = (scope, counts) => {
		bySite.show(counts.throwsBySite());
		byMessage.show(messages.totals(scope));
		sampling.textContent = [
			...counts.shortfall("messages"),
			...messages.caveats(formatCount, "with rare messages are under [merged]"),
		].join(" ");
		return [
			counts.estimated.has("throws")
				? "Counted in the kernel by the second, and estimated where the span cuts one."
				: "Counted in the kernel.",
			...gapsIn(recording, scope, "exceptions"),
			...throws.caveats(formatCount, "from rare sites are under [merged]"),
		];
	};
	return panel(
		"exceptions",
		"Exceptions",
		[bySite.element, heading, byMessage.element],
		recording.has("exceptions") ? update : null,
	);
}

/**
 * Lock waits by process and by the method to blame: the app's nearest the leaf, else any managed.
 * Of a wait that reaches past the span, only the time inside counts.
 * @param {Recording} recording
 * @param {Scope} scope
 */
function waitsBySite({ tables: { locks }, stacks }, scope) {
	/** @type {Map<string, { process: number, site: string, cells: Cell[] }>} */
	const sites = new Map();
	for (const { process, stack, cells } of locks.within(scope)) {
		const path = stacks.path(stack);
		const frame =
			path.find(({ kind }) => kind === "app") ?? path.find(({ kind }) => kind === "managed");
		const site = (frame ?? path[0]).name;
		const row = sites.get(`${process} ${site}`) ?? { process, site, cells: [] };
		for (const wait of cells)
			row.cells.push({ ...wait, weight: wait.weight * shareInside(wait, scope) });
		sites.set(`${process} ${site}`, row);
	}
	return [...sites.values()].map(({ process, site, cells }) => ({
		process,
		site,
		total: locks.combine(cells),
	}));
}

/** @param {Recording} recording */
export function locksPanel(recording) {
	/** @type {Column<{ process: number, site: string, total: Cell }>[]} */
	const columns = [
		processColumn(recording),
		{ title: "Waited in", value: ({ site }) => site, isName: true },
		cellColumn("Waits", "count", formatCount),
		cellColumn("Time", "weight", formatDuration),
		cellColumn("Longest", "longest", formatDuration),
	];
	const table = new Table(columns, "Time");
	/** @type {Table<SeriesTotal>} */
	const owners = new Table(
		[
			processColumn(recording),
			frameColumn(recording, "Lock", 0, true),
			{ title: "Held by", value: ({ label }) => label ?? "[merged]" },
			frameColumn(recording, "Wanted in", 1, false),
			{ title: "Deadlock", value: ({ total }) => (total.deadlock > 0 ? "yes" : "") },
			cellColumn("Waiters seen", "count", formatCount),
		],
		"Waiters seen",
	);
	const sampling = el("span", { className: "muted" }, "From a look at the threads each second.");
	const heading = el("div", { className: "bar" }, el("h3", {}, "Owners"), sampling);
	owners.element.id = "owners";

	/** @type {(scope: Scope, counts: Counts) => string[]} */
	const update = (scope, counts) => {
		table.show(waitsBySite(recording, scope));
		owners.show(recording.tables.owners.totals(scope));
		return [
			...recording.tables.locks.caveats(formatDuration, "in rare stacks has lost frames"),
			...counts.shortfall("locks"),
			...gapsIn(recording, scope, "locks"),
		];
	};
	return panel(
		"locks",
		"Locks",
		[table.element, heading, owners.element],
		recording.has("locks") ? update : null,
	);
}
