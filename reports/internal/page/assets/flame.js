
// The flame graph has a button for each frame that is wide enough to see, and redraws on each zoom.

/**
 * @typedef {{name: string, depth: number, samples: number, tone: string, remark?: string,
 *   start: number, parent?: Frame, children: Frame[]}} Frame
 */

const frameHeight = 23;
const narrowest = 0.001;

/**
 * Where room is short, a name does without its module or class.
 * @param {string} name
 * @param {number} pixels
 */
function fitted(name, pixels) {
  const letters = pixels / 7.5 - 1;
  return letters < 3 ? "" : name.length <= letters ? name : name.replace(/^.*::/, "");
}

/** Gives each frame its caller, its callees and its left edge. @param {Frame[]} frames depth first */
function linkFrames(frames) {
  /** @type {Frame[]} */
  const path = [];
  for (const frame of frames) {
    const parent = path[frame.depth - 1], before = parent?.children.at(-1);
    Object.assign(frame, { parent, children: [], start: before ? before.start + before.samples : parent?.start ?? 0 });
    parent?.children.push(frame);
    path[frame.depth] = frame;
  }
}

/**
 * @param {HTMLElement} picture
 * @param {Frame[]} frames
 * @returns {(query: string) => string} a search, which says what it found
 */
function drawFlame(picture, frames) {
  linkFrames(frames);
  const unit = picture.dataset.unit;
  const root = frames[0], graph = make("div", "frames"), readout = makeReadout("Point at a frame to read it.");
  /** @type {Map<Frame, HTMLButtonElement>} */
  const buttons = new Map();
  let zoomed = root, query = "", pixels = 0;
  const percent = (/** @type {number} */ samples) => `${fixed((100 * samples) / root.samples, 1)}%`;
  const matches = (/** @type {Frame} */ frame) => query !== "" && frame.name.toLowerCase().includes(query);

  /** @param {Frame} frame @param {number} left @param {number} width */
  function add(frame, left, width) {
    const button = make("button", frame.tone, fitted(frame.name, width * pixels));
    button.classList.toggle("inlined", frame.remark === "inlined");
    button.classList.toggle("caller", frame.depth < zoomed.depth);
    button.classList.toggle("found", matches(frame));
    Object.assign(button.style, { left: `${100 * left}%`, width: `${100 * width}%`, top: `${frame.depth * frameHeight}px` });
    button.ariaLabel = frame.name;
    button.tabIndex = frame === zoomed ? 0 : -1;
    button.onclick = () => zoom(frame);
    button.onkeydown = (event) => navigate(frame, event);
    button.onfocus = button.onpointerenter = () => readout.replaceChildren(make("b", "", percent(frame.samples)), " ",
      make("span", "name", frame.name), " ", make("small", "", `${fixed(frame.samples, 1)} ${unit}`,
        frame.remark ? `, ${frame.remark}` : ""));
    buttons.set(frame, graph.appendChild(button));
  }

  /** @param {Frame} frame */
  function addCallers({ parent }) {
    if (!parent) return;
    addCallers(parent);
    add(parent, 0, 1);
  }

  /** @param {Frame} frame @returns {number} the depth that it reached */
  function addBelow(frame) {
    add(frame, (frame.start - zoomed.start) / zoomed.samples, frame.samples / zoomed.samples);
    const wide = frame.children.filter((child) => child.samples >= narrowest * zoomed.samples);
    return Math.max(frame.depth, ...wide.map(addBelow));
  }

  function draw() {
    pixels = picture.clientWidth || innerWidth;
    buttons.clear();
    graph.replaceChildren();
    graph.classList.toggle("searched", query !== "");
    addCallers(zoomed);
    graph.style.height = `${(addBelow(zoomed) + 1) * frameHeight}px`;
  }

  /** @param {Frame} frame */
  function zoom(frame) {
    zoomed = frame;
    draw();
    buttons.get(frame)?.focus();
  }

  /** @param {Frame} frame @param {KeyboardEvent} event */
  function navigate(frame, event) {
    if (event.key === "Escape") return zoom(root);
    const row = [...buttons.keys()].filter((other) => other.depth === frame.depth), at = row.indexOf(frame);
    const next = { ArrowUp: frame.parent, ArrowDown: frame.children.find((child) => buttons.has(child)),
      ArrowLeft: row[at - 1], ArrowRight: row[at + 1] }[event.key];
    if (event.key.startsWith("Arrow")) event.preventDefault();
    if (next) buttons.get(next)?.focus();
  }

  /** Counts the samples below a match once. @param {Frame} frame @returns {number} */
  function found(frame) {
    return matches(frame) ? frame.samples : frame.children.reduce((sum, child) => sum + found(child), 0);
  }

  picture.append(readout, graph);
  draw();
  return (text) => {
    query = text;
    draw();
    return `${percent(found(root))} of the ${unit}`;
  };
}
