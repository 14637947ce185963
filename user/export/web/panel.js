// A titled part of a report, with a line for what its numbers leave out.
import { el, printable } from "./dom.js";

/**
 * @import { Counts } from "./counts.js"
 * @import { Scope } from "./recording.js"
 *
 * @typedef {object} Panel
 * @property {HTMLElement} element
 * @property {boolean} isRecorded
 * @property {(scope: Scope, counts: Counts) => void} show
 */

/**
 * @param {string} id
 * @param {string} title
 * @param {HTMLElement[]} content
 * @param {((scope: Scope, counts: Counts) => string[]) | null} update returns the
 *   caveats; null if the subject was not recorded
 * @returns {Panel}
 */
export function panel(id, title, content, update) {
	const caveats = el("p", { className: "muted caveats" }, update ? "" : "Not recorded.");
	const heading = el("div", { className: "bar" }, el("h2", {}, title), caveats);
	return {
		element: el("section", { id, className: "card" }, heading, ...(update ? content : [])),
		isRecorded: Boolean(update),
		show(scope, counts) {
			if (update) caveats.textContent = printable(update(scope, counts).join(" ").trim());
		},
	};
}

/**
 * The first column of most tables.
 * @param {import("./recording.js").Recording} recording
 * @returns {import("./table.js").Column<{ process: number }>}
 */
export function processColumn({ labels }) {
	return { title: "Process", value: ({ process }) => labels[process] };
}

/**
 * @param {string} title
 * @param {string} name of the value in the row's cell
 * @param {(value: number) => string} format
 * @returns {import("./table.js").Column<{ total: import("./recording.js").Cell }>}
 */
export function cellColumn(title, name, format) {
	return { title, value: ({ total }) => total[name], format };
}
