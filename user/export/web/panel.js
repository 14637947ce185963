// A titled part of a report, with a line for what its numbers leave out.
import { el } from "./dom.js";

/** @typedef {{ element: HTMLElement, show: (scope: import("./recording.js").Scope) => void }} Panel */

/**
 * @param {string} id
 * @param {string} title
 * @param {HTMLElement[]} content
 * @param {((scope: import("./recording.js").Scope) => string[]) | null} update returns the
 *   caveats; null if the subject was not recorded
 * @returns {Panel}
 */
export function panel(id, title, content, update) {
	const caveats = el("p", { className: "muted caveats" }, update ? "" : "Not recorded.");
	const heading = el("div", { className: "bar" }, el("h2", {}, title), caveats);
	return {
		element: el("section", { id, className: "card" }, heading, ...(update ? content : [])),
		show(scope) {
			if (update) caveats.textContent = update(scope).join(" ");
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
