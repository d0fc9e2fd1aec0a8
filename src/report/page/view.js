// Draws the tree and answers the controls. The profile's text only ever goes into textContent.

const NARROWEST_BOX = 1.5; // pixels
const NARROWEST_NAME = 22;
const HUES = [8, 85, 180]; // of native, generated and interpreted code, as in enum code_kind
const HINT = "Point at a box for its details, and click it to zoom. Escape zooms out.";

const element = (/** @type {string} */ id) => document.getElementById(id);
const graph = element("graph");
/** @type {WeakMap<Element, CallNode>} */
const nodeOfBox = new WeakMap();
/** @type {CallNode} */
let root;
/** @type {CallNode} */
let zoomed;
/** For each function, whether the search finds it. @type {boolean[]} */
let matches = [];

/** @param {number} nanoseconds */
function timeText(nanoseconds) {
  return nanoseconds >= 1e9 ? `${(nanoseconds / 1e9).toFixed(2)} s`
                            : `${(nanoseconds / 1e6).toFixed(1)} ms`;
}

/** @param {number} part @param {number} whole */
function shareText(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** @param {string} text */
function hash(text) {
  let sum = 0;
  for (let i = 0; i < text.length; i++) sum = (sum * 31 + text.charCodeAt(i)) >>> 0;
  return sum;
}

/** @param {HTMLElement} box @param {CallNode} node */
function paint(box, node) {
  const func = node.parent ? functionOf(node.step) : -1;
  const hue = HUES[profile.functions.kind[func]];
  box.className = "box";
  box.classList.toggle("label", hue === undefined);
  box.classList.toggle("inlined", func >= 0 && (node.step & INLINED) !== 0);
  box.classList.toggle("outer", node.depth < zoomed.depth);
  box.classList.toggle("match", matches[func] === true);
  box.style.setProperty("--hue", String((hue ?? 0) + (hash(node.name) % 42)));
}

/** `left` and `width` are shares of the graph's width.
 * @param {CallNode} node @param {number} left @param {number} width @param {number} pixels */
function makeBox(node, left, width, pixels) {
  const box = document.createElement("div");
  paint(box, node);
  box.style.left = `${100 * left}%`;
  box.style.width = `${100 * width}%`;
  box.style.top = `calc(${node.depth} * var(--row))`;
  if (width * pixels >= NARROWEST_NAME) {
    box.textContent = node.name;
    box.tabIndex = 0;
  }
  nodeOfBox.set(box, node);
  return box;
}

function draw() {
  const pixels = graph.clientWidth;
  const boxes = document.createDocumentFragment();
  for (let node = zoomed.parent; node; node = node.parent) boxes.prepend(makeBox(node, 0, 1, pixels));
  const queue = zoomed.weight > 0 ? [{ node: zoomed, left: 0 }] : [];
  for (let { node, left } of queue) {
    boxes.append(makeBox(node, left, node.weight / zoomed.weight, pixels));
    for (const child of node.children) {
      const width = child.weight / zoomed.weight;
      if (width * pixels < NARROWEST_BOX) break;
      queue.push({ node: child, left });
      left += width;
    }
  }
  graph.style.height = `calc(${(queue.at(-1)?.node.depth ?? 0) + 1} * var(--row))`;
  graph.replaceChildren(queue.length > 0 ? boxes : "There are no samples.");
  element("reset").disabled = zoomed === root;
}

/** @param {CallNode} node */
function describe(node) {
  const facts = [`${timeText(node.weight)}, ${shareText(node.weight, root.weight)} of all`];
  if (node.parent) {
    const self = node.weightWhere((path) => path.steps.length === node.depth);
    const guessed = node.weightWhere((path) => (path.steps[node.depth - 1] & GUESSED) !== 0);
    if (!element("inverted").checked) facts.push(`self ${timeText(self)}`);
    facts.push(profile.texts[profile.functions.module[functionOf(node.step)]]);
    if (node.step & INLINED) facts.push("inlined");
    if (guessed) facts.push(`${shareText(guessed, node.weight)} found without an unwind table`);
  }
  const places = node.places.slice(0, 3).map(
    ([place, weight]) => `${place} (${shareText(weight, node.weight)})`);
  return [node.name, facts.filter(Boolean).join(" · "), places.join(" · ")].join("\n");
}

function search() {
  const wanted = element("search").value.trim().toLowerCase();
  matches = wanted ? profile.functions.name.map((_, f) => nameOf(f).toLowerCase().includes(wanted))
                   : [];
  const weight = root.weightWhere((path) => path.steps.some((step) => matches[functionOf(step)]));
  element("matched").textContent = wanted ? `${shareText(weight, root.weight)} matched` : "";
  draw();
}

function rebuild() {
  const thread = element("thread").value;
  root = zoomed = CallNode.root({
    thread: thread === "" ? null : Number(thread),
    isInverted: element("inverted").checked,
    withInlined: element("inlined").checked,
  });
  element("details").textContent = HINT;
  search();
}

/** @param {CallNode | undefined} node */
function zoom(node) {
  if (!node) return;
  zoomed = node;
  draw();
}

function listThreads() {
  const { threads, texts } = profile;
  const busy = [...threads.weight.keys()].filter((i) => threads.weight[i] > 0);
  element("thread").add(new Option(`All threads (${busy.length})`, ""));
  for (const i of busy.sort((a, b) => threads.weight[b] - threads.weight[a])) {
    const label = `${texts[threads.name[i]]} (${threads.tid[i]}), ${timeText(threads.weight[i])}`;
    element("thread").add(new Option(label, String(i)));
  }
}

/** @param {Event} event */
function showDetails(event) {
  const node = nodeOfBox.get(event.target);
  if (node) element("details").textContent = describe(node);
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  if (event.target === element("search")) return;
  if (event.key === "Escape") zoom(root);
  if (event.key === "Enter") zoom(nodeOfBox.get(event.target));
  if (event.key === "/") {
    event.preventDefault();
    element("search").focus();
  }
}

document.title = element("command").textContent = profile.command || "Flame graph";
element("overview").textContent = profile.overview;
listThreads();
for (const id of ["thread", "inverted", "inlined"]) element(id).addEventListener("change", rebuild);
element("search").addEventListener("input", search);
element("reset").addEventListener("click", () => zoom(root));
graph.addEventListener("click", (event) => zoom(nodeOfBox.get(event.target)));
graph.addEventListener("mouseover", showDetails);
graph.addEventListener("focusin", showDetails);
document.addEventListener("keydown", pressKey);
window.addEventListener("resize", draw);
rebuild();
