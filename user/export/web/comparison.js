// What changed between two recordings.
import { arriveAtAddress, changeAddress, watchAddress } from "./address.js";
import { Stacks } from "./call_tree.js";
import { Menu, tabs } from "./choices.js";
import { breakable, byId, el, pageData, printable, showNotes } from "./dom.js";
import { Flame } from "./flame.js";
import { holdersView } from "./holders.js";
import { describeRecording } from "./overview.js";
import { formatRate, typeset } from "./units.js";

/**
 * @import { Sample } from "./call_tree.js"
 *
 * @typedef {object} Change
 * @property {number} app
 * @property {string} title
 * @property {"" | "noise" | "worse" | "better"} trend
 * @property {string} before
 * @property {string} after
 * @property {string} summary
 *
 * @typedef {{ name: string, presence: string, changes: Change[] }} App
 *
 * @typedef {object} Rates
 * @property {string[]} notes
 * @property {number[]} rows in fours: app, stack, weight a second, and the variance that it adds
 *
 * @typedef {object} Graph
 * @property {string} title
 * @property {import("./units.js").Unit} unit
 * @property {number[]} unseen the apps that it leaves out
 * @property {Rates} before
 * @property {Rates} after
 *
 * @typedef {object} ComparisonData
 * @property {import("./overview.js").Overview} before
 * @property {import("./overview.js").Overview} after
 * @property {App[]} apps
 * @property {Change[]} worse steepest first
 * @property {Graph[]} graphs
 * @property {import("./holders.js").HeapData} heaps
 * @property {import("./call_tree.js").StackData} stacks
 */

const SIDES = /** @type {const} */ (["before", "after"]);

const comparison = /** @type {ComparisonData} */ (pageData());
const appNames = comparison.apps.map(({ name }) => name);
/** Those that got worse come first. */
const appOrder = [...new Set([...comparison.worse.map(({ app }) => app), ...appNames.keys()])];
const appMenu = new Menu("app", appNames, appOrder);
const graphTabs = tabs(
	"graph",
	comparison.graphs.map(({ title }) => title),
	"flame",
);
const differences = new Flame(new Stacks(comparison.stacks, appNames), {
	controls: graphTabs.buttons,
	compares: true,
});
const holders = holdersView(comparison.heaps, comparison.stacks);

/** @param {number} app */
function isChosenApp(app) {
	return appMenu.chosen < 0 || app === appMenu.chosen;
}

/** @param {Change} change */
function worseItem({ app, title, before, after, summary }) {
	const onclick = () => changeAddress(appMenu.choosing(app));
	return el(
		"li",
		{},
		el("span", { className: "worse" }, typeset(summary)),
		el(
			"span",
			{},
			el("strong", {}, title),
			" in ",
			el("button", { className: "link", onclick }, ...breakable(appNames[app])),
			`, from ${typeset(before)} to ${typeset(after)}`,
		),
	);
}

function leadOfComparison() {
	const unmatched = comparison.apps
		.filter(({ presence }) => presence)
		.map(({ name, presence }) => name + presence);
	return [
		comparison.worse.length
			? el("ul", {}, ...comparison.worse.map(worseItem))
			: el("p", {}, "Nothing got worse by more than noise."),
		el(
			"p",
			{ className: "muted", hidden: !unmatched.length },
			`Not compared: ${unmatched.join(", ")}.`,
		),
	];
}

/** @param {Change} change */
function changeRow({ title, trend, before, after, summary }) {
	return el(
		"tr",
		{},
		el("td", { className: "wraps" }, title),
		el("td", { className: "number" }, typeset(before)),
		el("td", { className: "number" }, typeset(after)),
		el(
			"td",
			{ className: `number wraps ${trend}` },
			typeset(summary) + (trend === "noise" ? " (noise)" : ""),
		),
	);
}

/** @param {App} app */
function appCard({ name, presence, changes }) {
	const { none = [], some = [] } = Object.groupBy(changes, ({ before, after }) =>
		[before, after].every((text) => text === "0" || (presence && text === "-"))
			? "none"
			: "some",
	);
	const titles = ["Before", "After", "Change"].map((title) =>
		el("th", { className: "number muted" }, title),
	);
	const head = el(
		"thead",
		{},
		el("tr", {}, el("th", { className: "muted" }, "Figure"), ...titles),
	);
	const zeroes = `None was seen: ${none.map(({ title }) => title).join(", ")}.`;
	return el(
		"section",
		{ className: "card" },
		el("h2", {}, ...breakable(name + presence)),
		el("table", {}, head, el("tbody", {}, ...some.map(changeRow))),
		el("p", { className: "muted", hidden: !none.length }, zeroes),
	);
}

function showApps() {
	const apps = appOrder.filter(isChosenApp).map((app) => comparison.apps[app]);
	byId("apps").replaceChildren(...apps.map(appCard));
	byId("heap-caveats").textContent = holders
		.show(({ app }) => isChosenApp(appNames.indexOf(app)))
		.join(" ");
}

function showDifferences() {
	const graph = comparison.graphs[graphTabs.chosen()];
	if (!graph) return;
	/** @type {Sample[]} */
	const samples = [];
	const { chosen } = appMenu;
	for (const side of SIDES)
		for (let at = 0; at < graph[side].rows.length; at += 4) {
			const [process, stack, rate, variance] = graph[side].rows.slice(at, at + 4);
			const [before, weight] = side === "before" ? [rate, 0] : [0, rate];
			if (chosen < 0 || process === chosen)
				samples.push({ process, stack, weight, before, variance });
		}
	const unseen = graph.unseen.filter(isChosenApp).map((app) => appNames[app]);
	const notes = SIDES.flatMap((side) => graph[side].notes.map((note) => `(${side}) ${note}`));
	if (unseen.length) notes.unshift(`Left out, as not observed in both: ${unseen.join(", ")}.`);
	byId("caveats").textContent = printable(notes.join(" "));
	differences.show(
		samples,
		(rate) => formatRate(rate, graph.unit),
		unseen.length ? "Not observed." : undefined,
	);
}

document.title = `${comparison.before.title} → ${comparison.after.title} · clrbpf`;
for (const side of SIDES)
	byId(side).append(
		el("strong", {}, comparison[side].title),
		` · ${describeRecording(comparison[side])}`,
	);
showNotes(SIDES.flatMap((side) => comparison[side].losses.map((loss) => `(${side}) ${loss}`)));
byId("worse").append(...leadOfComparison());
byId("scope").prepend(appMenu.element);
byId("holders").hidden = !comparison.heaps.looks.length;
if (comparison.heaps.looks.length) byId("holders").append(...holders.content);
byId("flame").append(
	...(comparison.graphs.length
		? [differences.graph, el("div", { id: "methods" }, differences.table)]
		: [el("p", { className: "empty" }, "The two recordings share nothing that has stacks.")]),
);
watchAddress(["app"], showApps);
watchAddress(["app", "graph"], showDifferences);
showApps();
showDifferences();
arriveAtAddress();
