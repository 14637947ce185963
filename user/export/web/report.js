// The report: one scope, a span of time and a process, that every panel follows.
import { awaitsPanel, inFlightPanel } from "./chains.js";
import { collectionsPanel } from "./collections.js";
import { byId, pageData, processMenu, showNotes } from "./dom.js";
import { exceptionsPanel, jitPanel, locksPanel } from "./event_tables.js";
import { findingsOf } from "./findings.js";
import { flamePanel } from "./flames.js";
import { heapPanel } from "./heap.js";
import { holdersView } from "./holders.js";
import { describeRecording } from "./overview.js";
import { panel } from "./panel.js";
import { EVERYTHING, Recording } from "./recording.js";
import { Timeline } from "./timeline.js";
import { totalsPanel } from "./totals.js";
import { peersPanel, routesPanel } from "./traffic.js";

const report = new Recording(/** @type {import("./recording.js").ReportData} */ (pageData()));
const processChoice = processMenu(report.labels, busiestFirst());
const [fromInput, toInput] = ["from", "to"].map((id) => /** @type {HTMLInputElement} */ (byId(id)));
const [zoomButton, resetButton] = ["zoom", "reset"].map(
	(id) => /** @type {HTMLButtonElement} */ (byId(id)),
);
const timeline = new Timeline(report, busiestFirst(), narrowScope);
const panels = [
	timeline,
	totalsPanel(report, (process) => narrowScope({ process })),
	heapPanel(report, narrowScope),
	holdersPanel(),
	flamePanel(report),
	collectionsPanel(report),
	jitPanel(report),
	exceptionsPanel(report),
	locksPanel(report),
	awaitsPanel(report),
	inFlightPanel(report),
	routesPanel(report),
	peersPanel(report),
];
let currentScope = EVERYTHING;

function holdersPanel() {
	const view = holdersView(report.data.heaps, report.data.stacks);
	/** @param {import("./recording.js").Scope} scope */
	const update = ({ process }) => [
		"The last look, whatever the span.",
		...view.show(({ label }) => process < 0 || label === report.labels[process]),
	];
	return panel(
		"holders",
		"What holds the heap",
		view.content,
		report.has("heap") ? update : null,
	);
}

/** Processes with a finding, then the rest by the time that they ran or were paused. */
function busiestFirst() {
	const { processes, findings } = report.data;
	/** @type {number[]} */
	const scores = processes.map(({ isProcess }) => (isProcess ? 0 : -1));
	for (const { process, total } of report.tables.counters.totals(EVERYTHING))
		scores[process] = Math.max(total.cpu, 0) + Math.max(total.pause, 0);
	for (const { process } of findings) scores[process] += 1e15;
	return [...scores.keys()]
		.filter((process) => scores[process] >= 0)
		.sort((a, b) => scores[b] - scores[a]);
}

/** @param {Partial<import("./recording.js").Scope>} change */
function narrowScope(change) {
	currentScope = { ...currentScope, ...change };
	const { from, to, process } = currentScope;
	fromInput.value = (Math.max(from, 0) / 1e9).toFixed(3);
	toInput.value = (Math.min(to, timeline.whole.to) / 1e9).toFixed(3);
	processChoice.value = `${process}`;
	zoomButton.disabled = !Number.isFinite(to - from);
	resetButton.disabled = zoomButton.disabled && process < 0;
	for (const each of panels) each.show(currentScope);
}

fromInput.onchange = toInput.onchange = () => {
	const [from, to] = [fromInput, toInput]
		.map((input) => input.valueAsNumber * 1e9)
		.sort((a, b) => a - b);
	narrowScope(from < to ? { from, to } : {});
};
processChoice.onchange = () => narrowScope({ process: Number(processChoice.value) });
zoomButton.onclick = () => timeline.zoom(currentScope);
resetButton.onclick = () => {
	timeline.zoom(EVERYTHING);
	narrowScope(EVERYTHING);
};

document.title = `${report.data.overview.title} · clrbpf`;
byId("title").textContent = report.data.overview.title;
byId("facts").textContent = describeRecording(report.data.overview);
showNotes(report.data.overview.losses);
byId("findings").append(...findingsOf(report, (process) => narrowScope({ process })));
byId("scope").prepend(processChoice);
byId("panels").append(...panels.map(({ element }) => element));
narrowScope(EVERYTHING);
