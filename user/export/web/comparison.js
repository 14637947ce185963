// What changed between two recordings.
import { Stacks } from "./call_tree.js";
import { byId, el, pageData, processMenu, showNotes, tabs } from "./dom.js";
import { Flame } from "./flame.js";
import { holdersView } from "./holders.js";
import { describeRecording } from "./overview.js";
import { FORMATS } from "./units.js";

/**
 * @import { Sample } from "./call_tree.js"
 *
 * @typedef {object} Change
 * @property {string} title
 * @property {boolean} isCost so that more of it is worse
 * @property {number} before -1 if unknown
 * @property {number} after
 * @property {string} beforeText
 * @property {string} afterText
 * @property {string} summary
 *
 * @typedef {{ name: string, presence: string, changes: Change[] }} App
 * @typedef {{ notes: string[], rows: number[] }} Rates rows in threes: app, stack, weight a second
 * @typedef {{ title: string, unit: import("./units.js").Unit, before: Rates, after: Rates }} Graph
 *
 * @typedef {object} ComparisonData
 * @property {import("./overview.js").Overview} before
 * @property {import("./overview.js").Overview} after
 * @property {App[]} apps
 * @property {Graph[]} graphs
 * @property {import("./holders.js").HeapData} heaps
 * @property {import("./call_tree.js").StackData} stacks
 */

/** Smaller changes are not coloured. */
const NOTABLE_RATIO = 1.1;
const SIDES = /** @type {const} */ (["before", "after"]);

const comparison = /** @type {ComparisonData} */ (pageData());
const appNames = comparison.apps.map(({ name }) => name);
const appMenu = processMenu(appNames, [...appNames.keys()], "apps");
let [shownGraph] = comparison.graphs;
const graphTabs = tabs(
	comparison.graphs.map(({ title }) => title),
	(index) => {
		shownGraph = comparison.graphs[index];
		showComparison();
	},
);
const differences = new Flame(new Stacks(comparison.stacks, appNames), {
	controls: graphTabs,
	compares: true,
});
const holders = holdersView(comparison.heaps, comparison.stacks);

/** @param {Change} change */
function changeRow({ title, isCost, before, after, beforeText, afterText, summary }) {
	const isKnown = isCost && before >= 0 && after >= 0;
	const verdict =
		after > before * NOTABLE_RATIO ? "worse" : before > after * NOTABLE_RATIO ? "better" : "";
	return el(
		"tr",
		{},
		el("td", {}, title),
		el("td", { className: "number" }, beforeText),
		el("td", { className: "number" }, afterText),
		el("td", { className: `number ${isKnown ? verdict : ""}` }, summary),
	);
}

/** @param {App} app */
function appCard({ name, presence, changes }) {
	const titles = ["Before", "After", "Change"].map((title) =>
		el("th", { className: "number muted" }, title),
	);
	const head = el("thead", {}, el("tr", {}, el("th", {}, name + presence), ...titles));
	return el(
		"section",
		{ className: "card table" },
		el("table", {}, head, el("tbody", {}, ...changes.map(changeRow))),
	);
}

function showComparison() {
	const chosen = Number(appMenu.value);
	const isChosen = (/** @type {number} */ app) => chosen < 0 || app === chosen;
	byId("apps").replaceChildren(...comparison.apps.filter((_, app) => isChosen(app)).map(appCard));
	byId("heap-caveats").textContent = holders
		.show(({ app }) => isChosen(appNames.indexOf(app)))
		.join(" ");
	if (!shownGraph) return;

	/** @type {Sample[]} */
	const samples = [];
	for (const side of SIDES)
		for (let at = 0; at < shownGraph[side].rows.length; at += 3) {
			const [process, stack, rate] = shownGraph[side].rows.slice(at, at + 3);
			if (isChosen(process))
				samples.push({
					process,
					stack,
					weight: side === "after" ? rate : 0,
					before: side === "before" ? rate : 0,
				});
		}
	byId("caveats").textContent = SIDES.flatMap((side) =>
		shownGraph[side].notes.map((note) => `(${side}) ${note}`),
	).join(" ");
	differences.show(samples, (rate) => `${FORMATS[shownGraph.unit](rate)}/s`);
}

document.title = `${comparison.before.title} → ${comparison.after.title} · clrbpf`;
for (const side of SIDES)
	byId(side).append(
		el("strong", {}, comparison[side].title),
		` · ${describeRecording(comparison[side])}`,
	);
showNotes(SIDES.flatMap((side) => comparison[side].losses.map((loss) => `(${side}) ${loss}`)));
byId("scope").prepend(appMenu);
byId("holders").hidden = !comparison.heaps.looks.length;
if (comparison.heaps.looks.length) byId("holders").append(...holders.content);
byId("flame").append(
	...(shownGraph
		? [differences.graph, el("div", { id: "methods" }, differences.table)]
		: [el("p", { className: "empty" }, "The two recordings share nothing that has stacks.")]),
);
appMenu.onchange = showComparison;
showComparison();
