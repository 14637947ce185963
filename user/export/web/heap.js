// The heap by generation, after each collection.
import { el, swatch } from "./dom.js";
import { panel } from "./panel.js";
import { CANVAS_FONT, colour, onThemeChange, onWidthChange } from "./theme.js";
import { formatBytes } from "./units.js";

/** @import { Cell, Recording, Scope } from "./recording.js" */

/** From the bottom of the chart up: what lives longest comes first. */
const GENERATIONS = [
	{ key: "gen2", title: "Gen 2" },
	{ key: "loh", title: "Large objects" },
	{ key: "poh", title: "Pinned objects" },
	{ key: "gen1", title: "Gen 1" },
	{ key: "gen0", title: "Gen 0" },
];
const CHARTS_SHOWN = 4;
const BYTE_STEPS = Array.from({ length: 50 }, (_, power) => 2 ** power);

/**
 * @param {Cell} gc
 * @param {number} count of generations, from the bottom
 */
function stackedSize(gc, count = GENERATIONS.length) {
	return GENERATIONS.slice(0, count).reduce((sum, { key }) => sum + Math.max(gc[key], 0), 0);
}

/**
 * @param {HTMLElement} figure
 * @param {Cell[]} cells
 * @param {import("./scope.js").Narrow} narrow
 */
function heapChart(figure, cells, narrow) {
	const readout = el("p", { className: "muted readout" });
	const axis = {
		stroke: colour("muted"),
		font: CANVAS_FONT,
		grid: { stroke: colour("line"), width: 1 },
		ticks: { show: false },
	};
	// The tallest is drawn first, and each lower one covers part of it.
	const layers = GENERATIONS.map(({ key }, index) => ({ key, count: index + 1 })).reverse();
	const describe = (/** @type {Cell} */ gc) => {
		const sizes = GENERATIONS.map(({ key, title }) => `${title}: ${formatBytes(gc[key])}`);
		readout.textContent = [`After GC #${gc.index}`, ...sizes].join(" · ");
	};
	const chart = new uPlot(
		{
			width: figure.clientWidth,
			height: 170,
			legend: { show: false },
			cursor: { y: false, points: { show: false }, drag: { setScale: false } },
			scales: { x: { time: false }, y: { range: (_, least, most) => [0, most * 1.08 || 1] } },
			axes: [
				{
					...axis,
					size: 26,
					space: 70,
					values: (_, ticks) => ticks.map((tick) => `${Number(tick.toFixed(6))} s`),
				},
				{
					...axis,
					size: 68,
					incrs: BYTE_STEPS,
					values: (_, ticks) => ticks.map(formatBytes),
				},
			],
			series: [
				{},
				...layers.map(({ key }) => ({
					fill: colour(`heap-${key}`),
					width: 0,
					points: { show: cells.length < 2, size: 8, fill: colour(`heap-${key}`) },
					paths: uPlot.paths.stepped?.({ align: 1 }),
				})),
			],
			hooks: {
				setCursor: [({ cursor }) => describe(cells[cursor.idx ?? cells.length - 1])],
				setSelect: [
					(plot) => {
						const { left, width } = plot.select;
						const [from, to] = [left, left + width].map(
							(x) => plot.posToVal(x, "x") * 1e9,
						);
						if (width > 3) requestAnimationFrame(() => narrow({ span: { from, to } }));
					},
				],
			},
		},
		[
			cells.map(({ at }) => at / 1e9),
			...layers.map(({ count }) => cells.map((gc) => stackedSize(gc, count))),
		],
		figure,
	);
	describe(cells[cells.length - 1]);
	figure.append(readout);
	return chart;
}

/**
 * @param {Recording} recording
 * @param {import("./scope.js").Narrow} narrow
 */
export function heapPanel(recording, narrow) {
	const legend = GENERATIONS.map(({ key, title }) =>
		el("span", {}, swatch(`heap-${key}`), title),
	);
	const grid = el("div", { className: "charts" });
	/** @type {{ process: number, cells: Cell[], peak: number }[]} */
	let heaps = [];
	/** @type {uPlot[]} */
	let charts = [];

	const noteWidth = onWidthChange(grid, () => draw());
	const draw = () => {
		noteWidth();
		const shown = heaps.slice(0, CHARTS_SHOWN);
		const figures = shown.map(({ process }) =>
			el("figure", {}, el("h3", {}, recording.labels[process])),
		);
		for (const chart of charts) chart.destroy();
		grid.replaceChildren(
			...(shown.length ? figures : [el("p", { className: "empty" }, "No collections.")]),
		);
		charts = shown.map(({ cells }, index) => heapChart(figures[index], cells, narrow));
	};
	onThemeChange(draw);

	/** @param {Scope} scope */
	const update = (scope) => {
		heaps = recording.tables.gc
			.within(scope)
			.filter(({ process }) => recording.data.processes[process].isProcess)
			.map(({ process, cells }) => ({
				process,
				cells: cells.filter(({ gen0 }) => gen0 >= 0),
				peak: cells.reduce((most, gc) => Math.max(most, stackedSize(gc)), 0),
			}))
			.filter(({ cells }) => cells.length)
			.sort((a, b) => b.peak - a.peak);
		draw();
		return [
			"After each collection.",
			recording.tables.gc.binWidth ? "Thinned like the table of collections." : "",
			heaps.length > CHARTS_SHOWN
				? `The largest ${CHARTS_SHOWN} of ${heaps.length} heaps: choose a process to see another.`
				: "",
		];
	};
	return panel(
		"heap",
		"Heap by generation",
		[el("div", { className: "legend" }, ...legend), grid],
		recording.has("gc") ? update : null,
	);
}
