// The methods of a flame graph: the hottest, or in a comparison those that changed most.
import { isNoise } from "./call_tree.js";
import { swatch } from "./dom.js";
import { Table } from "./table.js";
import { formatShare, withSign } from "./units.js";

/**
 * @import { Method } from "./call_tree.js"
 * @import { Column } from "./table.js"
 */

/**
 * @param {boolean} compares
 * @param {(method: Method) => void} onChoose
 */
export function methodTable(compares, onChoose) {
	let whole = 0;
	/** @type {(weight: number) => string} */
	let formatWeight = String;
	/** @param {number} weight */
	const amount = (weight) => formatWeight(weight);
	/** @param {number} weight */
	const share = (weight) => formatShare(weight, whole);
	/**
	 * A change within noise sorts as none.
	 * @param {string} title
	 * @param {(method: Method) => [change: number, variance: number]} measure
	 * @returns {Column<Method>}
	 */
	const changeColumn = (title, measure) => ({
		title,
		value: (method) => (isNoise(...measure(method)) ? 0 : measure(method)[0]),
		format: (notable, method) => {
			const [change] = measure(method);
			return withSign(change, amount) + (change && !notable ? " (noise)" : "");
		},
	});

	/** @type {Column<Method>[]} */
	const names = [
		{
			title: "Method",
			value: ({ frame }) => frame.name,
			mark: ({ frame }) => swatch(`frame-${frame.kind}`),
			isName: true,
		},
		{ title: "Module", value: ({ frame }) => frame.module },
	];
	/** @type {Column<Method>[]} */
	const weights = compares
		? [
				{ title: "Self before", value: (method) => method.selfBefore, format: amount },
				{ title: "Self after", value: (method) => method.self, format: amount },
				changeColumn("Self change", (m) => [m.self - m.selfBefore, m.selfVariance]),
				changeColumn("Total change", (m) => [m.total - m.before, m.variance]),
			]
		: [
				{ title: "Self", value: (method) => method.self, format: amount },
				{ title: "Self %", value: (method) => method.self, format: share },
				{ title: "Total", value: (method) => method.total, format: amount },
				{ title: "Total %", value: (method) => method.total, format: share },
			];
	const table = new Table([...names, ...weights], compares ? "Self change" : "Self", onChoose);

	return {
		element: table.element,
		/**
		 * @param {Method[]} methods
		 * @param {number} total
		 * @param {(weight: number) => string} format
		 */
		show(methods, total, format) {
			whole = total;
			formatWeight = format;
			// Among rows that sort alike, the heaviest come first.
			table.show(methods.toSorted((a, b) => b.self + b.selfBefore - a.self - a.selfBefore));
		},
	};
}
