// The data of a report. Times are nanoseconds from its start, and -1 is an unknown value.
import { Stacks } from "./call_tree.js";
import { formatDuration } from "./units.js";

/**
 * @typedef {object} TableData
 * @property {number} binWidth 0 if each event has a cell of its own
 * @property {number} merged how much of the first column is under keys that lost detail
 * @property {Record<string, "sum" | "max" | "peak">} columns
 * @property {[process: number, stack: number, label: string | null, cells: number[]][]} series
 *
 * @typedef {object} Process
 * @property {string} label
 * @property {boolean} isProcess false for what belongs to no one process
 * @property {string | null} runtime
 * @property {string | null} place its pod, container or unit
 * @property {string | null} untraced why, if it could not be traced
 *
 * @typedef {object} ReportData
 * @property {import("./overview.js").Overview} overview
 * @property {number} idle
 * @property {string[]} gcKinds
 * @property {string[]} gcReasons
 * @property {Record<string, TableData>} tables
 * @property {import("./findings.js").Finding[]} findings
 * @property {import("./findings.js").Verdict} verdict
 * @property {Process[]} processes
 * @property {import("./holders.js").HeapData} heaps
 * @property {import("./call_tree.js").StackData} stacks
 *
 * @typedef {Record<string, number>} Cell start, end, and a value for each column
 * @typedef {{ process: number, stack: number, label: string | null, cells: Cell[] }} Series
 * @typedef {{ from: number, to: number }} Span
 * @typedef {Span & { process: number }} Scope a process of -1 is all of them
 */

/** @type {Scope} */
export const EVERYTHING = { from: -Infinity, to: Infinity, process: -1 };

/** @param {Span} span */
export function isPartial({ from, to }) {
	return from > -Infinity || to < Infinity;
}

/**
 * @param {Cell} cell
 * @param {Span} span
 */
function touches({ start, end }, { from, to }) {
	return start < to && (end > from || start >= from);
}

/**
 * @param {Cell[]} cells
 * @param {string} name
 * @param {"sum" | "max"} rule
 */
function combineColumn(cells, name, rule) {
	let result = -1;
	for (const { [name]: value } of cells)
		if (rule === "max" || result < 0) result = Math.max(result, value);
		else if (value > 0) result += value;
	return result;
}

export class Bins {
	/** @param {TableData} data */
	constructor({ binWidth, merged, columns, series }) {
		this.binWidth = binWidth;
		this.merged = merged;
		this.rules = Object.entries(columns);
		this.names = Object.keys(columns);
		/** @type {Cell} every cell starts as a copy, so that the engine keeps them compact */
		this.blank = Object.fromEntries([
			["start", Infinity],
			["end", -Infinity],
			...this.names.map((name) => [name, -1]),
		]);
		/** @type {Series[]} */
		this.series = series.map(([process, stack, label, numbers]) => ({
			process,
			stack,
			label,
			cells: this.#decode(numbers),
		}));
	}

	/** @param {number[]} numbers for each cell: µs since the one before, µs long, its values */
	#decode(numbers) {
		const cells = [];
		for (let at = 0, start = 0; at < numbers.length;) {
			start += numbers[at++] * 1000;
			const cell = { ...this.blank };
			cell.start = start;
			cell.end = start + numbers[at++] * 1000;
			for (const name of this.names) cell[name] = numbers[at++];
			cells.push(cell);
		}
		return cells;
	}

	/**
	 * The series with a cell that touches the scope, each with only those cells.
	 * @param {Scope} scope
	 * @returns {Series[]}
	 */
	within(scope) {
		const chosen = this.series.filter(
			({ process }) => scope.process < 0 || process === scope.process,
		);
		if (!isPartial(scope)) return chosen;
		return chosen
			.map((series) => ({
				...series,
				cells: series.cells.filter((cell) => touches(cell, scope)),
			}))
			.filter(({ cells }) => cells.length);
	}

	/**
	 * One cell for all of them, by the rules of user/analyze/bins.h.
	 * @param {Cell[]} cells
	 */
	combine(cells) {
		if (cells.length === 1) return cells[0];
		const peak = this.rules.find(([, rule]) => rule === "max")?.[0] ?? "";
		const total = { ...this.blank };
		let highest = this.blank;
		for (const cell of cells) {
			if (peak && cell[peak] > highest[peak]) highest = cell;
			total.start = Math.min(total.start, cell.start);
			total.end = Math.max(total.end, cell.end);
		}
		for (const [name, rule] of this.rules)
			total[name] = rule === "peak" ? highest[name] : combineColumn(cells, name, rule);
		return total;
	}

	/**
	 * One cell for each series that touches the scope.
	 * @param {Scope} scope
	 */
	totals(scope) {
		return this.within(scope).map(({ process, stack, label, cells }) => ({
			process,
			stack,
			label,
			cells,
			total: this.combine(cells),
		}));
	}

	/** @param {Scope} scope */
	total(scope) {
		return this.combine(this.within(scope).flatMap(({ cells }) => cells));
	}

	/**
	 * Sentences on what was given up to keep the page small.
	 * @param {(weight: number) => string} format for the first column
	 * @param {string} what was done to rare keys
	 */
	caveats(format, what) {
		const sentences = [];
		if (this.binWidth)
			sentences.push(`Binned: times are known to within ${formatDuration(this.binWidth)}.`);
		if (this.merged) sentences.push(`Merged: ${format(this.merged)} ${what}.`);
		return sentences;
	}
}

/** @typedef {ReturnType<Bins["totals"]>[number]} SeriesTotal */

export class Recording {
	/** @param {ReportData} data */
	constructor(data) {
		this.data = data;
		this.labels = data.processes.map(({ label }) => label);
		this.stacks = new Stacks(data.stacks, this.labels);
		this.tables = Object.fromEntries(
			Object.entries(data.tables).map(([name, table]) => [name, new Bins(table)]),
		);
	}

	/** @param {string} subject */
	has(subject) {
		return this.data.overview.recorded.includes(subject);
	}

	/**
	 * Says so if there is less detail than the kernel counted.
	 * @param {Scope} scope
	 * @param {string} table
	 * @param {string} column that counts its events
	 * @param {(counters: Cell) => number} counted
	 */
	shortfall({ process }, table, column, counted) {
		const scope = { ...EVERYTHING, process };
		let kept = 0;
		for (const series of this.tables[table].series)
			if (process < 0 || series.process === process)
				for (const cell of series.cells) kept += cell[column];
		const all = counted(this.tables.counters.total(scope));
		const [some, many] = [kept, all].map((count) => count.toLocaleString("en-US"));
		return kept < all ? [`Sampled: the recording has details of ${some} of ${many}.`] : [];
	}
}

/** @param {Cell} counters */
export function collectionCount({ gen0, gen1, gen2, unclassified }) {
	return gen0 < 0 ? -1 : gen0 + gen1 + gen2 + Math.max(unclassified, 0);
}

/**
 * Unknown if there were collections, and none had a known generation.
 * @param {Cell} counters
 * @param {number} generation
 */
export function generationCount(counters, generation) {
	const { unclassified } = counters;
	const isUnknown = unclassified > 0 && unclassified === collectionCount(counters);
	return isUnknown ? -1 : counters[`gen${generation}`];
}

/** @param {number} ns from the start of the report */
export function formatTime(ns) {
	return `${(Math.max(ns, 0) / 1e9).toFixed(3)} s`;
}
