// The kernel's counts, cut to a scope. It counts by the second, so a second that the scope cuts is
// counted again from the events, which are those that the tables list. What has no events, or is
// not made of any, is shared out by time and called an estimate.
import { collectionCount, EVERYTHING, isPartial, shareInside } from "./recording.js";
import { formatCount } from "./units.js";

/**
 * @import { Cell, Recording, Scope, SeriesTotal, Span } from "./recording.js"
 *
 * @typedef {object} Detail a table of the events behind some counters
 * @property {(counters: Cell) => number} counted how many there were
 * @property {Record<string, (event: Cell, span: Span) => number>} adds to each counter
 */

/** @type {Record<string, Detail>} */
const DETAILS = {
	gc: {
		counted: collectionCount,
		adds: {
			gen0: ({ generation }) => Number(generation === 0),
			gen1: ({ generation }) => Number(generation === 1),
			gen2: ({ generation }) => Number(generation === 2),
			unclassified: ({ generation }) => Number(generation < 0),
			pause: ({ pause }) => pause,
		},
	},
	jit: {
		counted: ({ compiled }) => compiled,
		adds: { compiled: ({ count }) => count, jitTime: ({ weight }) => weight },
	},
	messages: { counted: ({ throws }) => throws, adds: { throws: ({ count }) => count } },
	locks: {
		counted: ({ waits }) => waits,
		adds: {
			waits: ({ count }) => count,
			waitTime: (wait, span) => wait.weight * shareInside(wait, span),
		},
	},
};

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} value one that is unknown adds nothing
 */
function sumOf(items, value) {
	return items.reduce((sum, item) => sum + Math.max(value(item), 0), 0);
}

/**
 * @param {Cell[]} cells
 * @param {string} name
 * @param {Span} span
 */
function sharedOut(cells, name, span) {
	return sumOf(cells, (cell) => cell[name] * shareInside(cell, span));
}

/**
 * Whole numbers in proportion to the weights, that add up to the total.
 * @param {number} total
 * @param {number[]} weights
 */
function apportion(total, weights) {
	const whole = sumOf(weights, Number) || 1;
	let [passed, given] = [0, 0];
	return weights.map((weight) => {
		passed += weight;
		const part = Math.round((total * passed) / whole) - given;
		given += part;
		return part;
	});
}

export class Counts {
	/** @type {Set<string>} the counters that are not exact */
	estimated = new Set();
	#recording;
	#scope;

	/**
	 * @param {Recording} recording
	 * @param {Scope} scope
	 */
	constructor(recording, scope) {
		const { counters } = recording.tables;
		this.#recording = recording;
		this.#scope = scope;
		/** One for each process. */
		this.rows = counters
			.totals(scope)
			.map((row) => (isPartial(scope) ? { ...row, total: this.#cut(row) } : row));
		this.total = counters.combine(this.rows.map(({ total }) => total));
	}

	/** @param {SeriesTotal} row of counters */
	#cut(row) {
		const scope = this.#scope;
		const total = { ...row.total };
		const cutCells = row.cells.filter((cell) => shareInside(cell, scope) < 1);
		for (const [name, rule] of this.#recording.tables.counters.rules) {
			if (rule !== "sum" || total[name] < 0) continue;
			const { listed, unlisted } = this.#recount(row, name);
			total[name] = Math.round(listed + unlisted);
			if (unlisted > 0 && name !== "interval" && cutCells.some((cell) => cell[name] > 0))
				this.estimated.add(name);
		}
		return total;
	}

	/**
	 * @param {SeriesTotal} row of counters
	 * @param {string} name of one of them
	 */
	#recount({ process, cells }, name) {
		const scope = this.#scope;
		const counted = sharedOut(cells, name, scope);
		const table = Object.keys(DETAILS).find((key) => name in DETAILS[key].adds);
		if (!table || this.#recording.tables[table].binWidth)
			return { listed: 0, unlisted: counted };

		const adds = DETAILS[table].adds[name];
		const events = this.#recording.tables[table].cells({ ...scope, process });
		const listed = sumOf(events, (event) => adds(event, scope));
		if (!this.#isShort(table, process)) return { listed, unlisted: 0 };

		// The kernel counts an event in the second in which it ends.
		const [first, last] = [cells[0], cells[cells.length - 1]];
		const around = { process, from: first.start, to: last.end };
		const known = sumOf(this.#recording.tables[table].cells(around), (event) => {
			const edge = event.end < first.end ? first : event.end >= last.start ? last : null;
			const share = event.end >= last.end ? 0 : edge ? shareInside(edge, scope) : 1;
			return share * adds(event, EVERYTHING);
		});
		return { listed, unlisted: Math.max(counted - known, 0) };
	}

	/**
	 * Whether the recording, as a whole, lacks some of the events that the kernel counted.
	 * @param {string} table
	 * @param {number} process
	 */
	#isShort(table, process) {
		const { tables } = this.#recording;
		const whole = { ...EVERYTHING, process };
		const listed = sumOf(tables[table].cells(whole), ({ count }) => count);
		return listed < DETAILS[table].counted(tables.counters.total(whole));
	}

	/**
	 * Says so if there is less detail than the kernel counted.
	 * @param {string} table
	 */
	shortfall(table) {
		const scope = this.#scope;
		const listed = sumOf(this.#recording.tables[table].cells(scope), ({ count }) => count);
		const counted = DETAILS[table].counted(this.total);
		const isEstimate = Object.keys(DETAILS[table].adds).some((name) =>
			this.estimated.has(name),
		);
		const all = `${isEstimate ? "about " : ""}${formatCount(counted)}`;
		return listed < counted && this.#isShort(table, scope.process)
			? [`Sampled: the recording has details of ${formatCount(listed)} of ${all}.`]
			: [];
	}

	/** The throws by type and site, so that those of a process add up to its count. */
	throwsBySite() {
		const scope = this.#scope;
		const { throws, messages } = this.#recording.tables;
		if (!isPartial(scope)) return throws.totals(scope);
		return this.rows.flatMap(({ process, cells, total }) => {
			const own = { ...scope, process };
			const rows = throws.totals(own);
			const byTime = rows.map((row) => sharedOut(row.cells, "count", scope));
			// Messages have a type and a site but no line, so the lines of a site share them.
			const seen = sumsByStack(messages.totals(own), ({ total }) => total.count);
			const ofSite = sumsByStack(rows, (_, index) => byTime[index]);
			const byEvents = rows.map(
				({ stack }, index) =>
					((seen.get(stack) ?? 0) * byTime[index]) / (ofSite.get(stack) || 1),
			);
			const isRecounted =
				!messages.binWidth && Math.round(sumOf(byEvents, Number)) === total.throws;
			// The kernel's table of types can be full, and then it has fewer than were counted.
			const typed = sumOf(byTime, Number) / (sharedOut(cells, "throws", scope) || Infinity);
			const counts = isRecounted
				? apportion(total.throws, byEvents)
				: apportion(Math.max(total.throws, 0) * Math.min(typed, 1), byTime);
			return rows
				.map((row, index) => withThrows(row, counts[index]))
				.filter((row) => row.total.count);
		});
	}
}

/**
 * @param {SeriesTotal[]} rows
 * @param {(row: SeriesTotal, index: number) => number} value
 */
function sumsByStack(rows, value) {
	/** @type {Map<number, number>} */
	const sums = new Map();
	rows.forEach((row, index) =>
		sums.set(row.stack, (sums.get(row.stack) ?? 0) + value(row, index)),
	);
	return sums;
}

/**
 * @param {SeriesTotal} row
 * @param {number} count
 * @returns {SeriesTotal}
 */
function withThrows(row, count) {
	const { total } = row;
	const rethrows = total.rethrows > 0 ? (total.rethrows * count) / total.count : total.rethrows;
	return { ...row, total: { ...total, count, rethrows: Math.round(rethrows) } };
}
