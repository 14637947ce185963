// A recording as a whole.
import { printable } from "./dom.js";
import { formatBytes, formatDate, formatDuration } from "./units.js";

/**
 * @typedef {object} Overview
 * @property {string} title
 * @property {string} start
 * @property {number} duration
 * @property {string | null} hostname
 * @property {string | null} kernel
 * @property {number | null} cpus
 * @property {number | null} memory_bytes
 * @property {string[]} recorded the subjects that were traced
 * @property {string[]} losses
 */

/** @param {Overview} overview */
export function describeRecording({ start, duration, hostname, kernel, cpus, memory_bytes }) {
	const facts = [
		`${formatDuration(duration)} from ${formatDate(start)}`,
		hostname,
		kernel && `Linux ${kernel}`,
		cpus && `${cpus} ${cpus === 1 ? "CPU" : "CPUs"}`,
		memory_bytes && formatBytes(memory_bytes),
	];
	return printable(facts.filter(Boolean).join(" · "));
}
