// What triage makes of the whole recording.
import { el } from "./dom.js";
import { formatBytes, formatCount, formatDuration } from "./units.js";

/**
 * @typedef {{ file: string | null, line: number | null }} Location
 *
 * @typedef {object} Finding
 * @property {number} process
 * @property {string} kind
 * @property {string} severity
 * @property {string} summary
 * @property {Record<string, number | string>} evidence
 * @property {string | null} ranking
 * @property {Record<string, unknown>[]} suspects each with a name, a method and an amount
 * @property {{ kind: string, summary: string }[]} symptoms
 * @property {string[] | null} stack
 * @property {(Location | null)[]} [stack_lines]
 * @property {string | null} advice
 *
 * @typedef {{ result: string, checked: string[], unobserved: string[], notes: string[] }} Verdict
 */

/** @param {string} name */
export function spaced(name) {
	return name.replaceAll("_", " ");
}

/**
 * @param {string} key which may end in a unit
 * @param {unknown} value
 * @returns {[name: string, text: string]}
 */
function withUnit(key, value) {
	const [, name, unit] = /^(.*?)(_ms|_bytes|_percent|)$/.exec(key) ?? [];
	if (typeof value !== "number" || /(pid|tid|signal)$/.test(key))
		return [spaced(key), String(value)];
	if (unit === "_ms") return [spaced(name), formatDuration(value * 1e6)];
	if (unit === "_bytes") return [spaced(name), formatBytes(value)];
	return [spaced(name), unit ? `${value}%` : formatCount(value)];
}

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
function factsOf({ evidence, ranking, suspects, symptoms }) {
	const facts = Object.entries(evidence).map(([key, value]) => withUnit(key, value));
	suspects.forEach((suspect, index) => {
		const key = Object.keys(suspect).find((name) => name.startsWith("amount")) ?? "";
		const names = [suspect.name, suspect.method].filter(Boolean).join(" in ");
		const who = withLine(names, /** @type {Location | null} */ (suspect.location));
		facts.push([index ? "" : (ranking ?? ""), `${withUnit(key, suspect[key])[1]}: ${who}`]);
	});
	for (const { summary } of symptoms) facts.push(["as a result", summary]);
	return facts;
}

/**
 * @param {Finding} finding
 * @param {string} label
 * @param {() => void} onclick
 */
function findingCard(finding, label, onclick) {
	const { kind, severity, summary, stack, advice } = finding;
	const frames = (stack ?? []).map((frame, at) => withLine(frame, finding.stack_lines?.[at]));
	const facts = factsOf(finding).flatMap(([name, text]) => [
		el("dt", {}, name),
		el("dd", {}, text),
	]);
	return el(
		"details",
		{ className: `finding ${severity}` },
		el(
			"summary",
			{},
			el("span", { className: "severity" }, severity),
			el("strong", {}, `${label}: ${spaced(kind)}`),
			el("span", {}, summary),
		),
		el("p", {}, advice ?? ""),
		el("dl", {}, ...facts),
		el("ol", { className: "stack" }, ...frames.map((frame) => el("li", {}, frame))),
		el("button", { onclick }, "Show only this process"),
	);
}

/**
 * @param {import("./recording.js").Recording} recording
 * @param {(process: number) => void} chooseProcess
 */
export function findingsOf({ data: { findings, verdict }, labels }, chooseProcess) {
	const parts = findings.map((finding) =>
		findingCard(finding, labels[finding.process], () => chooseProcess(finding.process)),
	);
	const nothing =
		verdict.result === "nothing_found"
			? `Nothing found. Checked: ${verdict.checked.map(spaced).join(", ")}.`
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
