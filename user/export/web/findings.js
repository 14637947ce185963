// What triage makes of the whole recording.
import { watchAddress } from "./address.js";
import { breakable, el } from "./dom.js";
import { inWords, typeset } from "./units.js";

/**
 * @typedef {{ file: string | null, line: number | null }} Location
 *
 * @typedef {object} Finding
 * @property {number} process
 * @property {string} kind
 * @property {string} severity
 * @property {string} summary
 * @property {{ name: string, text?: string, amount?: string }[]} facts
 * @property {string | null} ranking
 * @property {{ name: string | null, method: string | null, location?: Location | null }[]} suspects
 * @property {string[]} amounts of the suspects
 * @property {{ kind: string, summary: string }[]} symptoms
 * @property {string[] | null} stack
 * @property {(Location | null)[]} [stack_lines]
 * @property {string | null} advice
 *
 * @typedef {{ result: string, checked: string[], unobserved: string[], notes: string[] }} Verdict
 */

/**
 * @param {string} method
 * @param {Location | null} [location]
 */
function withLine(method, location) {
	return location?.line
		? `${method} ${location.file?.split(/[/\\]/).pop()}:${location.line}`
		: method;
}

/**
 * @param {Finding} finding
 * @returns {[name: string, text: string][]}
 */
function factsOf(finding) {
	const { ranking, suspects, amounts, symptoms } = finding;
	/** @type {[name: string, text: string][]} */
	const facts = finding.facts.map(({ name, text, amount }) => [
		inWords(name),
		text ?? typeset(amount ?? ""),
	]);
	if (suspects.length) facts.push(["ranking", ranking ?? ""]);
	suspects.forEach(({ name, method, location }, index) => {
		const who = withLine(
			[name, method].filter(Boolean).join(" in ") || "no managed frame",
			location,
		);
		facts.push(["", `${typeset(amounts[index])}: ${who}`]);
	});
	for (const { summary } of symptoms) facts.push(["as a result", summary]);
	return facts;
}

/**
 * @param {Finding} finding
 * @param {string} label
 * @param {HTMLElement} button
 */
function findingCard(finding, label, button) {
	const { kind, severity, summary, stack, advice } = finding;
	const frames = (stack ?? []).map((frame, at) => withLine(frame, finding.stack_lines?.[at]));
	const facts = factsOf(finding).flatMap(([name, text]) => [
		el("dt", {}, name),
		el("dd", {}, ...breakable(text)),
	]);
	return el(
		"details",
		{ className: `finding ${severity}` },
		el(
			"summary",
			{},
			el("span", { className: "severity" }, severity),
			el("strong", {}, ...breakable(`${label}: ${inWords(kind)}`)),
			el("span", {}, ...breakable(summary)),
		),
		el("p", {}, advice ?? ""),
		el("dl", {}, ...facts),
		el("ol", { className: "stack" }, ...frames.map((frame) => el("li", {}, frame))),
		button,
	);
}

/**
 * @param {import("./recording.js").Recording} recording
 * @param {import("./scope.js").ScopeBar} bar
 */
export function findingsOf({ data: { findings, verdict }, labels }, bar) {
	const parts = findings.map((finding) => {
		const { process } = finding;
		const isChosen = () => bar.scope.process === process;
		const button = el("button", {}, "Show only this process");
		const follow = () => (button.ariaPressed = `${isChosen()}`);
		button.onclick = () =>
			bar.narrow(isChosen() ? { process: -1 } : { process, at: "timeline" });
		watchAddress(["process"], follow);
		follow();
		return findingCard(finding, labels[process], button);
	});
	const nothing =
		verdict.result === "nothing_found"
			? `Nothing found. Checked: ${verdict.checked.map(inWords).join(", ")}.`
			: "No process was observed, so nothing can be said.";
	const line = (/** @type {string} */ text) => el("p", { className: "muted" }, text);
	const gaps = el("summary", {}, `What triage could not see (${verdict.unobserved.length})`);
	return [
		...(parts.length ? parts : [el("p", {}, nothing)]),
		...verdict.notes.map(line),
		el(
			"details",
			{ className: "muted", hidden: !verdict.unobserved.length },
			gaps,
			...verdict.unobserved.map(line),
		),
	];
}
