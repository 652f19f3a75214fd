
// A trace has too many calls for a node each, so it is painted on a canvas, anew for each range, width and theme.

/**
 * @typedef {{lanes: string[], names: {name: string, tone: string}[], tones: {name: string, tone: string}[],
 *   spans: number[][], arrows: number[][]}} Trace trace.go says what the numbers are
 */

/** @param {number} ns @param {number} [finest] the step that it must show */
function timeInWords(ns, finest = ns / 100) {
  const [unit, size] = ns >= 1e9 ? ["s", 1e9] : ns >= 1e6 ? ["ms", 1e6] : ["µs", 1e3];
  return `${fixed(ns / size, Math.max(0, Math.ceil(Math.log10(size / Math.max(finest, 1)))))} ${unit}`;
}

/** @param {HTMLElement} picture @param {Trace} trace */
function drawTimeline(picture, trace) {
  const { lanes, names, spans, arrows } = trace;
  const laneHeight = Math.max(14, Math.min(56, Math.floor(560 / lanes.length))), barHeight = Math.min(laneHeight - 4, 24);
  const first = spans.reduce((least, span) => Math.min(least, span[1]), Infinity);
  const last = spans.reduce((most, span) => Math.max(most, span[1] + span[2]), first + 1);
  let from = first, to = last, picked = /** @type {number[] | undefined} */ (undefined);

  const canvas = make("canvas", ""), pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  Object.assign(canvas, { tabIndex: 0, role: "img", ariaLabel: "A timeline. The arrow keys move along it, and zoom." });
  const tones = [...trace.tones, ...(arrows.length ? [{ tone: "sync", name: "Waiting for a late sender" }] : [])];
  const keys = tones.map(({ tone, name }) => make("span", `key ${tone}`, name));
  const [zoomIn, zoomOut, reset] = ["Zoom in", "Zoom out", "Whole"].map((label) => make("button", "", label));
  const bottom = make("div", "bottom ends"), readout = makeReadout("Point at a call or an arrow. Scroll to zoom, and drag to move.");
  const plot = make("div", "plot", axis("side", lanes, lanes.length), canvas, bottom);
  plot.style.setProperty("--height", `${laneHeight * lanes.length}px`);
  picture.append(make("div", "legend", ...keys, zoomIn, zoomOut, reset), plot, readout);

  /** @param {number} time */
  const xOf = (time) => ((time - from) / (to - from)) * canvas.clientWidth;
  /** @param {number} lane */
  const yOf = (lane) => (lane + 0.5) * laneHeight;

  /** Returns the left end and the width of what is in sight. @param {number} lane @param {number} start @param {number} end */
  function bar(lane, start, end) {
    const left = Math.max(xOf(start), -1), width = Math.min(xOf(end), canvas.clientWidth + 1) - left;
    if (width >= 0) pen.fillRect(left, yOf(lane) - barHeight / 2, Math.max(width, 0.25), barHeight);
    return [left, width];
  }

  /** @param {number[]} message @param {boolean} hasHead */
  function arrow([sender, sent, receiver, arrived], hasHead) {
    const [x0, y0, x1, y1] = [xOf(sent), yOf(sender), xOf(arrived), yOf(receiver)], angle = Math.atan2(y1 - y0, x1 - x0);
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
    for (const side of hasHead ? [-0.4, 0.4] : []) {
      pen.moveTo(x1, y1);
      pen.lineTo(x1 - 8 * Math.cos(angle + side), y1 - 8 * Math.sin(angle + side));
    }
    pen.stroke();
  }

  function paint() {
    if (!canvas.clientWidth) return;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const colours = new Map(keys.map((key, i) => [tones[i].tone, getComputedStyle(key, "::before").backgroundColor]));
    const { color, backgroundColor } = getComputedStyle(canvas);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    /** @type {[string, number, number, number][]} a name, its lane, and its two ends; a callee takes its place */
    let labels = [];
    for (const [lane, start, length, name] of spans) {
      pen.fillStyle = colours.get(names[name].tone) ?? color;
      const [left, width] = bar(lane, start, start + length);
      if (width < 3) continue;
      pen.fillStyle = backgroundColor;
      pen.fillRect(left - 0.25, yOf(lane) - barHeight / 2, 0.5, barHeight);
      labels = labels.filter(([, other, , right]) => other !== lane || right <= left);
      const needed = width > 30 ? pen.measureText(names[name].name).width + 8 : Infinity;
      if (needed < width) labels.push([names[name].name, lane, left, left + needed]);
    }
    const inSight = arrows.filter(([, sent, , arrived, posted]) => arrived >= from && Math.min(sent, posted) <= to);
    pen.fillStyle = colours.get("sync") ?? color;
    for (const [, sent, receiver, , posted] of inSight) if (sent > posted) bar(receiver, posted, sent);
    pen.fillStyle = "#fff";
    for (const [name, lane, left] of labels) pen.fillText(name, left + 4, yOf(lane));
    pen.strokeStyle = color;
    pen.globalAlpha = Math.max(0.15, Math.min(0.9, 300 / inSight.length));
    for (const message of inSight) arrow(message, inSight.length < 500);
    [pen.globalAlpha, pen.lineWidth] = [1, 2.5];
    if (picked) arrow(picked, true);
    canvas.dataset.arrows = String(inSight.length);
    bottom.replaceChildren(...[from, (from + to) / 2, to].map((time) => make("span", "", timeInWords(time, (to - from) / 100))));
  }

  /** Keeps a share of the width in its place. @param {number} factor @param {number} [shift] a share too @param {number} [at] */
  function move(factor, shift = 0, at = 0.5) {
    const length = Math.min(Math.max((to - from) * factor, 100), last - first);
    from = Math.max(first, Math.min(from + (to - from) * (at + shift) - length * at, last - length));
    to = from + length;
    paint();
  }

  /** @param {number} x @param {number} y */
  function read(x, y) {
    const lane = Math.min(Math.floor(y / laneHeight), lanes.length - 1), before = picked;
    picked = arrows.find(([sender, sent, receiver, arrived]) => {
      const [dx, dy, px, py] = [xOf(arrived) - xOf(sent), yOf(receiver) - yOf(sender), x - xOf(sent), y - yOf(sender)];
      const along = Math.max(0, Math.min(1, (px * dx + py * dy) / (dx * dx + dy * dy || 1)));
      return Math.hypot(px - along * dx, py - along * dy) < 3;
    });
    if (picked !== before) paint();
    if (picked) {
      const [sender, sent, receiver, arrived, posted, bytes, tag] = picked;
      readout.replaceChildren(`${lanes[sender]} to ${lanes[receiver]}: ${fixed(bytes, 0)} bytes with tag ${tag}, received after ` +
        timeInWords(arrived - sent) + (sent > posted ? `; sent ${timeInWords(sent - posted)} late` : ""));
      return;
    }
    const path = spans.filter(([other, start, length]) => other === lane && xOf(start) <= x + 0.5 && xOf(start + length) >= x - 0.5);
    const innermost = path.at(-1);
    if (!innermost) return readout.replaceChildren(`${lanes[lane]}: in no call that the page holds`);
    const [, start, length] = innermost, around = path.filter((span) => span[1] + span[2] >= start + length);
    readout.replaceChildren(`${lanes[lane]}: `, make("span", "name", around.slice(-4).map((span) => names[span[3]].name).join(" › ")), " ",
      make("b", "", timeInWords(length)), ` from ${timeInWords(start, length / 10)}`);
  }

  canvas.onpointermove = ({ buttons, movementX, offsetX, offsetY }) =>
    (buttons ? move(1, -movementX / canvas.clientWidth) : read(offsetX, Math.max(offsetY, 0)));
  canvas.onpointerdown = ({ offsetX, offsetY }) => read(offsetX, Math.max(offsetY, 0));
  canvas.onwheel = (event) => {
    event.preventDefault();
    move(Math.exp(event.deltaY / 300), event.deltaX / canvas.clientWidth, event.offsetX / canvas.clientWidth);
  };
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [1, -0.2], ArrowRight: [1, 0.2], ArrowUp: [0.5, 0], ArrowDown: [2, 0] }[event.key];
    if (!step) return;
    event.preventDefault();
    move(step[0], step[1]);
  };
  [zoomIn.onclick, zoomOut.onclick, reset.onclick] = [0.25, 4, Infinity].map((factor) => () => move(factor));
  new ResizeObserver(paint).observe(canvas);
  new MutationObserver(paint).observe(document.documentElement, { attributeFilter: ["class"] });
  paint();
}
