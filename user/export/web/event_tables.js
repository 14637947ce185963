// The tables of compiled methods, exceptions and lock waits.
import { el } from "./dom.js";
import { spaced } from "./findings.js";
import { cellColumn, panel, processColumn } from "./panel.js";
import { formatTime, isPartial } from "./recording.js";
import { Table } from "./table.js";
import { formatBytes, formatCount, formatDuration } from "./units.js";

/**
 * @import { Cell, Recording, Scope, SeriesTotal } from "./recording.js"
 * @import { Column } from "./table.js"
 */

/**
 * @param {Recording} recording
 * @param {string} title
 * @param {number} depth of the frame that it shows, from the leaf
 * @param {boolean} wide
 * @returns {Column<SeriesTotal>}
 */
function frameColumn({ stacks }, title, depth, wide) {
	return { title, value: ({ stack }) => stacks.path(stack)[depth]?.name ?? "[merged]", wide };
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
			{ title: "Tier", value: ({ label }) => spaced(label ?? "[merged]") },
			cellColumn("Count", "count", formatCount),
			cellColumn("Time", "weight", formatDuration),
			cellColumn("IL", "il", formatBytes),
			cellColumn("Native", "native", formatBytes),
		],
		"Time",
	);
	/** @param {Scope} scope */
	const update = (scope) => {
		table.show(jit.totals(scope));
		return [
			...jit.caveats(formatDuration, "of the quickest compilations is under [merged]"),
			...recording.shortfall(scope, "jit", "count", ({ compiled }) => compiled),
		];
	};
	return panel("jit", "JIT", [table.element], recording.has("jit") ? update : null);
}

/** @param {Recording} recording */
export function exceptionsPanel(recording) {
	const { counters, throws, messages } = recording.tables;
	const [type, site] = [
		frameColumn(recording, "Type", 0, false),
		frameColumn(recording, "Thrown in", 1, true),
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
			type,
			{ title: "Message", value: ({ label }) => label ?? "[merged]", wide: true },
			cellColumn("Seen", "count", formatCount),
		],
		"Seen",
	);
	const sampling = el("span", { className: "muted" });
	const heading = el("div", { className: "bar" }, el("h3", {}, "Messages"), sampling);
	byMessage.element.id = "messages";

	/** @param {Scope} scope */
	const update = (scope) => {
		// Throws are counted by interval, and carry only the time at which theirs began.
		const { start, end } = counters.total(scope);
		const isPart = isPartial(scope);
		bySite.show(throws.totals(isPart ? { ...scope, from: start, to: end } : scope));
		byMessage.show(messages.totals(scope));
		sampling.textContent = [
			...recording.shortfall(scope, "messages", "count", (total) => total.throws),
			...messages.caveats(formatCount, "with rare messages are under [merged]"),
		].join(" ");
		return [
			isPart
				? "Counted in the kernel, over the same intervals as the totals."
				: "Counted in the kernel.",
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
 * @param {Recording} recording
 * @param {Scope} scope
 */
function waitsBySite({ tables: { locks }, stacks }, scope) {
	/** @type {Map<string, { process: number, site: string, cells: Cell[] }>} */
	const sites = new Map();
	for (const { process, stack, total } of locks.totals(scope)) {
		const path = stacks.path(stack);
		const frame =
			path.find(({ kind }) => kind === "app") ?? path.find(({ kind }) => kind === "managed");
		const site = (frame ?? path[0]).name;
		const row = sites.get(`${process} ${site}`) ?? { process, site, cells: [] };
		row.cells.push(total);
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
		{ title: "Waited in", value: ({ site }) => site, wide: true },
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
			{ title: "Held by", value: ({ label }) => label ?? "[merged]", wide: true },
			frameColumn(recording, "Wanted in", 1, true),
			{ title: "Deadlock", value: ({ total }) => (total.deadlock > 0 ? "yes" : "") },
			cellColumn("Waiters seen", "count", formatCount),
		],
		"Waiters seen",
	);
	const sampling = el("span", { className: "muted" }, "From a look at the threads each second.");
	const heading = el("div", { className: "bar" }, el("h3", {}, "Owners"), sampling);
	owners.element.id = "owners";

	/** @param {Scope} scope */
	const update = (scope) => {
		table.show(waitsBySite(recording, scope));
		owners.show(recording.tables.owners.totals(scope));
		return [
			...recording.tables.locks.caveats(formatDuration, "in rare stacks has lost frames"),
			...recording.shortfall(scope, "locks", "count", ({ waits }) => waits),
		];
	};
	return panel(
		"locks",
		"Locks",
		[table.element, heading, owners.element],
		recording.has("locks") ? update : null,
	);
}
