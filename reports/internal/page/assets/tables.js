
// A table's rows are listed depth first. Sorting keeps each under its parent, and searching keeps the parents of a match.

/** @typedef {{row: HTMLTableRowElement, children: Branch[]}} Branch */

/** @param {HTMLTableElement} table @returns {Branch[]} */
function branchesOf(table) {
  /** @type {Branch[][]} */
  const siblings = [[]];
  for (const row of table.tBodies[0].rows) {
    const depth = Number(row.dataset.depth);
    siblings[depth].push({ row, children: (siblings[depth + 1] = []) });
  }
  return siblings[0];
}

const collator = new Intl.Collator("en", { numeric: true });

/**
 * Sorts by a column: numbers from the largest and names from A, or else the other way.
 * @param {HTMLTableCellElement} heading
 */
function sortBy(heading) {
  const table = /** @type {HTMLTableElement} */ (heading.closest("table"));
  const isText = heading.classList.contains("text");
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : isText;
  all(table, "th").forEach((other) => (other.ariaSort = null));
  heading.ariaSort = ascending ? "ascending" : "descending";

  const text = (/** @type {Branch} */ branch) => branch.row.cells[heading.cellIndex].textContent ?? "";
  const number = (/** @type {Branch} */ branch) => parseFloat(text(branch).replace(/[,~]/g, ""));
  /** @param {Branch} a @param {Branch} b */
  function compare(a, b) {
    const order = isText ? collator.compare(text(a), text(b)) : number(a) - number(b);
    // Unknown numbers go last either way.
    return isNaN(order) ? Number(isNaN(number(a))) - Number(isNaN(number(b))) : ascending ? order : -order;
  }
  /** @param {Branch[]} branches */
  function place(branches) {
    for (const branch of branches.sort(compare)) {
      table.tBodies[0].append(branch.row);
      place(branch.children);
    }
  }
  place(branchesOf(table));
}

/**
 * Hides the rows that neither match, nor lie above or below one that does. Returns how many match.
 * @param {Branch[]} branches
 * @param {string} query in lower case
 * @returns {number}
 */
function filterRows(branches, query, belowMatch = false) {
  let count = 0;
  for (const { row, children } of branches) {
    const matches = all(row, ".text").some((cell) => cell.textContent?.toLowerCase().includes(query));
    const below = filterRows(children, query, belowMatch || matches);
    row.hidden = !belowMatch && !matches && below === 0;
    count += below + Number(matches);
  }
  return count;
}

/**
 * Marks the rows of a function and of its loops, and brings the first into sight.
 * @param {HTMLElement} section
 * @param {string} name
 */
function markRows(section, name) {
  all(document, ".marked").forEach((row) => row.classList.remove("marked"));
  const rows = all(section, "tbody tr").filter((row) => {
    const label = row.querySelector(".name")?.textContent ?? "";
    return label === name || label.startsWith(name + ".");
  });
  rows.forEach((row) => row.classList.add("marked"));
  const frame = section.querySelector(".scroll");
  frame?.scrollTo(0, (rows[0]?.offsetTop ?? 0) - frame.clientHeight / 2);
}
