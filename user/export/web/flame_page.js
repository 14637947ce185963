// The page of one profile.
import { arriveAtAddress, watchAddress } from "./address.js";
import { Stacks } from "./call_tree.js";
import { Menu } from "./choices.js";
import { byId, pageData, showNotes } from "./dom.js";
import { Flame } from "./flame.js";
import { FORMATS, formatCount, formatDate, formatDuration } from "./units.js";

/**
 * @typedef {object} FlamePageData
 * @property {string} title
 * @property {import("./units.js").Unit} unit
 * @property {string} counted
 * @property {number} count
 * @property {string | null} start
 * @property {number} duration
 * @property {string[]} notes
 * @property {number[]} rows in threes: process, stack, weight
 * @property {string[]} processes
 * @property {import("./call_tree.js").StackData} stacks
 */

const profile = /** @type {FlamePageData} */ (pageData());
const menu = new Menu("process", profile.processes);
const flame = new Flame(new Stacks(profile.stacks, profile.processes), {
	controls: [menu.element],
});

function showProfile() {
	const { chosen } = menu;
	const samples = [];
	for (let at = 0; at < profile.rows.length; at += 3) {
		const [process, stack, weight] = profile.rows.slice(at, at + 3);
		if (chosen < 0 || process === chosen) samples.push({ process, stack, weight });
	}
	flame.show(samples, FORMATS[profile.unit]);
}

document.title = `${profile.title} · clrbpf`;
byId("title").textContent = profile.title;
byId("facts").textContent =
	`${formatCount(profile.count)} ${profile.counted}` +
	(profile.start
		? ` over ${formatDuration(profile.duration)} from ${formatDate(profile.start)}`
		: "");
showNotes(profile.notes);
byId("flame").append(flame.graph);
byId("methods").append(flame.table);
watchAddress(["process"], showProfile);
showProfile();
arriveAtAddress();
