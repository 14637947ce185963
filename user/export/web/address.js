// The view is kept in the address, after the #. Controls change the address and the page follows
// it, so a reload, a pasted link and Back all work alike.

let addressFields = readAddress();
/** @type {{ keys: string[], listener: () => void }[]} */
const addressWatchers = [];

function readAddress() {
	return new URLSearchParams(location.hash.slice(1));
}

function followAddress() {
	const old = addressFields;
	addressFields = readAddress();
	for (const { keys, listener } of addressWatchers)
		if (keys.some((key) => old.get(key) !== addressFields.get(key))) listener();
}

/**
 * Anybody can edit an address, so the value may be anything.
 * @param {string} key
 */
export function addressed(key) {
	return addressFields.get(key) ?? "";
}

/**
 * @param {string[]} keys
 * @param {() => void} listener called after any of them has changed
 */
export function watchAddress(keys, listener) {
	addressWatchers.push({ keys, listener });
}

/**
 * One step for Back to undo. "at" is the section that a link opens at, and lasts for one step.
 * @param {Record<string, string>} changes an empty value removes its key
 * @param {string} [run] names a run of changes, such as typing, that are one step together
 */
export function changeAddress(changes, run = "") {
	const fields = readAddress();
	for (const [key, value] of Object.entries({ at: "", ...changes }))
		if (value) fields.set(key, value);
		else fields.delete(key);
	const url = new URL(location.href);
	url.hash = `${fields}`;
	const isSame = Object.entries(changes).every(
		([key, value]) => key === "at" || value === addressed(key),
	);
	if (isSame || (run && history.state?.run === run)) history.replaceState({ run }, "", url);
	else history.pushState({ run }, "", url);
	followAddress();
}

export function scrollToAddress() {
	document.getElementById(addressed("at"))?.scrollIntoView();
}

/** For when the page is drawn. After a reload or Back, the browser restores the position itself. */
export function arriveAtAddress() {
	if (!history.state) scrollToAddress();
}

addEventListener("popstate", () => {
	followAddress();
	arriveAtAddress();
});
