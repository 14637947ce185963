// Lays out and paints a flame graph, root at the top. Only the rows in view are painted.
import { isNoise } from "./call_tree.js";
import { el, printable } from "./dom.js";
import { colour, freshCanvas, onThemeChange, onWidthChange } from "./theme.js";

/**
 * @import { CallNode, Frame } from "./call_tree.js"
 * @typedef {{ node: CallNode, x: number, width: number }} Box
 */

const ROW_HEIGHT = 19;
const NARROWEST_BOX = 0.6;
const NARROWEST_LABEL = 28;

/**
 * The name, or as much of it as fits: its parameters go first, then its namespaces.
 * @param {CanvasRenderingContext2D} pen
 * @param {Frame} frame
 * @param {number} room
 */
export function fitLabel(pen, frame, room) {
	let label = printable(frame.name);
	const fits = () => pen.measureText(label).width <= room;
	if (!fits() && ["app", "managed", "type"].includes(frame.kind)) {
		label = label.replace(/\(.*/, "");
		while (!fits() && /^\w+\.[^.]+\./.test(label)) label = label.replace(/^\w+\./, "");
		if (!fits()) label = label.replace(/^\w+\./, "");
	}
	if (fits()) return label;
	const kept = Math.floor((label.length * room) / pen.measureText(label).width) - 2;
	return kept > 1 ? label.slice(0, kept) + "…" : "";
}

export class FlameCanvas {
	canvas = el("canvas");
	#content = el("div", {}, this.canvas);
	element = el(
		"div",
		{ className: "flame-scroll", tabIndex: 0, role: "application", ariaLabel: "Flame graph" },
		this.#content,
	);
	/** @type {Box[][]} by depth, from left to right */
	rows = [];
	/** @type {CallNode | null} fills the width */
	zoomed = null;
	/** @type {CallNode | null} */
	selected = null;
	/** @type {Set<Frame> | null} null without a search */
	matches = null;
	#noteWidth = onWidthChange(this.element, () => this.layOut());

	/** @param {boolean} compares colours by change, not by kind */
	constructor(compares) {
		this.compares = compares;
		this.element.onscroll = () => this.paint();
		onThemeChange(() => this.paint());
		addEventListener("resize", () => this.paint());
	}

	layOut() {
		const width = this.element.clientWidth;
		this.#noteWidth();
		this.rows = [];
		if (this.zoomed?.size) this.#place(this.zoomed, 0, width / this.zoomed.size);
		for (let node = this.zoomed?.parent; node; node = node.parent)
			this.rows[node.depth] = [{ node, x: 0, width }];
		this.#content.style.height = `${this.rows.length * ROW_HEIGHT}px`;
		this.paint();
	}

	/**
	 * @param {CallNode} node
	 * @param {number} x
	 * @param {number} scale pixels for each unit of size
	 */
	#place(node, x, scale) {
		(this.rows[node.depth] ??= []).push({ node, x, width: node.size * scale });
		for (const child of node.children) {
			if (child.size * scale < NARROWEST_BOX) break;
			this.#place(child, x, scale);
			x += child.size * scale;
		}
	}

	paint() {
		const { scrollTop, clientHeight } = this.element;
		const pen = freshCanvas(this.canvas, Math.min(clientHeight, this.rows.length * ROW_HEIGHT));
		const first = Math.floor(scrollTop / ROW_HEIGHT);
		for (const row of this.rows.slice(first, first + clientHeight / ROW_HEIGHT + 2))
			for (const box of row)
				this.#paintBox(pen, box, box.node.depth * ROW_HEIGHT - scrollTop);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Box} box
	 * @param {number} y
	 */
	#paintBox(pen, { node, x, width }, y) {
		const faded = this.matches
			? !this.matches.has(node.frame)
			: node.depth < (this.zoomed?.depth ?? 0);
		const opacity = faded ? 0.28 : 1;
		pen.beginPath();
		pen.roundRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1, width > 8 ? 3 : 0);
		pen.globalAlpha = opacity;
		pen.fillStyle = colour(`frame-${this.compares ? "process" : node.frame.kind}`);
		pen.fill();
		if (this.compares && !isNoise(node.weight - node.before, node.variance)) {
			const change = (node.weight - node.before) / Math.max(node.weight, node.before);
			pen.globalAlpha = opacity * Math.abs(change);
			pen.fillStyle = colour(change > 0 ? "frame-more" : "frame-less");
			pen.fill();
		}
		pen.globalAlpha = faded ? 0.6 : 1;
		pen.fillStyle = pen.strokeStyle = colour("text");
		if (width >= NARROWEST_LABEL)
			pen.fillText(fitLabel(pen, node.frame, width - 10), x + 5, y + ROW_HEIGHT / 2);
		pen.globalAlpha = 1;
		if (node === this.selected && node !== this.zoomed)
			pen.strokeRect(x + 0.5, y + 0.5, width - 2, ROW_HEIGHT - 2);
	}

	/** @param {MouseEvent} pointer */
	nodeAt({ offsetX, offsetY }) {
		const row = this.rows[Math.floor((offsetY + this.element.scrollTop) / ROW_HEIGHT)];
		return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.node ?? null;
	}

	/**
	 * The nearest node that is drawn in the direction of an arrow key.
	 * @param {CallNode} node
	 * @param {string} key
	 */
	neighbour(node, key) {
		if (key === "ArrowUp") return node.parent;
		if (key === "ArrowDown")
			return this.rows[node.depth + 1]?.find((box) => box.node.parent === node)?.node;
		const row = this.rows[node.depth] ?? [];
		return row[row.findIndex((box) => box.node === node) + (key === "ArrowLeft" ? -1 : 1)]
			?.node;
	}

	/** @param {CallNode} node */
	scrollTo(node) {
		const { scrollTop, clientHeight } = this.element;
		const top = node.depth * ROW_HEIGHT;
		this.element.scrollTop = Math.min(
			top,
			Math.max(scrollTop, top + ROW_HEIGHT - clientHeight),
		);
	}
}
