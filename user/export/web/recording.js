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
 * @property {string | null} allocBias how far samples of allocation can be trusted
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
 * @param {Cell} cell that touches the span
 * @param {Span} span
 */
export function shareInside({ start, end }, { from, to }) {
	return end > start ? Math.max(Math.min(end, to) - Math.max(start, from), 0) / (end - start) : 1;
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
		this.byProcess = Map.groupBy(this.series, ({ process }) => process);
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
		const chosen = scope.process < 0 ? this.series : (this.byProcess.get(scope.process) ?? []);
		if (!isPartial(scope)) return chosen;
		return chosen
			.map((series) => ({
				...series,
				cells: series.cells.filter((cell) => touches(cell, scope)),
			}))
			.filter(({ cells }) => cells.length);
	}

	/** @param {Scope} scope */
	cells(scope) {
		return this.within(scope).flatMap(({ cells }) => cells);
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
		return this.combine(this.cells(scope));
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

/**
 * Throws are counted by interval, but carry only the time at which theirs began.
 * @param {Bins} throws
 * @param {Bins} counters
 */
function stretchOverIntervals(throws, counters) {
	for (const { process, cells } of throws.series) {
		const intervals = counters.byProcess.get(process)?.[0].cells ?? [];
		let at = 0;
		/** @param {number} time not before the last that was asked for */
		const intervalAt = (time) => {
			while (intervals[at + 1]?.start <= time) at++;
			return intervals[at];
		};
		for (const cell of intervals.length ? cells : []) {
			cell.start = intervalAt(cell.start).start;
			cell.end = intervalAt(cell.end).end;
		}
	}
}

export class Recording {
	/** @param {ReportData} data */
	constructor(data) {
		this.data = data;
		this.labels = data.processes.map(({ label }) => label);
		this.stacks = new Stacks(data.stacks, this.labels);
		this.tables = Object.fromEntries(
			Object.entries(data.tables).map(([name, table]) => [name, new Bins(table)]),
		);
		this.duration = Math.max(data.overview.duration, 1e6);
		stretchOverIntervals(this.tables.throws, this.tables.counters);
	}

	/** @param {string} subject */
	has(subject) {
		return this.data.overview.recorded.includes(subject);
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
