// A pair as a table, with a row for each source word. Its labels stay in view as it scrolls.
import { letter } from "./data.js";
import { make } from "./dom.js";
import { remark } from "./lines.js";

const MOST_CELLS = 20000, PRINTED_COLUMNS = 30;
const SYMBOLS = { link: "●", sure: "●", possible: "◐", right: "●", wrong: "✕", missed: "○" };

export const cellAt = (table, i, j) => table.tBodies[0].rows[i]?.cells[j + 1];

export function makeMatrix(pair, makeCell = () => make("td")) {
  if (pair.source.length * pair.target.length > MOST_CELLS) return make("p", { class: "matrix" }, "This pair is too long for a matrix.");
  const heading = (word, side, n) => make("th", { scope: side === "i" ? "row" : "col", [`data-${side}`]: n }, make("bdi", { title: word }, word));
  const head = make("tr", {}, make("th"), ...pair.target.map((word, j) => heading(word, "j", j)));
  const rows = pair.source.map((word, i) => make("tr", {}, heading(word, "i", i), ...pair.target.map((_, j) => makeCell(i, j))));
  const style = `--print-zoom: ${Math.min(1, PRINTED_COLUMNS / (pair.target.length || 1))}`;
  return make("div", { class: "matrix" }, make("table", { style }, make("thead", {}, head), make("tbody", {}, ...rows)));
}

/** `shaded` are the links to shade, and `isRated` says whether the marks' confidences mean anything. */
export function paintMatrix({ pair, marks, table, shaded, isRated }) {
  if (!table) return;
  for (const cell of table.querySelectorAll("td[title]")) {
    cell.removeAttribute("title");
    cell.className = cell.textContent = "";
  }
  for (const mark of marks) {
    const { i, j, kind, only, isShared, confidence } = mark, cell = cellAt(table, i, j);
    const rating = isRated && confidence !== undefined ? `, confidence ${confidence.toFixed(2)}` : "";
    cell.title = `${pair.source[i]} – ${pair.target[j]}${remark(mark)}${rating}`;
    cell.className = isShared ? `${kind} shared` : kind;
    cell.append(...(only?.map((n) => make("b", { class: `system-${n % 6}` }, letter(n))) ?? [SYMBOLS[kind]]));
  }
  for (const [i, j] of shaded) cellAt(table, i, j).classList.add("shaded");
}
