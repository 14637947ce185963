// A table that sorts by any column, and puts only the rows asked for into the page.
import { el, printable } from "./dom.js";
import { formatCount } from "./units.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value what it sorts by
 * @property {(value: number, row: Row) => string} [format] for a column of numbers
 * @property {(row: Row) => Node} [mark] goes before the text
 * @property {boolean} [wide] takes the spare room, and is cut when there is none
 */

const FIRST_ROWS = 12;
const MORE_ROWS = 100;

/** @template Row */
export class Table {
	#body = el("tbody");
	#count = el("span", { className: "muted count" });
	#more = el("button", {}, "Show more");
	/** @type {Row[]} */
	#rows = [];
	#shown = FIRST_ROWS;
	#descending = true;
	#columns;
	#headers;
	#sortedBy;
	#onChoose;

	/**
	 * @param {Column<Row>[]} columns
	 * @param {string} sortedBy the title of a column, largest first
	 * @param {(row: Row) => void} [onChoose]
	 */
	constructor(columns, sortedBy, onChoose) {
		this.#columns = columns;
		this.#sortedBy = columns.find(({ title }) => title === sortedBy) ?? columns[0];
		this.#onChoose = onChoose;
		this.#headers = columns.map((column) =>
			el(
				"th",
				{ className: column.format ? "number" : "" },
				el("button", { onclick: () => this.#sortBy(column) }, column.title),
			),
		);
		this.#more.onclick = () => {
			this.#shown += MORE_ROWS;
			this.#fill();
		};
		this.element = el(
			"div",
			{ className: "table" },
			el("table", {}, el("thead", {}, el("tr", {}, ...this.#headers)), this.#body),
			el("div", { className: "bar" }, this.#more, this.#count),
		);
	}

	/** @param {Row[]} rows */
	show(rows) {
		const sign = this.#descending ? -1 : 1;
		this.#rows = rows
			.map((row) => ({ row, key: this.#sortedBy.value(row) }))
			.sort((a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key)))
			.map(({ row }) => row);
		const order = this.#descending ? "descending" : "ascending";
		this.#headers.forEach((header, index) => {
			header.ariaSort = this.#columns[index] === this.#sortedBy ? order : null;
		});
		this.#fill();
	}

	/** @param {Column<Row>} column */
	#sortBy(column) {
		this.#descending = column === this.#sortedBy ? !this.#descending : Boolean(column.format);
		this.#sortedBy = column;
		this.show(this.#rows);
	}

	#fill() {
		const rows = this.#rows.slice(0, this.#shown);
		const all = this.#rows.length;
		this.#body.replaceChildren(...rows.map((row) => this.#line(row)));
		this.#more.hidden = rows.length === all;
		this.#count.textContent =
			rows.length < all ? `${rows.length} of ${formatCount(all)} rows` : all ? "" : "None.";
	}

	/** @param {Row} row */
	#line(row) {
		const line = el("tr");
		for (const { value, format, mark, wide } of this.#columns) {
			const text = format ? format(Number(value(row)), row) : String(value(row));
			const className = wide ? "wide" : format ? "number" : "";
			line.append(
				el(
					"td",
					{ className, title: format ? "" : printable(text) },
					mark?.(row) ?? "",
					text,
				),
			);
		}
		if (this.#onChoose) {
			line.tabIndex = 0;
			line.onclick = () => this.#onChoose?.(row);
			line.onkeydown = ({ key }) => {
				if (key === "Enter") line.click();
			};
		}
		return line;
	}
}
