// A pair as words with lines between them: in two rows if they fit, and otherwise in two columns.
import { names, otherSide, sideOf } from "./data.js";
import { direction } from "./direction.js";
import { make } from "./dom.js";

// Rows that run in opposite directions cross all their lines, which only a few words can bear.
const MOST_WORDS_IN_OPPOSITE_ROWS = 6;
const SYSTEM_SPACING = 3;

export function makeLines(pair) {
  const rows = ["i", "j"].map((side) => make("div", { class: "words", role: "group", dir: direction(pair, side) },
    ...sideOf(pair, side).map((word, n) =>
      make("span", { class: "word", role: "button", [`data-${side}`]: n, tabindex: side === "i" && n === 0 ? 0 : -1 }, word))));
  return make("div", { class: "lines" }, ...rows, make("svg", { "aria-hidden": true }));
}

export const wordsOf = (picture, side) => picture.querySelectorAll(".words")[side === "i" ? 0 : 1].children;
export const inColumns = (picture) => picture.classList.contains("columns");

/** `room` is in pixels; by default, the width of each picture. */
export function layOut(pictures, room) {
  for (const picture of pictures) picture.classList.remove("columns");
  // All are measured before any is changed, so that the page is laid out few times.
  const needColumns = pictures.map((picture) => {
    const [source, target] = picture.querySelectorAll(".words");
    const isLong = Math.max(source.children.length, target.children.length) > MOST_WORDS_IN_OPPOSITE_ROWS;
    return (isLong && source.dir !== target.dir) || source.parentNode.offsetWidth > (room ?? picture.clientWidth);
  });
  pictures.forEach((picture, n) => picture.classList.toggle("columns", needColumns[n]));
  for (const picture of pictures) picture.ends = lineEnds(picture);
}

/** For each side, the point of each word at which its lines end. */
function lineEnds(picture) {
  const origin = picture.querySelector(".lines").getBoundingClientRect();
  const ends = (side) => [...wordsOf(picture, side)].map((word) => {
    const { left, right, top, bottom } = word.getBoundingClientRect();
    const [x, y] = inColumns(picture) ? [side === "i" ? right : left, (top + bottom) / 2] : [(left + right) / 2, side === "i" ? bottom : top];
    return [x - origin.left, y - origin.top];
  });
  return { i: ends("i"), j: ends("j") };
}

export function paintLines(picture) {
  const { pair, marks, ends } = picture;
  picture.querySelector("svg").replaceChildren(...marks.flatMap(({ i, j, kind, only = [null], isShared }) => only.map((system, n) => {
    const shift = SYSTEM_SPACING * (n - (only.length - 1) / 2), [dx, dy] = inColumns(picture) ? [0, shift] : [shift, 0];
    const [x1, y1] = ends.i[i], [x2, y2] = ends.j[j];
    const owner = isShared ? "shared" : system === null ? "" : `system-${system % 6}`;
    return make("line", { class: `${kind} ${owner}`, "data-i": i, "data-j": j, x1: x1 + dx, y1: y1 + dy, x2: x2 + dx, y2: y2 + dy });
  })));
  for (const side of ["i", "j"]) {
    const said = sideOf(pair, side).map(() => []), other = otherSide[side];
    for (const mark of marks) said[mark[side]].push(sideOf(pair, other)[mark[other]] + remark(mark));
    [...wordsOf(picture, side)].forEach((word, n) => word.setAttribute("aria-label", `${word.textContent}: ${said[n].join(", ") || "no link"}`));
  }
}

/** What is to be said of a mark besides its two words. */
export function remark({ kind, only }) {
  const parts = [kind !== "link" && kind !== "sure" && kind, only && `only ${only.map((n) => names[n]).join(" and ")}`].filter(Boolean);
  return parts.length ? ` (${parts.join(", ")})` : "";
}
