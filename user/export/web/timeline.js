// The host-wide timeline. Dragging over it selects a span.
import { describeCollection } from "./collections.js";
import { breakable, el, printable, showTooltip, swatch } from "./dom.js";
import { describeMoment, paintLane, TRACKS, trackScales } from "./lanes.js";
import { EVERYTHING, formatTime, isPartial } from "./recording.js";
import { onThemeChange, onWidthChange } from "./theme.js";

/** @import { Recording, Scope, Span } from "./recording.js" */

const FIRST_LANES = 8;
const MORE_LANES = 30;
const SHORTEST_DRAG = 4;

/**
 * Round times, about one to each hundred pixels.
 * @param {Span} view
 * @param {number} width
 */
function axisTicks({ from, to }, width) {
	const least = ((to - from) * 90) / Math.max(width, 90);
	const power = 10 ** Math.floor(Math.log10(least));
	const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
	const ticks = [];
	for (let time = Math.ceil(from / step) * step; time < to - least / 2; time += step)
		ticks.push(time);
	return ticks;
}

/**
 * @param {Recording} recording
 * @param {Scope} scope
 */
function describeScope({ labels, duration, tables }, scope) {
	const { process, from, to } = scope;
	const who = process < 0 ? "all processes" : `only ${labels[process]}`;
	if (!isPartial(scope))
		return process < 0
			? "Drag over the lanes, or click a process, to narrow everything below."
			: `Showing ${who}.`;
	const collections = tables.gc.cells(scope);
	const isOne = process >= 0 && collections.length === 1;
	return (
		`Showing ${who}, from ${formatTime(from)} to ${formatTime(Math.min(to, duration))}.` +
		(isOne ? ` ${describeCollection(collections[0])}` : "")
	);
}

export class Timeline {
	isRecorded = true;
	#status = el("p", { className: "scope-status", role: "status" });
	#legend = el("div", { className: "legend push" });
	#axis = el("div", { className: "axis" });
	#lanes = el("div");
	#selection = el("div", { className: "selection", hidden: true });
	#surface = el("div", { className: "surface" }, this.#selection);
	#more = el("button");
	#noteWidth = onWidthChange(this.#surface, () => this.#paint());
	/** @type {{ process: number, canvas: HTMLCanvasElement }[]} */
	#shown = [];
	#limit = FIRST_LANES;
	#scope = EVERYTHING;
	#recording;
	#order;
	#view;
	#narrow;

	/**
	 * @param {Recording} recording
	 * @param {number[]} order the processes, busiest first
	 * @param {import("./scope.js").Narrow} narrow
	 */
	constructor(recording, order, narrow) {
		this.#recording = recording;
		this.#order = order;
		this.#narrow = narrow;
		this.#view = { from: 0, to: recording.duration };
		this.element = el(
			"section",
			{ id: "timeline", className: "card" },
			el("div", { className: "bar" }, el("h2", {}, "Timeline"), this.#legend),
			this.#status,
			el("div", { className: "lanes" }, this.#axis, this.#lanes, this.#surface),
			this.#more,
		);
		this.#more.onclick = () => {
			this.#limit += MORE_LANES;
			this.#buildLanes();
		};
		this.#surface.onpointerdown = (pointer) => this.#drag(pointer);
		this.#surface.onmousemove = (pointer) => showTooltip(pointer, this.#describe(pointer));
		this.#surface.onmouseleave = (pointer) => showTooltip(pointer, []);
		onThemeChange(() => this.#paint());
	}

	/** @param {Scope} scope */
	show(scope) {
		const rebuild = !this.#shown.length || scope.process !== this.#scope.process;
		this.#scope = scope;
		if (rebuild) this.#buildLanes();
		this.#status.textContent = printable(describeScope(this.#recording, scope));
		this.#status.classList.toggle("narrowed", isPartial(scope) || scope.process >= 0);
		this.#markSelection(scope);
	}

	/** @param {Span} span to fill the width */
	zoom({ from, to }) {
		this.#view = { from: Math.max(from, 0), to: Math.min(to, this.#recording.duration) };
		if (this.#shown.length) this.#paint();
		this.#markSelection(this.#scope);
	}

	#buildLanes() {
		const chosen = this.#scope.process;
		const processes = this.#order.slice(0, this.#limit);
		if (chosen >= 0 && !processes.includes(chosen)) processes.push(chosen);
		this.#shown = processes.map((process) => ({ process, canvas: el("canvas") }));
		this.#lanes.replaceChildren(
			...this.#shown.map(({ process, canvas }) => {
				const { label, runtime, place, untraced } = this.#recording.data.processes[process];
				const facts = [
					untraced && `Not traced: ${untraced}`,
					runtime && `.NET ${runtime}`,
					place,
				];
				const name = el(
					"button",
					{ title: label, ariaPressed: `${process === chosen}` },
					el("strong", {}, ...breakable(label)),
					el("span", { className: "muted" }, facts.filter(Boolean).join(" · ")),
				);
				name.onclick = () => this.#narrow({ process: process === chosen ? -1 : process });
				return el(
					"div",
					{ className: chosen < 0 || process === chosen ? "lane" : "lane faded" },
					name,
					canvas,
				);
			}),
		);
		this.#more.hidden = processes.length >= this.#order.length;
		this.#more.textContent = `Show more (${processes.length} of ${this.#order.length} processes)`;
		this.#paint();
	}

	#paint() {
		this.#noteWidth();
		const scales = trackScales(this.#recording, this.#view);
		this.#legend.replaceChildren(
			...TRACKS.map(({ title, subject, format }, index) =>
				el(
					"span",
					{},
					swatch(`track-${subject}`),
					this.#recording.has(subject)
						? `${title}, to ${format(scales[index])}`
						: `${title}: not recorded`,
				),
			),
			el("span", {}, swatch("warn"), "Lost"),
			el("span", {}, swatch("text"), "Exit"),
		);
		this.#axis.replaceChildren(
			...axisTicks(this.#view, this.#surface.clientWidth).map((time) => {
				const tick = el("span", {}, `${Number((time / 1e9).toFixed(6))} s`);
				tick.style.left = `${this.#percent(time)}%`;
				return tick;
			}),
		);
		for (const { process, canvas } of this.#shown)
			paintLane(canvas, this.#recording, { ...this.#view, process }, scales);
	}

	/** @param {number} time */
	#percent(time) {
		const { from, to } = this.#view;
		return Math.max(0, Math.min(100, (100 * (time - from)) / (to - from)));
	}

	/** @param {number} clientX */
	#timeAt(clientX) {
		const { left, width } = this.#surface.getBoundingClientRect();
		const share = Math.max(0, Math.min(1, (clientX - left) / width));
		return this.#view.from + share * (this.#view.to - this.#view.from);
	}

	/** @param {Span} span */
	#markSelection({ from, to }) {
		this.#selection.hidden = from <= this.#view.from && to >= this.#view.to;
		this.#selection.style.left = `${this.#percent(from)}%`;
		this.#selection.style.right = `${100 - this.#percent(to)}%`;
	}

	/** @param {PointerEvent} down */
	#drag(down) {
		if (down.button) return;
		const surface = this.#surface;
		// A click without a drag leaves the span as it is.
		const spanTo = (/** @type {PointerEvent} */ { clientX }) => {
			const [from, to] = [down.clientX, clientX]
				.map((x) => this.#timeAt(x))
				.sort((a, b) => a - b);
			return Math.abs(clientX - down.clientX) < SHORTEST_DRAG || from === to
				? this.#scope
				: { from, to };
		};
		surface.setPointerCapture(down.pointerId);
		surface.onpointermove = (pointer) => this.#markSelection(spanTo(pointer));
		surface.onpointerup = (pointer) => this.#narrow({ span: spanTo(pointer) });
		surface.onlostpointercapture = () => {
			surface.onpointermove = surface.onpointerup = null;
			this.#markSelection(this.#scope);
		};
	}

	/** @param {MouseEvent} pointer */
	#describe({ clientX, clientY, buttons }) {
		const lane = this.#shown.find(
			({ canvas }) => clientY <= canvas.getBoundingClientRect().bottom,
		);
		const time = this.#timeAt(clientX);
		if (!lane || buttons) return [formatTime(time)];
		const slack = (3 * (this.#view.to - this.#view.from)) / this.#surface.clientWidth;
		const clock = new Date(
			Date.parse(this.#recording.data.overview.start) + time / 1e6,
		).toISOString();
		return [
			`${this.#recording.labels[lane.process]} at ${formatTime(time)} (${clock.slice(11, 23)} UTC)`,
			...describeMoment(this.#recording, lane.process, time, slack),
		];
	}
}
