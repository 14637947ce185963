// A table that sorts by any column, and puts only the rows asked for into the page. No text
// is cut, and no column is out of sight: where they do not fit, each row becomes a small block.
import { breakable, el } from "./dom.js";
import { onWidthChange } from "./theme.js";
import { formatCount } from "./units.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value what it sorts by
 * @property {(value: number, row: Row) => string} [format] for a column of numbers
 * @property {(row: Row) => Node} [mark] goes before the text
 * @property {boolean} [isName] says what the row is about; without one, the first column does
 */

const FIRST_ROWS = 12;
const MORE_ROWS = 100;
const LONGEST_UNBROKEN = 24;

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
	#nameColumn;
	#onChoose;

	/**
	 * @param {Column<Row>[]} columns
	 * @param {string} sortedBy the title of a column, largest first
	 * @param {(row: Row) => void} [onChoose]
	 */
	constructor(columns, sortedBy, onChoose) {
		this.#columns = columns;
		this.#sortedBy = columns.find(({ title }) => title === sortedBy) ?? columns[0];
		this.#nameColumn = columns.find(({ isName }) => isName) ?? columns[0];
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
		onWidthChange(this.element, () => {
			this.element.classList.remove("stacked");
			this.#fit();
		});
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
		this.element.classList.toggle("rowless", !all);
		this.#fit();
	}

	#fit() {
		const { scrollWidth, clientWidth, classList } = this.element;
		if (scrollWidth > clientWidth) classList.add("stacked");
	}

	/**
	 * @param {Column<Row>} column
	 * @param {Row} row
	 */
	#cell(column, row) {
		const { title, value, format, mark } = column;
		const text = format ? format(Number(value(row)), row) : String(value(row));
		const isLong = !format && text.length > LONGEST_UNBROKEN;
		const cell = el("td", {}, mark?.(row) ?? "", ...(isLong ? breakable(text) : [text]));
		cell.dataset.title = title;
		cell.classList.toggle("number", Boolean(format));
		cell.classList.toggle("long", isLong || Boolean(mark));
		cell.classList.toggle("blank", !text);
		cell.classList.toggle("name", column === this.#nameColumn);
		cell.classList.toggle("sorted", column === this.#sortedBy);
		return cell;
	}

	/** @param {Row} row */
	#line(row) {
		const line = el("tr", {}, ...this.#columns.map((column) => this.#cell(column, row)));
		if (this.#onChoose) {
			line.tabIndex = 0;
			line.onclick = () => {
				// Dragging over a name, to copy it, ends in a click too.
				if (!getSelection()?.toString()) this.#onChoose?.(row);
			};
			line.onkeydown = ({ key }) => {
				if (key === "Enter") this.#onChoose?.(row);
			};
		}
		return line;
	}
}
