
// The address's fragment says what is shown, so links, the Back button and bookmarks all work.

const views = all(document, ".view"), tabs = all(document, "nav a");
let shown = views[0];
/** @type {Map<HTMLElement, (query: string) => string>} by view */
const flameSearches = new Map();

/** Pictures are drawn when they are first seen. @param {HTMLElement} view */
function drawPictures(view) {
  for (const picture of all(view, ".drawn")) {
    const data = takeData(picture);
    if (data && picture.matches(".flame")) flameSearches.set(view, drawFlame(picture, data));
    else if (data && picture.matches(".roofs")) drawRoofline(picture, data);
    else if (data && picture.matches(".timeline")) drawTimeline(picture, data);
    else if (data) drawChart(picture, data);
  }
}

/** @param {HTMLElement} view @param {string} text */
function search(view, text) {
  const input = view.querySelector("input"), output = view.querySelector("output");
  if (!input || !output) return;
  if (input.value !== text) input.value = text;
  const query = text.trim().toLowerCase();
  const rows = [...view.querySelectorAll("table")].reduce((sum, table) => sum + filterRows(branchesOf(table), query), 0);
  const result = flameSearches.get(view)?.(query) ?? `${fixed(rows, 0)} ${rows === 1 ? "row" : "rows"}`;
  output.value = (query && result) ?? "";
}

/**
 * Shows the view that holds an element, and the element.
 * @param {string} id
 * @param {string} [name] a function to mark there
 */
function show(id, name) {
  const target = document.getElementById(id) ?? views[0];
  shown = target.closest(".view") ?? views[0];
  views.forEach((view, i) => {
    view.hidden = view !== shown;
    tabs[i].ariaCurrent = view === shown ? "page" : null;
  });
  drawPictures(shown);
  if (target === shown) return scrollTo(0, 0);
  search(shown, "");
  all(shown, "details").forEach((fold) => fold.contains(target) && fold.setAttribute("open", ""));
  target.scrollIntoView({ block: target.matches("section") ? "start" : "center" });
  target.focus({ preventScroll: true });
  if (name) markRows(target, name);
}

function toggleTheme() {
  document.documentElement.classList.toggle("dark");
}

/** @param {number} step */
function changeView(step) {
  location.hash = views[(views.indexOf(shown) + step + views.length) % views.length].id;
}

/** @type {Record<string, () => void>} */
const keys = {
  "[": () => changeView(-1),
  "]": () => changeView(1),
  "/": () => shown.querySelector("input")?.focus(),
  t: toggleTheme,
};

addEventListener("keydown", (event) => {
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey); // AltGr, which some keyboards need for [, is both
  if (isShortcut || event.target instanceof HTMLInputElement || !Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
});
addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  const heading = target.closest("th"), link = target.closest("a");
  if (heading) sortBy(heading);
  if (link) show(link.hash.slice(1), link.dataset.function);
  if (target.closest("#theme")) toggleTheme();
});
addEventListener("input", ({ target }) => target instanceof HTMLInputElement && search(shown, target.value));
addEventListener("hashchange", () => show(location.hash.slice(1)));
addEventListener("beforeprint", () => views.forEach(drawPictures));

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => document.documentElement.classList.toggle("dark", prefersDark.matches);
document.documentElement.classList.toggle("dark", prefersDark.matches);
show(location.hash.slice(1));
