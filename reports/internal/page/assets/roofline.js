
// The roofline is drawn in pixels, so that its labels keep their size, and drawn anew when its width changes.

/**
 * @typedef {{name: string, rate: number}} Roof
 * @typedef {{name: string, target: string, limit: string, tone: string, why: string, percent: number, intensity: number,
 *   gflops: number, rough: boolean}} Dot
 * @typedef {{slopes: Roof[], peaks: Roof[], dots: Dot[]}} Roofline
 * @typedef {{low: number, high: number, at: (value: number) => number}} Scale
 */

/** @param {number} value */
function threeDigits(value) {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

/**
 * Spreads some values, with a little room around them, between two positions.
 * @param {number[]} values @param {number} from @param {number} to
 * @returns {Scale}
 */
function logScale(values, from, to) {
  const low = Math.min(...values) / 2, high = Math.max(...values) * 2;
  return { low, high, at: (value) => from + ((to - from) * Math.log(value / low)) / Math.log(high / low) };
}

/** @param {Scale} scale */
function powersOfTen({ low, high }) {
  const powers = [];
  for (let power = Math.ceil(Math.log10(low)); 10 ** power <= high; power++) powers.push(10 ** power);
  return powers;
}

/** @param {string} words @param {Record<string, string | number>} attributes */
function caption(words, attributes) {
  const text = shape("text", attributes);
  text.append(words);
  return text;
}

/** @param {SVGElement} svg @param {Scale} x @param {Scale} y */
function drawAxes(svg, x, y) {
  const [left, right, bottom, top] = [x.at(x.low), x.at(x.high), y.at(y.low), y.at(y.high)];
  svg.append(shape("rect", { class: "ground", x: left, y: top, width: right - left, height: bottom - top }));
  for (const power of powersOfTen(x)) {
    svg.append(shape("line", { class: "grid", x1: x.at(power), x2: x.at(power), y1: top, y2: bottom }),
      caption(threeDigits(power), { x: x.at(power), y: bottom + 15, "text-anchor": "middle" }));
  }
  for (const power of powersOfTen(y)) {
    svg.append(shape("line", { class: "grid", x1: left, x2: right, y1: y.at(power), y2: y.at(power) }),
      caption(threeDigits(power), { x: left - 5, y: y.at(power) + 4, "text-anchor": "end" }));
  }
  svg.append(caption("Flops a byte", { x: (left + right) / 2, y: bottom + 32, "text-anchor": "middle" }),
    caption("GFLOP/s of one thread", { x: 0, y: top - 8 }));
}

/** @param {SVGElement} svg @param {Roofline} roofline @param {Scale} x @param {Scale} y */
function drawRoofs(svg, { slopes, peaks }, x, y) {
  const highest = Math.max(y.low, ...peaks.map((roof) => roof.rate)), steepest = Math.max(...slopes.map((roof) => roof.rate));
  /** @param {number} from @param {number} to @param {(intensity: number) => number} rate */
  const line = (from, to, rate) =>
    shape("line", { class: "roof", x1: x.at(from), y1: y.at(rate(from)), x2: x.at(to), y2: y.at(rate(to)) });
  // Roofs that lie close together set their labels side by side.
  let before = -Infinity, shift = 0;
  /** @type {Element[]} */
  const labels = [];
  /** @param {Element} label @param {number} position across its roof */
  function makeRoom(label, position) {
    shift = Math.abs(position - before) < 13 ? shift : 0;
    label.setAttribute("dx", String(label.hasAttribute("text-anchor") ? -shift - 5 : shift + 10));
    before = position;
    shift += 6.2 * (label.textContent ?? "").length + 10;
    labels.push(label);
  }
  for (const { name, rate } of slopes) {
    const from = Math.max(x.low, y.low / rate), to = Math.min(highest / rate, x.high);
    const [startX, startY] = [x.at(from), y.at(from * rate)];
    const angle = Math.atan2(y.at(10) - y.at(1), x.at(10) - x.at(1));
    const label = caption(`${name} ${threeDigits(rate)} GB/s`,
      { dy: -4, transform: `translate(${startX} ${startY}) rotate(${(angle * 180) / Math.PI})` });
    svg.append(line(from, to, (intensity) => intensity * rate));
    makeRoom(label, y.at(rate) * Math.cos(angle));
  }
  before = -Infinity;
  for (const { name, rate } of peaks) {
    const label = caption(`${name} ${threeDigits(rate)}`, { x: x.at(x.high), y: y.at(rate) - 4, "text-anchor": "end" });
    svg.append(line(Math.min(Math.max(x.low, rate / steepest), x.high), x.high, () => rate));
    makeRoom(label, y.at(rate));
  }
  svg.append(...labels);
}

/** @param {Dot} dot */
function describeDot({ name, limit, tone, why, percent, intensity, gflops, rough }) {
  const perByte = intensity ? `${threeDigits(intensity)} flops a byte` : "no bytes moved";
  return [make("span", "name", name), " ", make("span", `key ${tone}`, make("b", "", limit)),
    ` ${fixed(percent, 1)}% of the time, ${rough ? "~" : ""}${threeDigits(gflops)} GFLOP/s, ${perByte}. `, make("small", "", why)];
}

/**
 * Makes a link of each loop. Only one is a stop for Tab, and the arrows go from it to the next.
 * @param {Dot[]} dots @param {Scale} x @param {Scale} y @param {HTMLElement} readout
 */
function makeDots(dots, x, y, readout) {
  const links = dots.map((dot, i) => {
    const link = make("a", `dot ${dot.tone}`);
    link.href = `#${dot.target}`;
    link.dataset.function = dot.name;
    link.tabIndex = i ? -1 : 0;
    link.ariaLabel = `${dot.name}, ${dot.limit}`;
    link.style.left = `${x.at(dot.intensity || x.high / 1.3)}px`;
    link.style.top = `${y.at(dot.gflops)}px`;
    link.style.width = link.style.height = `${Math.max(5.5 * Math.sqrt(dot.percent), 10)}px`;
    link.onpointerenter = link.onfocus = () => readout.replaceChildren(...describeDot(dot));
    link.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const next = links[(i + step + links.length) % links.length];
      link.tabIndex = -1;
      next.tabIndex = 0;
      next.focus();
    };
    return link;
  });
  return links;
}

/** @param {HTMLElement} picture @param {Roofline} roofline */
function drawRoofline(picture, roofline) {
  const { slopes, peaks, dots } = roofline;
  const frame = make("div", "frame");
  const readout = makeReadout("Point at a dot, or Tab to it and use the arrow keys, to read it. Enter opens its source.");
  picture.append(frame, readout);
  const rates = peaks.map((roof) => roof.rate), highest = Math.max(1, ...rates);
  const intensities = [1 / 16, ...slopes.map((roof) => highest / roof.rate), ...dots.map((dot) => dot.intensity).filter(Boolean)];
  const heights = [highest, ...rates, ...slopes.map((roof) => roof.rate / 16), ...dots.map((dot) => dot.gflops)];
  let drawn = 0;
  function draw() {
    const width = frame.clientWidth || drawn || 640, height = Math.min(Math.max(0.55 * width, 340), 440);
    if (width === drawn) return;
    drawn = width;
    const svg = shape("svg", { width, height, role: "img", "aria-label": "The roofs. The loops follow as links." });
    const x = logScale(intensities, 40, width - 1), y = logScale(heights, height - 38, 22);
    drawAxes(svg, x, y);
    drawRoofs(svg, roofline, x, y);
    frame.replaceChildren(svg, ...makeDots(dots, x, y, readout));
  }
  draw();
  addEventListener("resize", draw);
  addEventListener("hashchange", () => requestAnimationFrame(draw));
}
