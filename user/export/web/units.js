// Amounts and names, for people. A negative amount is an unknown one.

/** @typedef {"nanoseconds" | "bytes" | "count"} Unit */

/**
 * Three significant digits in the largest unit that fits.
 * @param {number} amount
 * @param {[string, number][]} units from small to large
 */
function scaled(amount, units) {
	if (amount < 0) return "–";
	const [name, size] = units.findLast(([, size]) => amount >= size * 0.9995) ?? units[0];
	const value = amount / size;
	const decimals = size === 1 ? 0 : Number(value < 9.995) + Number(value < 99.95);
	return `${value.toFixed(decimals)} ${name}`;
}

/** @param {number} ns */
export function formatDuration(ns) {
	if (ns === 0) return "0";
	return scaled(ns, [
		["ns", 1],
		["µs", 1e3],
		["ms", 1e6],
		["s", 1e9],
		["min", 6e10],
		["h", 3.6e12],
	]);
}

/** @param {number} bytes */
export function formatBytes(bytes) {
	return scaled(bytes, [
		["B", 1],
		["KiB", 2 ** 10],
		["MiB", 2 ** 20],
		["GiB", 2 ** 30],
		["TiB", 2 ** 40],
	]);
}

const countFormat = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** @param {number} count */
export function formatCount(count) {
	if (count < 0) return "–";
	return count < 100 ? countFormat.format(count) : Math.round(count).toLocaleString("en-US");
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
	const percent = whole ? (100 * part) / whole : 0;
	return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/**
 * @param {number} change
 * @param {(amount: number) => string} format
 */
export function withSign(change, format) {
	return (change ? (change > 0 ? "+" : "−") : "") + format(Math.abs(change));
}

/** @type {Record<Unit, (amount: number) => string>} */
export const FORMATS = { nanoseconds: formatDuration, bytes: formatBytes, count: formatCount };

/**
 * @param {number} before
 * @param {number} after
 */
export function formatChange(before, after) {
	if (before < 0 || after < 0) return "–";
	if (Math.max(before, after) <= Math.min(before, after) * 1.0005) return "same";
	if (!before || !after) return before ? "gone" : "new";
	if (after >= before * 2) return `×${formatCount(after / before)}`;
	return (after > before ? "+" : "−") + formatShare(Math.abs(after - before), before);
}

/**
 * @param {number} rate
 * @param {Unit} unit
 */
export function formatRate(rate, unit) {
	return rate ? `${FORMATS[unit](rate)}/s` : "0";
}

/** @param {string} amount as the command line prints it, such as "250us/s" or "x2.0" */
export function typeset(amount) {
	return amount
		.replace(/(?<=\d)us/, "µs")
		.replace(/(?<=\d)(?=[a-zµ])/i, " ")
		.replace(/^x/, "×")
		.replace(/^-$/, "–")
		.replace(/^-/, "−");
}

/** @param {string} name for scripts, such as "loh_gcs" */
export function inWords(name) {
	return name
		.replaceAll("_", " ")
		.replace(/\bthreadpool\b/, "thread pool")
		.replace(
			/\b(bgc|cpu|dns|gc|http|il|jit|loh|oom|osr|pid|poh|rss|tcp|tid|tls)(?=s?\b)/g,
			(letters) => letters.toUpperCase(),
		);
}

/** @param {string} time RFC 3339, in UTC */
export function formatDate(time) {
	return `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;
}
