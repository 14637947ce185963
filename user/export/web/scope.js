// What a report is narrowed to, which is in its address, and the bar of controls for that.
import { addressed, changeAddress, scrollToAddress, watchAddress } from "./address.js";
import { Menu } from "./choices.js";
import { byId } from "./dom.js";
import { EVERYTHING, isPartial } from "./recording.js";

/**
 * @import { Recording, Scope, Span } from "./recording.js"
 *
 * @typedef {object} ScopeChange
 * @property {Span} [span]
 * @property {Span} [view] what fills the width of the timeline
 * @property {number} [process]
 * @property {string} [at] a section to scroll to
 *
 * @typedef {(change: ScopeChange) => void} Narrow
 */

/** @param {number} ns */
function exactSeconds(ns) {
	return (ns / 1e9).toFixed(6).replace(/0{1,3}$/, "");
}

/**
 * As "14-17.5", without an end that is the recording's own.
 * @param {Span} span
 * @param {number} duration
 */
function spellSpan({ from, to }, duration) {
	const ends = [from, to].map((ns) =>
		ns > 0 && ns < duration ? `${Number(exactSeconds(ns))}` : "",
	);
	return ends.some(Boolean) ? ends.join("-") : "";
}

/**
 * @param {string} text
 * @param {number} duration
 * @returns {Span} all of the recording, if the text names no part of it
 */
function parseSpan(text, duration) {
	const [from, to] = text.split("-").map((end) => Math.round(Number(end) * 1e6) * 1000);
	const span = { from: from || -Infinity, to: to > 0 && to < duration ? to : Infinity };
	return span.from < Math.min(span.to, duration) ? span : { from: -Infinity, to: Infinity };
}

export class ScopeBar {
	#from = /** @type {HTMLInputElement} */ (byId("from"));
	#to = /** @type {HTMLInputElement} */ (byId("to"));
	#zoom = /** @type {HTMLButtonElement} */ (byId("zoom"));
	#reset = /** @type {HTMLButtonElement} */ (byId("reset"));
	#duration;
	#menu;

	/**
	 * @param {Recording} recording
	 * @param {number[]} order of the processes
	 */
	constructor({ labels, duration }, order) {
		const bar = byId("scope");
		this.#duration = duration;
		this.#menu = new Menu("process", labels, order);
		bar.prepend(this.#menu.element);
		this.#from.onchange = () => this.#takeStart(this.#from.valueAsNumber * 1e9 || 0);
		this.#to.onchange = () => this.#takeEnd(this.#to.valueAsNumber * 1e9 || Infinity);
		this.#zoom.onclick = () => this.narrow({ view: this.scope });
		this.#reset.onclick = () =>
			this.narrow({ span: EVERYTHING, view: EVERYTHING, process: -1 });
		for (const link of bar.querySelectorAll("a"))
			link.onclick = (event) => {
				event.preventDefault();
				this.narrow({ at: link.dataset.at });
			};
		// It sticks to the top, in as many rows as it needs.
		const clearBar = () =>
			document.documentElement.style.setProperty("--scope-height", `${bar.offsetHeight}px`);
		new ResizeObserver(clearBar).observe(bar);
		watchAddress(["span", "process", "view"], () => this.#follow());
		this.#follow();
		clearBar();
	}

	/** @returns {Scope} */
	get scope() {
		return { ...parseSpan(addressed("span"), this.#duration), process: this.#menu.chosen };
	}

	get view() {
		return parseSpan(addressed("view"), this.#duration);
	}

	/** @type {Narrow} */
	narrow = ({ span, view, process, at }) => {
		changeAddress({
			...(span && { span: spellSpan(span, this.#duration) }),
			...(view && { view: spellSpan(view, this.#duration) }),
			...(process !== undefined && this.#menu.choosing(process)),
			at: at ?? "",
		});
		scrollToAddress();
	};

	/**
	 * The two times are typed one after the other, so the one not yet typed gives way.
	 * @param {number} from
	 */
	#takeStart(from) {
		const { to } = this.scope;
		if (from < this.#duration) this.narrow({ span: { from, to: from < to ? to : Infinity } });
		this.#follow();
	}

	/** @param {number} to */
	#takeEnd(to) {
		const { from } = this.scope;
		if (to > 0) this.narrow({ span: { from: from < to ? from : 0, to } });
		this.#follow();
	}

	#follow() {
		const { scope, view } = this;
		this.#from.value = exactSeconds(Math.max(scope.from, 0));
		this.#to.value = exactSeconds(Math.min(scope.to, Math.round(this.#duration / 1e6) * 1e6));
		for (const input of [this.#from, this.#to])
			input.classList.toggle("narrowed", isPartial(scope));
		this.#zoom.disabled = !isPartial(scope);
		this.#reset.disabled = !isPartial(scope) && !isPartial(view) && scope.process < 0;
	}
}
