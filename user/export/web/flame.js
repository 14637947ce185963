// A flame graph with its controls, and a table of its hottest methods.
import { addressed, changeAddress, watchAddress } from "./address.js";
import { CallNode, isNoise } from "./call_tree.js";
import { el, printable, showTooltip, swatch } from "./dom.js";
import { FlameCanvas } from "./flame_canvas.js";
import { methodTable } from "./method_table.js";
import { formatChange, formatShare } from "./units.js";

/** @import { Sample, Stacks } from "./call_tree.js" */

/** @type {Record<string, string>} */
const KIND_LABELS = {
	app: "App",
	managed: "Framework",
	native: "Native",
	kernel: "Kernel",
	gc: "GC",
	jit: "JIT",
	stub: "Stub",
	type: "Type",
	holder: "Root or objects",
	route: "Route",
	wait: "Waiting for",
	unknown: "Unknown",
	cut: "Incomplete",
};
const CHANGE_LABELS = {
	more: "More than before",
	process: "The same, or within noise",
	less: "Less than before",
};
const FLAME_HINT =
	"Click a frame to zoom. / searches, i inverts, Esc resets. Once you have clicked the graph or tabbed to it, the arrows move and Enter zooms.";

/**
 * Text is looked for as it is, since method names are full of brackets; /text/ is a pattern.
 * @param {string} query
 * @returns {(name: string) => boolean}
 * @throws {SyntaxError}
 */
function matcher(query) {
	if (!/^\/.+\/$/.test(query)) return (name) => name.toLowerCase().includes(query.toLowerCase());
	const pattern = new RegExp(query.slice(1, -1), "i");
	return (name) => pattern.test(name);
}

export class Flame {
	#search = el("input", {
		type: "search",
		placeholder: "Search: text or /pattern/",
		ariaLabel: "Search",
	});
	#matched = el("output", { className: "muted matched" });
	#invert = el("button", { ariaPressed: "false", title: "Start from the leaves" }, "Invert");
	#reset = el("button", { disabled: true }, "Reset zoom");
	#legend = el("div", { className: "legend push" });
	#empty = el("p", { className: "empty" });
	#drawing = el("div");
	#detail = el("p", { className: "flame-detail", role: "status" });
	/** @type {Sample[]} */
	#samples = [];
	/** @type {(weight: number) => string} */
	#format = String;
	#stacks;
	#view;
	#root;
	#methods;
	#section;
	#prefix;

	/**
	 * @param {Stacks} stacks
	 * @param {{ controls?: HTMLElement[], compares?: boolean, section?: string }} options
	 *   the section is the one that it is in, and sets its part of the address apart
	 */
	constructor(stacks, { controls = [], compares = false, section = "flame" }) {
		this.#section = section;
		this.#prefix = section === "flame" ? "" : `${section}-`;
		this.#stacks = stacks;
		this.#root = stacks.tree([], false);
		this.#view = new FlameCanvas(compares);
		this.#methods = methodTable(compares, ({ frame }) => {
			this.#change({ search: frame.name });
			this.#search.scrollIntoView({ block: "nearest" });
		});
		const bar = [
			...controls,
			this.#search,
			this.#invert,
			this.#reset,
			this.#matched,
			this.#legend,
		];
		this.graph = el(
			"div",
			{},
			el("div", { className: "bar" }, ...bar),
			this.#empty,
			this.#drawing,
		);
		this.#drawing.append(
			this.#view.element,
			this.#detail,
			el("p", { className: "muted" }, FLAME_HINT),
		);
		this.table = this.#methods.element;
		this.#listen();
	}

	/**
	 * Keeps the search, and the zoom as far as the new samples allow.
	 * @param {Sample[]} samples
	 * @param {(weight: number) => string} format
	 * @param {string} whyEmpty
	 */
	show(samples, format, whyEmpty = "No samples.") {
		const methods = this.#stacks.methods(samples);
		const kinds = new Set(methods.map(({ frame }) => frame.kind));
		const legend = this.#view.compares
			? Object.entries(CHANGE_LABELS)
			: Object.entries(KIND_LABELS).filter(([kind]) => kinds.has(kind));
		this.#legend.replaceChildren(
			...legend.map(([kind, label]) => el("span", {}, swatch(`frame-${kind}`), label)),
		);
		this.#samples = samples;
		this.#format = format;
		this.#empty.textContent = whyEmpty;
		this.table.hidden = !samples.length;
		this.#rebuild();
		this.#methods.show(methods, this.#root.weight, format);
	}

	/** @param {"search" | "zoom" | "invert"} key */
	#addressed(key) {
		return addressed(this.#prefix + key);
	}

	/**
	 * @param {{ search?: string, zoom?: string, invert?: string }} changes
	 * @param {string} [run]
	 */
	#change(changes, run) {
		const own = Object.entries(changes).map(([key, value]) => [this.#prefix + key, value]);
		changeAddress({ ...Object.fromEntries(own), at: this.#section }, run);
	}

	get #inverted() {
		return Boolean(this.#addressed("invert"));
	}

	#rebuild() {
		this.#invert.ariaPressed = `${this.#inverted}`;
		this.#root = this.#stacks.tree(this.#samples, this.#inverted);
		this.#empty.hidden = this.#root.size > 0;
		this.#drawing.hidden = !this.#empty.hidden;
		this.#applyZoom();
	}

	#listen() {
		const { canvas, element } = this.#view;
		canvas.onmousemove = (pointer) => {
			const node = this.#view.nodeAt(pointer);
			showTooltip(pointer, node ? this.#describe(node) : []);
		};
		canvas.onmouseleave = (pointer) => showTooltip(pointer, []);
		canvas.onclick = (pointer) => this.#zoom(this.#view.nodeAt(pointer));
		element.onkeydown = (event) => this.#onGraphKey(event);
		this.#search.oninput = () =>
			this.#change({ search: this.#search.value }, `${this.#prefix}search`);
		this.#search.onkeydown = ({ key }) => {
			if (key === "Enter") this.#selectNextMatch();
		};
		this.#reset.onclick = () => this.#zoom(this.#root);
		this.#invert.onclick = () => this.#change({ invert: this.#inverted ? "" : "1", zoom: "" });
		watchAddress([`${this.#prefix}invert`], () => this.#rebuild());
		watchAddress([`${this.#prefix}zoom`], () => this.#applyZoom());
		watchAddress([`${this.#prefix}search`], () => this.#applySearch());
		// The graph with the focus has the first turn, and then any that is in view.
		this.graph.onkeydown = (event) => this.#onPageKey(event);
		addEventListener("keydown", (event) => {
			const { top, bottom } = this.graph.getBoundingClientRect();
			if (bottom > 0 && top < innerHeight) this.#onPageKey(event);
		});
	}

	/** @param {KeyboardEvent} event */
	#onGraphKey(event) {
		const selected = this.#view.selected ?? this.#root;
		if (event.altKey || event.metaKey) return;
		if (event.key.startsWith("Arrow"))
			this.#select(this.#view.neighbour(selected, event.key) ?? selected);
		else if (event.key === "Enter") this.#zoom(selected);
		else return;
		event.preventDefault();
	}

	/** @param {KeyboardEvent} event */
	#onPageKey(event) {
		const typing =
			event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
		if (typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey)
			return;
		if (event.key === "/") this.#search.focus();
		else if (event.key === "i") this.#invert.click();
		else if (event.key === "Escape") this.#zoom(this.#root);
		else return;
		event.preventDefault();
	}

	/** @param {CallNode | null} node */
	#zoom(node) {
		if (node) this.#change({ zoom: node.code });
	}

	#applyZoom() {
		const node = this.#root.follow(this.#addressed("zoom"));
		this.#view.zoomed = node;
		this.#reset.disabled = node === this.#root;
		this.#view.layOut();
		this.#select(node);
		this.#applySearch();
	}

	/** @param {CallNode} node */
	#select(node) {
		this.#view.selected = node;
		this.#detail.textContent = node.size ? printable(this.#describe(node).join(" · ")) : "";
		this.#view.scrollTo(node);
		this.#view.paint();
	}

	#selectNextMatch() {
		const { rows, matches, selected } = this.#view;
		const found = rows.flat().filter(({ node }) => matches?.has(node.frame));
		const next = found[(found.findIndex(({ node }) => node === selected) + 1) % found.length];
		if (next) this.#select(next.node);
	}

	#applySearch() {
		const typed = this.#addressed("search");
		const query = typed.trim();
		if (this.#search.value !== typed) this.#search.value = typed;
		this.#view.matches = null;
		try {
			this.#matched.value = query ? this.#findMatches(matcher(query)) : "";
		} catch (error) {
			if (!(error instanceof SyntaxError)) throw error;
			this.#matched.value = "Not a valid pattern";
		}
		this.#view.paint();
	}

	/**
	 * @param {(name: string) => boolean} test
	 * @returns {string} how much of the zoom matched, counting frames that are too narrow to draw
	 */
	#findMatches(test) {
		const frames = [...this.#stacks.frames, ...this.#stacks.processes];
		const matches = new Set(frames.filter(({ name }) => test(name)));
		/** @param {import("./call_tree.js").Trace} trace */
		const isMatch = ({ path }) => path.some((frame) => matches.has(frame));
		const zoomed = this.#view.zoomed ?? this.#root;
		const found = new CallNode(zoomed.frame, null);
		const isZoomed = zoomed !== this.#root;
		this.#view.matches = matches;
		for (const trace of zoomed.traces) if (isMatch(trace)) found.add(trace);
		if (!found.traces.length)
			return isZoomed && this.#root.traces.some(isMatch)
				? "No match in the zoom"
				: "No match";
		if (this.#view.compares)
			return `Matched ${this.#difference(found)}${isZoomed ? " in the zoom" : ""}`;
		const share = formatShare(found.weight, zoomed.weight);
		return `Matched ${this.#format(found.weight)} (${share}${isZoomed ? " of the zoom" : ""})`;
	}

	/** @param {CallNode} node */
	#difference({ before, weight, variance }) {
		const change = formatChange(before, weight);
		const doubt =
			change !== "same" && isNoise(weight - before, variance) ? ", within noise" : "";
		return `${this.#format(before)} → ${this.#format(weight)} (${change}${doubt})`;
	}

	/** @param {number} weight */
	#amount(weight) {
		return `${this.#format(weight)} (${formatShare(weight, this.#root.weight)})`;
	}

	/** @param {CallNode} node */
	#describe(node) {
		const { frame, weight } = node;
		const lines = [frame.name];
		if (this.#view.compares) lines.push(this.#difference(node));
		else lines.push(`Total ${this.#amount(weight)}`);
		if (frame.kind === "process") return lines;
		if (!this.#view.compares && !this.#inverted) lines.push(`Self ${this.#amount(node.self)}`);
		return [...lines, KIND_LABELS[frame.kind] + (frame.module && `, in ${frame.module}`)];
	}
}
