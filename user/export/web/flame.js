// A flame graph with its controls, and a table of its hottest methods.
import { el, printable, showTooltip, swatch } from "./dom.js";
import { FlameCanvas } from "./flame_canvas.js";
import { methodTable } from "./method_table.js";
import { formatChange, formatShare } from "./units.js";

/** @import { CallNode, Sample, Stacks } from "./call_tree.js" */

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
const CHANGE_LABELS = { more: "More than before", process: "The same", less: "Less than before" };
const FLAME_HINT =
	"Click to zoom. Keys: arrows move, Enter zooms, Esc resets, / searches, i inverts.";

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
	#empty = el("p", { className: "empty" }, "No samples.");
	#detail = el("p", { className: "flame-detail", role: "status" });
	/** @type {Sample[]} */
	#samples = [];
	/** @type {(weight: number) => string} */
	#format = String;
	#stacks;
	#view;
	#root;
	#methods;

	/**
	 * @param {Stacks} stacks
	 * @param {{ controls?: HTMLElement[], compares?: boolean, isMain?: boolean }} options
	 *   the main graph of a page takes keys without having the focus
	 */
	constructor(stacks, { controls = [], compares = false, isMain = true }) {
		this.#stacks = stacks;
		this.#root = stacks.tree([], false);
		this.#view = new FlameCanvas(compares);
		this.#methods = methodTable(compares, ({ frame }) => {
			this.#search.value = frame.name;
			this.#applySearch();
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
		this.graph = el("div", {}, el("div", { className: "bar" }, ...bar), this.#empty);
		this.graph.append(
			this.#view.element,
			this.#detail,
			el("p", { className: "muted" }, FLAME_HINT),
		);
		this.table = this.#methods.element;
		this.#listen();
		if (isMain) addEventListener("keydown", (event) => this.#onPageKey(event));
	}

	/**
	 * Keeps the search, and the zoom as far as the new samples allow.
	 * @param {Sample[]} samples
	 * @param {(weight: number) => string} format
	 */
	show(samples, format) {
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
		this.#rebuild();
		this.#methods.show(methods, this.#root.weight, format);
	}

	get #inverted() {
		return this.#invert.ariaPressed === "true";
	}

	#rebuild() {
		this.#root = this.#stacks.tree(this.#samples, this.#inverted);
		this.#empty.hidden = this.#root.size > 0;
		this.#zoom(this.#root.follow(this.#view.zoomed ?? this.#root));
		if (this.#search.value) this.#applySearch();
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
		this.#search.oninput = () => this.#applySearch();
		this.#search.onkeydown = ({ key }) => {
			if (key === "Enter") this.#selectNextMatch();
		};
		this.#reset.onclick = () => this.#zoom(this.#root);
		this.#invert.onclick = () => {
			this.#invert.ariaPressed = `${!this.#inverted}`;
			this.#view.zoomed = null;
			this.#rebuild();
		};
	}

	/** @param {KeyboardEvent} event */
	#onGraphKey(event) {
		const selected = this.#view.selected ?? this.#root;
		if (event.altKey || event.metaKey) return;
		if (event.key.startsWith("Arrow"))
			this.#select(this.#view.neighbour(selected, event.key) ?? selected);
		else if (event.key === "Enter") this.#zoom(selected);
		else if (event.key === "Escape") this.#zoom(this.#root);
		else return;
		event.preventDefault();
	}

	/** @param {KeyboardEvent} event */
	#onPageKey(event) {
		const typing =
			event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
		if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
		if (event.key === "/") this.#search.focus();
		else if (event.key === "i") this.#invert.click();
		else return;
		event.preventDefault();
	}

	/** @param {CallNode | null} node */
	#zoom(node) {
		if (!node) return;
		this.#view.zoomed = node;
		this.#reset.disabled = node === this.#root;
		this.#view.layOut();
		this.#select(node);
	}

	/** @param {CallNode} node */
	#select(node) {
		this.#view.selected = node;
		this.#detail.textContent = printable(this.#describe(node).join(" · "));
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
		const query = this.#search.value.trim();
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
	 * @returns {string} how much matched, counting frames that are too narrow to draw
	 */
	#findMatches(test) {
		const frames = [...this.#stacks.frames, ...this.#stacks.processes];
		const matches = new Set(frames.filter(({ name }) => test(name)));
		const found = this.#root.traces.filter(({ path }) =>
			path.some((frame) => matches.has(frame)),
		);
		const weight = found.reduce((sum, trace) => sum + trace.weight, 0);
		this.#view.matches = matches;
		return found.length ? `Matched ${this.#amount(weight)}` : "No match";
	}

	/** @param {number} weight */
	#amount(weight) {
		return `${this.#format(weight)} (${formatShare(weight, this.#root.weight)})`;
	}

	/** @param {CallNode} node */
	#describe(node) {
		const { frame, weight, before } = node;
		const lines = [frame.name];
		if (this.#view.compares)
			lines.push(
				`${this.#format(before)} → ${this.#format(weight)} (${formatChange(before, weight)})`,
			);
		else lines.push(`Total ${this.#amount(weight)}`);
		if (frame.kind === "process") return lines;
		if (!this.#view.compares && !this.#inverted) lines.push(`Self ${this.#amount(node.self)}`);
		return [...lines, KIND_LABELS[frame.kind] + (frame.module && `, in ${frame.module}`)];
	}
}
