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
 *
 * @typedef {{ path: Frame[], weight: number, before: number }} Trace
 * @typedef {{ frame: Frame, self: number, total: number, selfBefore: number, before: number }} Method
 */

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
		for (const { process, stack, weight, before = 0 } of samples) {
			const path = this.path(stack);
			path.push(this.processes[process]);
			root.add({ path: inverted ? path : path.reverse(), weight, before });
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
			const { weight, before = 0 } = sample;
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
						last: null,
					};
					found.push((methods[number] = method));
				}
				if (isSelf) {
					method.self += weight;
					method.selfBefore += before;
					isSelf = stack === sample.stack && method.frame.kind === "type";
				}
				if (method.last === sample) continue;
				method.last = sample;
				method.total += weight;
				method.before += before;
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
		const { traces, weight, before, depth } = this;
		const frame = traces[0]?.path[depth];
		if (!frame || traces.some(({ path }) => path[depth] !== frame)) return null;
		return [Object.assign(new CallNode(frame, this), { traces, weight, before })];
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

	/**
	 * The node in this tree that is reached by the same frames as one in another, or as near to
	 * it as this tree goes.
	 * @param {CallNode} other
	 * @returns {CallNode}
	 */
	follow(other) {
		if (!other.parent) return this;
		const parent = this.follow(other.parent);
		if (parent.depth < other.parent.depth) return parent;
		return parent.children.find((child) => child.frame === other.frame) ?? parent;
	}
}
