// The report: one scope, a span of time and a process, that every panel follows.
import { arriveAtAddress, watchAddress } from "./address.js";
import { awaitsPanel, inFlightPanel } from "./chains.js";
import { collectionsPanel } from "./collections.js";
import { Counts } from "./counts.js";
import { byId, pageData, showNotes } from "./dom.js";
import { exceptionsPanel, jitPanel, locksPanel } from "./event_tables.js";
import { findingsOf } from "./findings.js";
import { flamePanel } from "./flames.js";
import { gapsIn } from "./gaps.js";
import { heapPanel } from "./heap.js";
import { holdersView } from "./holders.js";
import { describeRecording } from "./overview.js";
import { panel } from "./panel.js";
import { EVERYTHING, Recording } from "./recording.js";
import { ScopeBar } from "./scope.js";
import { Timeline } from "./timeline.js";
import { totalsPanel } from "./totals.js";
import { peersPanel, routesPanel } from "./traffic.js";

const report = new Recording(/** @type {import("./recording.js").ReportData} */ (pageData()));
const scopeBar = new ScopeBar(report, busiestFirst());
const timeline = new Timeline(report, busiestFirst(), scopeBar.narrow);
const reportFlames = flamePanel(report);
/** @type {import("./panel.js").Panel[]} */
const panels = [
	timeline,
	totalsPanel(report, (process) => scopeBar.narrow({ process })),
	heapPanel(report, scopeBar.narrow),
	holdersPanel(),
	reportFlames,
	collectionsPanel(report, scopeBar.narrow),
	jitPanel(report),
	exceptionsPanel(report),
	locksPanel(report),
	awaitsPanel(report),
	inFlightPanel(report),
	routesPanel(report),
	peersPanel(report),
];

function holdersPanel() {
	const view = holdersView(report.data.heaps, report.data.stacks);
	/** @param {import("./recording.js").Scope} scope */
	const update = ({ process }) => [
		"The last look, whatever the span.",
		...view.show(({ label }) => process < 0 || label === report.labels[process]),
		...gapsIn(report, { ...EVERYTHING, process }, "heap"),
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

function showPanels(shown = panels) {
	const { scope } = scopeBar;
	const counts = new Counts(report, scope);
	for (const each of shown) each.show(scope, counts);
}

document.title = `${report.data.overview.title} · clrbpf`;
byId("title").textContent = report.data.overview.title;
byId("facts").textContent = describeRecording(report.data.overview);
showNotes(report.data.overview.losses);
byId("findings").append(...findingsOf(report, scopeBar));
byId("panels").append(...panels.map(({ element }) => element));
for (const { element, isRecorded } of panels)
	if (!isRecorded) document.querySelector(`[data-at="${element.id}"]`)?.remove();
watchAddress(["view"], () => timeline.zoom(scopeBar.view));
watchAddress(["span", "process"], showPanels);
watchAddress(["graph"], () => showPanels([reportFlames]));
timeline.zoom(scopeBar.view);
showPanels();
arriveAtAddress();
