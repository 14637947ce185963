// Menus and tabs, whose choice is in the address by its label.
import { addressed, changeAddress, watchAddress } from "./address.js";
import { el } from "./dom.js";

/**
 * Labels can repeat, as when a process runs its own program again.
 * @param {string[]} labels
 */
function distinctLabels(labels) {
	/** @type {Map<string, number>} */
	const counts = new Map();
	return labels.map((label) => {
		const count = (counts.get(label) ?? 0) + 1;
		counts.set(label, count);
		return count > 1 || !label ? `${label}~${count}` : label;
	});
}

/** A choice of -1 stands for all of them. */
export class Menu {
	#key;
	#values;

	/**
	 * @param {"process" | "app"} key
	 * @param {string[]} labels
	 * @param {number[]} order which of them it offers
	 */
	constructor(key, labels, order = [...labels.keys()]) {
		const noun = { process: "processes", app: "apps" }[key];
		this.#key = key;
		this.#values = distinctLabels(labels);
		const menu = el(
			"select",
			{ ariaLabel: `Filter ${noun}` },
			el("option", { value: "-1" }, `All ${noun} (${order.length})`),
		);
		for (const index of order) menu.append(el("option", { value: `${index}` }, labels[index]));
		const follow = () => {
			menu.value = `${this.chosen}`;
			menu.classList.toggle("narrowed", this.chosen >= 0);
		};
		menu.onchange = () => changeAddress(this.choosing(Number(menu.value)));
		watchAddress([key], follow);
		follow();
		this.element = menu;
	}

	get chosen() {
		return this.#values.indexOf(addressed(this.#key));
	}

	/**
	 * @param {number} index
	 * @returns {Record<string, string>} a change of address
	 */
	choosing(index) {
		return { [this.#key]: this.#values[index] ?? "" };
	}
}

/**
 * Buttons of which one is pressed: the first, unless the address names another.
 * @param {string} key
 * @param {string[]} labels
 * @param {string} at the section that they are in
 */
export function tabs(key, labels, at) {
	const chosen = () => Math.max(labels.indexOf(addressed(key)), 0);
	const buttons = labels.map((label, index) =>
		el("button", { onclick: () => changeAddress({ [key]: index ? label : "", at }) }, label),
	);
	const follow = () =>
		buttons.forEach((button, index) => (button.ariaPressed = `${index === chosen()}`));
	watchAddress([key], follow);
	follow();
	return { buttons, chosen };
}
