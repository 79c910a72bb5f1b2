// A pair as a table, with a row for each source word. Its labels stay in view as it scrolls.
import { letter, sideOf } from "./data.js";
import { direction } from "./direction.js";
import { make } from "./dom.js";
import { remark } from "./lines.js";
import { hasTags, splitAtTags, withCore, withTags } from "./words.js";

const MOST_CELLS = 20000, PRINTED_COLUMNS = 30;
const SYMBOLS = { link: "●", sure: "●", possible: "◐", right: "●", wrong: "✕", missed: "○" };

export const cellAt = (table, i, j) => table.tBodies[0].rows[i]?.cells[j + 1];

function makeHeadings(pair, side) {
  const parts = splitAtTags(sideOf(pair, side));
  return sideOf(pair, side).map((word, n) => {
    const label = hasTags(parts[n])
      ? make("bdi", { title: word, dir: direction(pair, side) }, make("span", { class: "core" }, ...withTags(parts[n])))
      : make("bdi", { title: word }, ...withCore(word));
    return make("th", { scope: side === "i" ? "row" : "col", [`data-${side}`]: n }, label);
  });
}

export function makeMatrix(pair, makeCell = () => make("td")) {
  if (pair.source.length * pair.target.length > MOST_CELLS) return make("p", { class: "matrix" }, "This pair is too long for a matrix.");
  const head = make("tr", {}, make("th"), ...makeHeadings(pair, "j"));
  const rows = makeHeadings(pair, "i").map((heading, i) => make("tr", {}, heading, ...pair.target.map((_, j) => makeCell(i, j))));
  const style = `--print-zoom: ${Math.min(1, PRINTED_COLUMNS / (pair.target.length || 1))}`;
  return make("div", { class: "matrix" }, make("table", { style }, make("thead", {}, head), make("tbody", {}, ...rows)));
}

/** Draw a picture's marks in its matrix, and shade the cells of the links in `shaded`. */
export function paintMatrix({ pair, marks, table, shaded, hasConfidences }) {
  if (!table) return;
  for (const cell of table.querySelectorAll("td[title]")) {
    cell.removeAttribute("title");
    cell.className = cell.textContent = "";
  }
  for (const mark of marks) {
    const { i, j, kind, only, isShared, confidence } = mark, cell = cellAt(table, i, j);
    const rating = hasConfidences && confidence !== undefined ? `, confidence ${confidence.toFixed(2)}` : "";
    cell.title = `${pair.source[i]} – ${pair.target[j]}${remark(mark)}${rating}`;
    cell.className = isShared ? `${kind} shared` : kind;
    cell.append(...(only?.map((n) => make("b", { class: `system-${n % 6}` }, letter(n))) ?? [SYMBOLS[kind]]));
  }
  for (const [i, j] of shaded) cellAt(table, i, j).classList.add("shaded");
}
