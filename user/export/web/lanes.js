// The lane of one process in the timeline: a track each for CPU, pauses, JIT, throws and locks.
import { describeCollection } from "./collections.js";
import { collectionCount } from "./recording.js";
import { colour, freshCanvas } from "./theme.js";
import { formatCount, formatDuration, formatShare } from "./units.js";

/**
 * @import { Cell, Recording, Scope, Span } from "./recording.js"
 * @typedef {{ start: number, end: number, value: number }} Bar
 *
 * @typedef {object} Track
 * @property {string} title
 * @property {string} subject also names its colour
 * @property {(recording: Recording, scope: Scope) => Bar[]} bars
 * @property {(value: number) => string} format
 * @property {number} least the value of a full bar, unless some bar has more
 * @property {string} [ticks] the table whose events are marked along its base
 */

const TRACK_HEIGHT = 15;
const TICK_HEIGHT = 3;

/** @param {string} column of the counters, to be drawn as an amount a second */
function rateOf(column) {
	return (/** @type {Recording} */ recording, /** @type {Scope} */ scope) =>
		recording.tables.counters
			.cells(scope)
			// A last, short interval would otherwise set the scale for all.
			.map((cell) => ({
				start: cell.start,
				end: cell.end,
				value: (cell[column] * 1e9) / Math.max(cell.interval, 2e8),
			}));
}

/**
 * @param {Cell} gc
 * @returns {Bar[]}
 */
function pausesOf({ at, pause, secondAt, secondPause }) {
	const second = Math.max(secondPause, 0);
	return [
		{ start: at, end: at + pause - second, value: pause - second },
		{ start: secondAt, end: secondAt + second, value: second },
	];
}

/** @type {Track[]} */
export const TRACKS = [
	{
		title: "CPU",
		subject: "usage",
		bars: rateOf("cpu"),
		format: (ns) => `${Math.round(ns / 1e7)}% of a CPU`,
		least: 1e8,
	},
	{
		title: "GC pauses",
		subject: "gc",
		bars: ({ tables }, scope) => tables.gc.cells(scope).flatMap(pausesOf),
		format: formatDuration,
		least: 1e6,
	},
	{
		title: "JIT",
		subject: "jit",
		bars: rateOf("compiled"),
		format: (rate) => `${formatCount(rate)} methods/s`,
		least: 10,
		ticks: "jit",
	},
	{
		title: "Exceptions",
		subject: "exceptions",
		bars: rateOf("throws"),
		format: (rate) => `${formatCount(rate)}/s`,
		least: 10,
		ticks: "exceptions",
	},
	{
		title: "Lock wait",
		subject: "locks",
		bars: rateOf("waitTime"),
		format: (ns) => `${formatDuration(ns)}/s`,
		least: 1e7,
	},
];

/**
 * The value of a full bar in each track, the same in every lane.
 * @param {Recording} recording
 * @param {Span} view
 */
export function trackScales(recording, view) {
	return TRACKS.map(({ bars, least }) =>
		bars(recording, { ...view, process: -1 }).reduce(
			(most, { value }) => Math.max(most, value),
			least,
		),
	);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Recording} recording
 * @param {Scope} scope
 * @param {number[]} scales
 */
export function paintLane(canvas, recording, scope, scales) {
	const height = TRACKS.length * TRACK_HEIGHT + 2 * TICK_HEIGHT;
	const pen = freshCanvas(canvas, height);
	const width = canvas.clientWidth;
	const pixels = width / (scope.to - scope.from);
	/** @type {(start: number, end: number, bottom: number, tall: number) => void} */
	const fill = (start, end, bottom, tall) => {
		const left = Math.min(Math.round((start - scope.from) * pixels), width - 2);
		const right = Math.round((end - scope.from) * pixels);
		pen.fillRect(left, bottom - tall, Math.max(right - left, 2), tall);
	};

	TRACKS.forEach(({ subject, bars, ticks }, index) => {
		const bottom = TICK_HEIGHT + (index + 1) * TRACK_HEIGHT;
		pen.fillStyle = colour(`track-${subject}`);
		pen.globalAlpha = subject === "gc" ? 1 : 0.55;
		for (const { start, end, value } of bars(recording, scope))
			if (value > 0)
				fill(
					start,
					end,
					bottom,
					Math.max(((TRACK_HEIGHT - 2) * value) / scales[index], 1.5),
				);
		pen.globalAlpha = 1;
		const marked = new Uint8Array(width + 1);
		for (const { cells } of (ticks && recording.tables[ticks].byProcess.get(scope.process)) ||
			[])
			for (const { start } of cells) marked[Math.round((start - scope.from) * pixels)] = 1;
		marked.forEach((mark, x) => mark && pen.fillRect(x, bottom - TICK_HEIGHT, 2, TICK_HEIGHT));
	});
	for (const { cells } of marksOf(recording, scope))
		for (const { start, end, exit } of cells) {
			pen.fillStyle = colour(exit ? "text" : "warn");
			if (exit) fill(start, end, height, height);
			else fill(start, end, TICK_HEIGHT, TICK_HEIGHT);
		}
}

/**
 * The exits and gaps of a process, and the gaps of the whole recording.
 * @param {Recording} recording
 * @param {Scope} scope
 */
function marksOf({ tables, data }, scope) {
	return tables.marks
		.within({ ...scope, process: -1 })
		.filter(({ process }) => process === scope.process || !data.processes[process].isProcess);
}

/**
 * What the counters say about one moment, and the pauses and marks near it.
 * @param {Recording} recording
 * @param {number} process
 * @param {number} time
 * @param {number} slack
 */
export function describeMoment(recording, process, time, slack) {
	const near = { process, from: time - slack, to: time + slack };
	const counters = recording.tables.counters.total({ process, from: time, to: time + 1 });
	const gc = recording.tables.gc.total(near);
	const lines = marksOf(recording, near).map(({ label }) => label ?? "An exit or a gap");
	if (gc.count > 0) lines.push(describeCollection(gc));
	if (counters.interval > 0)
		lines.push(
			`In these ${formatDuration(counters.interval)}: ` +
				(counters.cpu < 0 ? "" : `${formatShare(counters.cpu, counters.interval)} CPU, `) +
				`${formatCount(collectionCount(counters))} GCs, ${formatDuration(counters.pause)} paused, ` +
				`${formatCount(counters.compiled)} compiled, ${formatCount(counters.throws)} exceptions`,
		);
	return lines;
}
