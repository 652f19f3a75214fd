
// A chart is a grid of cells in an SVG that stretches to fit, so neither a new width nor a new theme redraws it.

/**
 * @typedef {{name: string, tone: string, unit: string, values: number[][]}} Layer
 * @typedef {{kind: "heat" | "stack", rows: string[], columns: string[], ticks?: string[], across: string,
 *   square?: boolean, layers: Layer[]}} Chart
 */

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, String(value)));
  return element;
}

/** @param {number} value @param {string} unit */
function amount(value, unit) {
  return unit === "%" ? `${fixed(value, 0)}%` : `${fixed(value, { s: 6, samples: 1 }[unit] ?? 0)} ${unit}`;
}

/**
 * Labels each cell along an edge if there is room, or else its ends.
 * @param {string} edge
 * @param {string[]} names
 * @param {number} room
 */
function axis(edge, names, room) {
  const shown = names.length <= room ? names : [names[0], names[names.length >> 1], names[names.length - 1]];
  return make("div", shown === names ? edge : `${edge} ends`, ...shown.map((name) => make("span", "", name)));
}

/**
 * Draws the layers on top of one another.
 * @param {Chart} chart
 * @param {SVGElement} cells
 * @returns {number} the top of the scale
 */
function drawStack(chart, cells) {
  const totals = chart.columns.map((_, x) => chart.layers.reduce((sum, layer) => sum + layer.values[0][x], 0));
  // Sampling makes a busy core read a little over 100% at times.
  const most = Math.max(...totals);
  const top = most <= 125 ? 100 : Math.ceil(most / 50) * 50;
  totals.forEach((total, x) => {
    let y = 1;
    for (const layer of chart.layers) {
      const height = layer.values[0][x] / Math.max(top, total);
      cells.append(shape("rect", { x, y: (y -= height), width: 1, height, class: layer.tone }));
    }
  });
  return top;
}

/**
 * Shades each cell by its value.
 * @param {Layer} layer
 * @param {SVGElement} cells
 * @param {HTMLElement} scale
 */
function drawHeat(layer, cells, scale) {
  const most = layer.unit === "%" ? 100 : Math.max(...layer.values.flat());
  cells.replaceChildren();
  layer.values.forEach((row, y) => row.forEach((value, x) => {
    const opacity = Math.max(value / most, 0.08); // whatever is not nothing stays visible
    if (value > 0) cells.append(shape("rect", { x, y, width: 1, height: 1, class: layer.tone, "fill-opacity": opacity }));
  }));
  scale.replaceChildren("0", make("i", layer.tone), amount(most, layer.unit));
}

/**
 * Lets the pointer and the arrow keys pick a cell.
 * @param {Chart} chart
 * @param {SVGElement} svg
 * @param {(x: number, y: number) => void} show
 */
function followCursor(chart, svg, show) {
  const cursor = shape("rect", { class: "cursor", width: 0, height: 1 });
  svg.append(cursor);
  let x = 0, y = 0;
  /** @param {number} toX @param {number} toY */
  function move(toX, toY) {
    x = Math.max(0, Math.min(Math.floor(toX), chart.columns.length - 1));
    y = Math.max(0, Math.min(Math.floor(toY), chart.rows.length - 1));
    Object.entries({ x, y, width: 1 }).forEach(([name, value]) => cursor.setAttribute(name, String(value)));
    show(x, y);
  }
  svg.onpointermove = svg.onpointerdown = ({ clientX, clientY }) => {
    const box = svg.getBoundingClientRect();
    move(((clientX - box.x) / box.width) * chart.columns.length, ((clientY - box.y) / box.height) * chart.rows.length);
  };
  svg.onfocus = () => move(x, y);
  svg.onkeydown = (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    move(x + step[0], y + step[1]);
  };
}

/** @param {HTMLElement} picture @param {Chart} chart */
function drawChart(picture, chart) {
  const { rows, columns, layers } = chart;
  const svg = shape("svg", { viewBox: `0 0 ${columns.length} ${rows.length}`, preserveAspectRatio: "none", tabindex: 0,
    role: "img", "aria-label": "A chart. The arrow keys read its values." });
  const cells = svg.appendChild(shape("g", {}));
  const legend = make("div", "legend"), scale = make("div", "scale");
  const readout = makeReadout("Point at the picture, or use the arrow keys, to read it.");
  let side = axis("side", rows, 16), read = layers;

  if (chart.kind === "stack") {
    const top = drawStack(chart, cells);
    side = axis("side ends", [`${top}%`, `${top / 2}%`, "0"], 3);
    legend.append(...layers.map((layer) => make("span", `key ${layer.tone}`, layer.name)));
  } else {
    const buttons = layers.map((layer) => make("button", `key ${layer.tone}`, layer.name));
    buttons.forEach((button, i) => (button.onclick = () => {
      buttons.forEach((other) => (other.ariaPressed = String(other === button)));
      drawHeat(layers[i], cells, scale);
      read = [layers[i]];
    }));
    buttons[0].click();
    if (layers.length > 1) legend.append(...buttons);
  }
  followCursor(chart, svg, (x, y) => readout.replaceChildren(rows[y] + chart.across + columns[x],
    ...read.flatMap((layer) => [" ", make("span", `key ${layer.tone}`,
      read.length > 1 ? `${layer.name} ` : "", make("b", "", amount(layer.values[y][x], layer.unit)))])));

  const bottom = chart.ticks ? axis("bottom ends", chart.ticks, 2) : axis("bottom", columns, 8);
  const plot = make("div", chart.square ? "plot square" : "plot", side, svg, bottom);
  if (chart.square) plot.style.setProperty("--side", `${Math.min(8 + 4 * rows.length, 38)}rem`);
  else plot.style.setProperty("--height", `${chart.kind === "stack" ? 14 : Math.min(1.5 * rows.length, 24)}rem`);
  picture.append(legend, plot, scale, readout);
}
