// Light and dark, for what is drawn on a canvas. The colours themselves are in the style sheets.
import { byId, el } from "./dom.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
/** @type {Map<string, string>} */
const resolvedColours = new Map();
/** @type {(() => void)[]} */
const themeListeners = [];

export const CANVAS_FONT = "12px system-ui, sans-serif";

/** @param {string} name of a CSS variable, without its dashes */
export function colour(name) {
	let value = resolvedColours.get(name);
	if (!value) {
		const probe = document.body.appendChild(el("span"));
		probe.style.color = `var(--${name})`;
		value = getComputedStyle(probe).color;
		probe.remove();
		resolvedColours.set(name, value);
	}
	return value;
}

/** @param {() => void} listener */
export function onThemeChange(listener) {
	themeListeners.push(listener);
}

/**
 * Clears a canvas, and makes it sharp at its present width and the given height.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function freshCanvas(canvas, height) {
	canvas.style.height = `${height}px`;
	canvas.width = canvas.clientWidth * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = CANVAS_FONT;
	pen.textBaseline = "middle";
	return pen;
}

/**
 * Calls back, in a frame of its own, whenever the element's width has changed.
 * @param {HTMLElement} element
 * @param {() => void} listener
 * @returns {() => void} to call on drawing, so that the same width is not drawn again
 */
export function onWidthChange(element, listener) {
	let width = 0;
	new ResizeObserver(() => {
		if (width !== element.clientWidth) requestAnimationFrame(listener);
		width = element.clientWidth;
	}).observe(element);
	return () => {
		width = element.clientWidth;
	};
}

function isDark() {
	const chosen = document.documentElement.style.colorScheme;
	return chosen ? chosen === "dark" : prefersDark.matches;
}

function applyTheme() {
	byId("theme").textContent = isDark() ? "Light" : "Dark";
	resolvedColours.clear();
	for (const listener of themeListeners) listener();
}

byId("theme").onclick = () => {
	document.documentElement.style.colorScheme = isDark() ? "light" : "dark";
	applyTheme();
};
prefersDark.addEventListener("change", applyTheme);
applyTheme();
