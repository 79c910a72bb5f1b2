// A pair as words with lines between them: in two rows if they fit, and otherwise in two columns.
import { names, otherSide, sideOf } from "./data.js";
import { direction } from "./direction.js";
import { make } from "./dom.js";
import { hasTagOfSeveralWords, hasTags, splitAtTags, withCore, withTags } from "./words.js";

// If the two rows run in opposite directions, all lines cross. That is readable only for a few words.
const MOST_WORDS_IN_OPPOSITE_ROWS = 6;
const SYSTEM_SPACING = 3;

function makeWords(pair, side) {
  const words = sideOf(pair, side), parts = splitAtTags(words), dir = direction(pair, side);
  return make("div", { class: "words", role: "group", dir }, ...words.map((word, n) => {
    const content = hasTags(parts[n]) ? [make("span", { class: "core" }, ...withTags(parts[n]))] : withCore(word);
    return make("span", { class: "word", role: "button", [`data-${side}`]: n, tabindex: side === "i" && n === 0 ? 0 : -1 }, ...content);
  }));
}

export const makeLines = (pair) => make("div", { class: "lines" }, makeWords(pair, "i"), makeWords(pair, "j"), make("svg", { "aria-hidden": true }));

export const wordsOf = (picture, side) => picture.querySelectorAll(".words")[side === "i" ? 0 : 1].children;
export const inColumns = (picture) => picture.classList.contains("columns");

/** Choose rows or columns for each picture. `room` is the width in pixels, if it is not the picture's own. */
export function layOut(pictures, room) {
  for (const picture of pictures) picture.classList.remove("columns");
  // All are measured before any is changed, so that the page is laid out few times.
  const needColumns = pictures.map((picture) => {
    const [source, target] = picture.querySelectorAll(".words");
    const isLong = Math.max(source.children.length, target.children.length) > MOST_WORDS_IN_OPPOSITE_ROWS;
    // A right-to-left row would show the words of a tag such as <g id="1"> in reverse order.
    const reversesTag = ["i", "j"].some((side, n) => [source, target][n].dir === "rtl" && hasTagOfSeveralWords(sideOf(picture.pair, side)));
    return (isLong && source.dir !== target.dir) || reversesTag || source.parentNode.offsetWidth > (room ?? picture.clientWidth);
  });
  pictures.forEach((picture, n) => picture.classList.toggle("columns", needColumns[n]));
  for (const picture of pictures) picture.ends = lineEnds(picture);
}

/** For each side, return the point at which the lines of each word end. */
function lineEnds(picture) {
  const origin = picture.querySelector(".lines").getBoundingClientRect();
  const ends = (side) => [...wordsOf(picture, side)].map((word) => {
    const { left, right, top, bottom } = word.getBoundingClientRect(), core = word.firstElementChild.getBoundingClientRect();
    const [x, y] = inColumns(picture) ? [side === "i" ? right : left, (top + bottom) / 2] : [(core.left + core.right) / 2, side === "i" ? bottom : top];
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
    const labels = sideOf(pair, side).map(() => []), other = otherSide[side];
    for (const mark of marks) labels[mark[side]].push(sideOf(pair, other)[mark[other]] + remark(mark));
    [...wordsOf(picture, side)].forEach((word, n) => word.setAttribute("aria-label", `${word.textContent}: ${labels[n].join(", ") || "no link"}`));
  }
}

/** Return what a label says about a mark besides its two words, such as " (wrong)". */
export function remark({ kind, only }) {
  const parts = [kind !== "link" && kind !== "sure" && kind, only && `only ${only.map((n) => names[n]).join(" and ")}`].filter(Boolean);
  return parts.length ? ` (${parts.join(", ")})` : "";
}
