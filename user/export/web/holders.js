// What is alive on a heap: its holders, its types and what grew, for one process at a time.
import { watchAddress } from "./address.js";
import { Stacks } from "./call_tree.js";
import { tabs } from "./choices.js";
import { el } from "./dom.js";
import { Flame } from "./flame.js";
import { Table } from "./table.js";
import { formatBytes, formatCount, formatDate, withSign } from "./units.js";

/**
 * @import { Column } from "./table.js"
 *
 * @typedef {{ text: string, bytes: number, growth: number }} Holder
 *
 * @typedef {object} HeapType
 * @property {string} name
 * @property {number} count
 * @property {number} bytes
 * @property {number | null} growthCount null if it is not known
 * @property {number | null} growth
 *
 * @typedef {object} Look
 * @property {string} label
 * @property {string} app
 * @property {string} time
 * @property {string | null} since the time of the look that it is compared with
 * @property {string | null} onlyType
 * @property {string} headline
 * @property {string | null} growth
 * @property {string[]} warnings
 * @property {Holder[]} largest
 * @property {Holder[]} growing
 * @property {HeapType[]} types
 * @property {number[]} retainedPaths in twos: stack, bytes
 * @property {number[]} growingPaths
 *
 * @typedef {{ leftOut: number, looks: Look[] }} HeapData largest heap first
 */

/**
 * @param {string} id
 * @param {Holder[]} holders
 * @param {boolean} byGrowth
 */
function holderTable(id, holders, byGrowth) {
	/** @type {Column<Holder>[]} */
	const columns = [
		{ title: byGrowth ? "Growing holder" : "Holder", value: ({ text }) => text, isName: true },
		{ title: "Retained", value: ({ bytes }) => bytes, format: formatBytes },
	];
	if (byGrowth)
		columns.push({
			title: "Growth",
			value: ({ growth }) => growth,
			format: (growth) => withSign(growth, formatBytes),
		});
	const table = new Table(columns, byGrowth ? "Growth" : "Retained");
	table.show(holders);
	return el("div", { id, hidden: !holders.length }, table.element);
}

/** @param {Look} look */
function heapTypeTable({ types, since }) {
	/**
	 * @param {string} title
	 * @param {"growth" | "growthCount"} key
	 * @param {(amount: number) => string} format
	 * @returns {Column<HeapType>}
	 */
	const growthColumn = (title, key, format) => ({
		title,
		value: (type) => type[key] ?? 0,
		format: (growth, type) => (type[key] === null ? "–" : withSign(growth, format)),
	});
	/** @type {Column<HeapType>[]} */
	const columns = [
		{ title: "Type", value: ({ name }) => name, isName: true },
		{ title: "Objects", value: ({ count }) => count, format: formatCount },
		{ title: "Size", value: ({ bytes }) => bytes, format: formatBytes },
	];
	if (since)
		columns.push(
			growthColumn("More objects", "growthCount", formatCount),
			growthColumn("Growth", "growth", formatBytes),
		);
	const table = new Table(columns, since ? "Growth" : "Size");
	table.show(types);
	return el("div", { id: "heap-types" }, table.element);
}

/** @param {Look} look */
function describeLook({ label, time, headline, since, growth, onlyType, warnings }) {
	const notes = onlyType ? [...warnings, `Holders are of ${onlyType} only.`] : warnings;
	return [
		el("p", {}, el("strong", {}, label), ` at ${formatDate(time)}: ${headline}.`),
		el(
			"p",
			{},
			since ? `Since ${formatDate(since)}: ${growth}.` : "No earlier look to compare.",
		),
		el("ul", { className: "notes" }, ...notes.map((note) => el("li", {}, note))),
	];
}

/**
 * @param {HeapData} data
 * @param {import("./call_tree.js").StackData} stacks
 * @returns {{ content: HTMLElement[], show: (isChosen: (look: Look) => boolean) => string[] }}
 *   show() takes the largest heap that is chosen, and returns its caveats
 */
export function holdersView({ looks, leftOut }, stacks) {
	const tables = el("div", { className: "look" });
	/** @type {Look | undefined} */
	let shown;
	const choice = tabs("holders-graph", ["Retained", "Growth"], "holders");
	const labels = looks.map(({ label }) => label);
	const flame = new Flame(new Stacks(stacks, labels), {
		controls: choice.buttons,
		section: "holders",
	});
	watchAddress(["holders-graph"], drawPaths);

	function drawPaths() {
		flame.graph.hidden = !shown?.retainedPaths.length;
		if (!shown) return;
		const showsGrowth = choice.chosen() > 0;
		const paths = showsGrowth ? shown.growingPaths : shown.retainedPaths;
		const process = looks.indexOf(shown);
		const samples = [];
		for (let at = 0; at < paths.length; at += 2)
			samples.push({ process, stack: paths[at], weight: paths[at + 1] });
		flame.show(
			samples,
			formatBytes,
			shown.since ? "Nothing grew." : "No earlier look to compare.",
		);
	}

	/** @param {Look | undefined} look */
	function drawLook(look) {
		shown = look;
		tables.replaceChildren(
			...(look
				? [
						...describeLook(look),
						holderTable("growing-holders", look.growing, true),
						holderTable("largest-holders", look.largest, false),
						heapTypeTable(look),
					]
				: [el("p", { className: "empty" }, "No look at this heap.")]),
		);
		drawPaths();
	}

	return {
		content: [tables, flame.graph],
		show(isChosen) {
			const chosen = looks.filter(isChosen);
			if (!shown || shown !== chosen[0]) drawLook(chosen[0]);
			return [
				chosen.length > 1 ? `The largest of ${chosen.length + leftOut} heaps.` : "",
				leftOut ? `The page leaves out the smallest ${leftOut}.` : "",
			];
		},
	};
}
