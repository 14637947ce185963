// What a panel cannot know, so that nothing in it passes for zero.
import { formatDuration } from "./units.js";

/** @import { Recording, Scope } from "./recording.js" */

const GAPS_NAMED = 3;

/**
 * @param {string} lead
 * @param {string[]} items
 */
function sentenceOf(lead, items) {
	const more = items.length > GAPS_NAMED ? ` and ${items.length - GAPS_NAMED} more` : "";
	return items.length ? [`${lead}: ${items.slice(0, GAPS_NAMED).join(", ")}${more}.`] : [];
}

/**
 * @param {Recording} recording
 * @param {Scope} scope
 * @param {string} what as the recording's losses name it
 */
export function gapsIn({ tables, data, labels }, scope, what) {
	/** @type {string[][]} */
	const [unseen, incomplete] = [[], []];
	for (const { process, label, cells } of tables.marks.series) {
		const { isProcess } = data.processes[process];
		const isChosen = scope.process < 0 || scope.process === process || !isProcess;
		if (!isChosen || label !== `Lost: ${what}`) continue;
		const who = isProcess ? labels[process] : "any process";
		const gaps = cells.filter((cell) => cell.unseen > 0 && cell.start < scope.to);
		const length = gaps.reduce(
			(sum, { start, end }) =>
				sum + Math.max(Math.min(end, scope.to) - Math.max(start, scope.from), 0),
			0,
		);
		if (length) unseen.push(`${who} for ${formatDuration(length)}`);
		// One without a length may have lasted from then on.
		else if (gaps.some(({ start, end }) => start === end)) incomplete.push(who);
	}
	return [
		...(data.processes[scope.process]?.untraced ? ["This process could not be traced."] : []),
		...sentenceOf("Not observed", unseen),
		...sentenceOf("Incomplete, for the reason at the top", incomplete),
	];
}
