"use strict";
// The call tree of a view. A node makes its children when they are first wanted, so the cost
// follows what is on the screen and not the size of the profile.

/**
 * @typedef {{thread: ?number, isInverted: boolean, withInlined: boolean}} View
 * @typedef {{weight: number, steps: number[]}} Path  Steps in the order of the view.
 */

const profile = JSON.parse(document.getElementById("profile").textContent);

// A step is an index into profile.frames, with two marks below it.
const INLINED = 1;
const GUESSED = 2;
const frameOf = (/** @type {number} */ step) => step >> 2;
const functionOf = (/** @type {number} */ step) => profile.frames.function[frameOf(step)];
const nameOf = (/** @type {number} */ func) => profile.texts[profile.functions.name[func]];

/** @param {number} stack @param {View} view @returns {number[]} */
function stepsOf(stack, view) {
  const { stacks, locations } = profile;
  const steps = [];
  for (let at = stack; at !== null; at = stacks.caller[at]) {
    const location = stacks.location[at];
    for (let depth = view.withInlined ? locations.count[location] - 1 : 0; depth >= 0; depth--) {
      const marks = (depth > 0 ? INLINED : 0) | (locations.guessed[location] ? GUESSED : 0);
      steps.push(((locations.first[location] + depth) << 2) | marks);
    }
  }
  return view.isInverted ? steps : steps.reverse();
}

class CallNode {
  /** @param {?CallNode} parent @param {number} step  Any of its steps; -1 for the root. */
  constructor(parent, step) {
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.step = step;
    this.name = parent ? nameOf(functionOf(step)) : "all";
    this.weight = 0;
    /** @type {Path[]} */
    this.paths = [];
    /** @type {?CallNode[]} */
    this.madeChildren = null;
  }

  /** @param {View} view @returns {CallNode} */
  static root(view) {
    const root = new CallNode(null, -1);
    const { tallies } = profile;
    for (let i = 0; i < tallies.length; i++) {
      if (view.thread === null || tallies.thread[i] === view.thread)
        root.add({ weight: tallies.weight[i], steps: stepsOf(tallies.stack[i], view) });
    }
    return root;
  }

  /** @param {Path} path */
  add(path) {
    this.paths.push(path);
    this.weight += path.weight;
  }

  /** The heaviest first. @returns {CallNode[]} */
  get children() {
    if (this.madeChildren) return this.madeChildren;
    const byFunction = new Map();
    for (const path of this.paths) {
      const step = path.steps[this.depth];
      if (step === undefined) continue;
      const key = functionOf(step) * 2 + (step & INLINED);
      if (!byFunction.has(key)) byFunction.set(key, new CallNode(this, step));
      byFunction.get(key).add(path);
    }
    this.madeChildren = [...byFunction.values()].sort(
      (a, b) => b.weight - a.weight || a.name.localeCompare(b.name));
    return this.madeChildren;
  }

  /** The weight of the paths that `holds` for. @param {(path: Path) => boolean} holds */
  weightWhere(holds) {
    return this.paths.reduce((sum, path) => sum + (holds(path) ? path.weight : 0), 0);
  }

  /** Where in the function the time goes, the heaviest first. @returns {[string, number][]} */
  get places() {
    const { frames, texts } = profile;
    const weights = new Map();
    for (const path of this.parent ? this.paths : []) {
      const frame = frameOf(path.steps[this.depth - 1]);
      const file = texts[frames.file[frame]];
      const place = frames.line[frame] ? `${file}:${frames.line[frame]}` : file;
      if (file) weights.set(place, (weights.get(place) ?? 0) + path.weight);
    }
    return [...weights].sort((a, b) => b[1] - a[1]);
  }
}
