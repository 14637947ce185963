// Building the page. Text goes in as text nodes only, so that nothing from a target is markup.

/**
 * Spells out the characters that would hide or reorder text.
 * @param {string} text
 */
export function printable(text) {
	return text.replace(
		/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
		(character) =>
			({ "\n": "\\n", "\r": "\\r", "\t": "\\t" })[character] ??
			"\\u" + character.charCodeAt(0).toString(16).padStart(4, "0"),
	);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
	const element = Object.assign(document.createElement(tag), properties);
	element.append(...children.map((child) => (child instanceof Node ? child : printable(child))));
	return element;
}

/** @param {string} id */
export function byId(id) {
	const element = document.getElementById(id);
	if (!element) throw new Error(`the page has no #${id}`);
	return element;
}

/** @returns {unknown} what clrbpf put in the page */
export function pageData() {
	return JSON.parse(byId("data").textContent ?? "");
}

/** @param {string[]} notes */
export function showNotes(notes) {
	byId("notes").replaceChildren(...notes.map((note) => el("li", {}, ...breakable(note))));
}

/** @param {string} colour the name of a CSS variable, without its dashes */
export function swatch(colour) {
	const element = el("span", { className: "swatch" });
	element.style.background = `var(--${colour})`;
	return element;
}

/**
 * A long name, with places to break it over lines.
 * @param {string} text
 */
export function breakable(text) {
	return text
		.split(/(?<=[a-z>][.(<,]|\/)(?=[\w{])/i)
		.flatMap((part, index) => (index ? [el("wbr"), part] : [part]));
}

const tooltip = el("div", { className: "tooltip", role: "tooltip", hidden: true });
document.body.append(tooltip);

/**
 * @param {MouseEvent} pointer
 * @param {string[]} lines none hides it
 */
export function showTooltip(pointer, lines) {
	tooltip.hidden = lines.length === 0;
	tooltip.replaceChildren(...lines.map((line) => el("div", {}, line)));
	tooltip.style.left = "0";
	const { width, height } = tooltip.getBoundingClientRect();
	const below = pointer.clientY + 18;
	tooltip.style.left = `${Math.max(4, Math.min(pointer.clientX + 14, innerWidth - width - 20))}px`;
	tooltip.style.top = `${below + height < innerHeight ? below : pointer.clientY - height - 10}px`;
}
