// Weighted stacks as a tree. A node gets its children when first asked, so only what is wide
// enough to draw is ever built.

/**
 * @typedef {object} StackData
 * @property {[name: string, kind: string, module: string][]} frames
 * @property {number[]} nodes for each stack from 1: how far back its caller's is, and its leaf
 *
 * @typedef {{ name: string, kind: string, module: string }} Frame
 *
 * @typedef {object} Sample
 * @property {number} process
 * @property {number} stack
 * @property {number} weight
 * @property {number} [before] its weight in the baseline, in a comparison
 * @property {number} [variance] what it adds to the variance of a change
 *
 * @typedef {{ path: Frame[], weight: number, before: number, variance: number }} Trace
 * @typedef {{ frame: Frame, self: number, total: number, selfBefore: number, before: number, selfVariance: number, variance: number }} Method
 */

/**
 * Whether samples that come by chance could well have given the change: three deviations.
 * @param {number} change
 * @param {number} variance
 */
export function isNoise(change, variance) {
	return change ** 2 <= 9 * variance;
}

/**
 * Five letters that stand for a frame among the callees of another: FNV-1a.
 * @param {Frame} frame
 */
function frameCode({ name, kind, module }) {
	let hash = 0x811c9dc5;
	for (const character of `${name} ${kind} ${module}`)
		hash = Math.imul(hash ^ character.charCodeAt(0), 0x01000193);
	return ((hash >>> 0) % 36 ** 5).toString(36).padStart(5, "0");
}

export class Stacks {
	/**
	 * @param {StackData} data
	 * @param {string[]} processes
	 */
	constructor(data, processes) {
		this.nodes = data.nodes;
		/** @type {Frame[]} */
		this.frames = data.frames.map(([name, kind, module]) => ({ name, kind, module }));
		/** @type {Frame[]} */
		this.processes = processes.map((name) => ({ name, kind: "process", module: "" }));
	}

	/**
	 * @param {number} stack
	 * @returns {Frame[]} leaf first
	 */
	path(stack) {
		const path = [];
		for (; stack > 0; stack -= this.nodes[2 * stack - 2])
			path.push(this.frames[this.nodes[2 * stack - 1]]);
		return path;
	}

	/**
	 * @param {Sample[]} samples
	 * @param {boolean} inverted
	 */
	tree(samples, inverted) {
		const root = new CallNode({ name: "all", kind: "process", module: "" }, null);
		for (const { process, stack, weight, before = 0, variance = 0 } of samples) {
			const path = this.path(stack);
			path.push(this.processes[process]);
			root.add({ path: inverted ? path : path.reverse(), weight, before, variance });
		}
		return root;
	}

	/**
	 * Recursion counts once. A type and the method below it both get the self weight.
	 * @param {Sample[]} samples
	 */
	methods(samples) {
		const { nodes, frames } = this;
		/** @type {(Method & { last: Sample | null })[]} by the number of the frame */
		const methods = new Array(frames.length);
		/** @type {Method[]} */
		const found = [];
		for (const sample of samples) {
			const { weight, before = 0, variance = 0 } = sample;
			let isSelf = true;
			for (let stack = sample.stack; stack > 0; stack -= nodes[2 * stack - 2]) {
				const number = nodes[2 * stack - 1];
				let method = methods[number];
				if (!method) {
					method = {
						frame: frames[number],
						self: 0,
						total: 0,
						selfBefore: 0,
						before: 0,
						selfVariance: 0,
						variance: 0,
						last: null,
					};
					found.push((methods[number] = method));
				}
				if (isSelf) {
					method.self += weight;
					method.selfBefore += before;
					method.selfVariance += variance;
					isSelf = stack === sample.stack && method.frame.kind === "type";
				}
				if (method.last === sample) continue;
				method.last = sample;
				method.total += weight;
				method.before += before;
				method.variance += variance;
			}
		}
		return found;
	}
}

export class CallNode {
	/** @type {Trace[]} */
	traces = [];
	weight = 0;
	before = 0;
	variance = 0;
	/** @type {CallNode[] | undefined} */
	#children;

	/**
	 * @param {Frame} frame
	 * @param {CallNode | null} parent
	 */
	constructor(frame, parent) {
		this.frame = frame;
		this.parent = parent;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
	}

	/** @param {Trace} trace */
	add(trace) {
		this.traces.push(trace);
		this.weight += trace.weight;
		this.before += trace.before;
		this.variance += trace.variance;
	}

	/** A comparison draws both sides together, so that code which is gone can still be seen. */
	get size() {
		return this.weight + this.before;
	}

	/** The weight that no child has. */
	get self() {
		return this.children.reduce((rest, child) => rest - child.weight, this.weight);
	}

	/** @returns {CallNode[]} widest first */
	get children() {
		return (this.#children ??= this.#onlyChild() ?? this.#split());
	}

	/** The widest frames mostly have one callee, which can share their traces. */
	#onlyChild() {
		const { traces, weight, before, variance, depth } = this;
		const frame = traces[0]?.path[depth];
		if (!frame || traces.some(({ path }) => path[depth] !== frame)) return null;
		return [Object.assign(new CallNode(frame, this), { traces, weight, before, variance })];
	}

	#split() {
		/** @type {Map<Frame, CallNode>} */
		const byFrame = new Map();
		/** @type {CallNode | undefined} most traces go the way of the one before */
		let child;
		for (const trace of this.traces) {
			const frame = trace.path[this.depth];
			if (!frame) continue;
			if (child?.frame !== frame) child = byFrame.get(frame);
			if (!child) byFrame.set(frame, (child = new CallNode(frame, this)));
			child.add(trace);
		}
		return [...byFrame.values()].sort((a, b) => b.size - a.size);
	}

	/** @returns {string} the way to it from the root, for an address */
	get code() {
		return this.parent ? this.parent.code + frameCode(this.frame) : "";
	}

	/**
	 * The node that a code leads to, or as near to it as this tree goes.
	 * @param {string} code
	 * @returns {CallNode}
	 */
	follow(code) {
		const next = code && this.children.find(({ frame }) => code.startsWith(frameCode(frame)));
		return next ? next.follow(code.slice(frameCode(next.frame).length)) : this;
	}
}
