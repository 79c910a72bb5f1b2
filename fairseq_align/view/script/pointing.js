// Pointing at words, pinning one, and linking it to another.
import { isEditor } from "./article.js";
import { toggleLink } from "./corrections.js";
import { names, otherSide, sideOf } from "./data.js";
import { byId, make, say } from "./dom.js";
import { partners } from "./marks.js";
import { cellAt } from "./matrix.js";
import { coreOf } from "./words.js";

let pinned = null;

/** Return the place that a node shows: its picture, and the index `i` or `j` of a word, or both for a cell. */
export function placeOf(node) {
  const picture = node.closest?.("section"), at = picture && node.closest(".word, th[data-i], th[data-j], td");
  if (!at) return null;
  if (at.matches("td")) return { picture, i: at.parentNode.sectionRowIndex, j: at.cellIndex - 1 };
  return "i" in at.dataset ? { picture, i: Number(at.dataset.i) } : { picture, j: Number(at.dataset.j) };
}

export const sidesOf = (place) => ["i", "j"].filter((side) => side in place);
export const wordSelector = (side, n) => `:is(.word, th)[data-${side}="${n}"]`;

function addClass(parent, selectors, name) {
  for (const node of parent.querySelectorAll(selectors.join())) node.classList.add(name);
}

/** Highlight the links at `place`, or else those of the pinned word, in every picture of the pair. */
export function light(place) {
  for (const node of document.querySelectorAll(".lit, .pointing, .pinned")) node.classList.remove("lit", "pointing", "pinned");
  if (pinned && !pinned.picture.isConnected) {
    pinned = null;
    say();
  }
  if (pinned) addClass(pinned.picture.parentNode, sidesOf(pinned).map((side) => wordSelector(side, pinned[side])), "pinned");
  // In an editor, the pinned word's links stay lit while the user looks for its partner.
  const isLinking = pinned && isEditor(pinned.picture) && place?.picture === pinned.picture && sidesOf(place).length === 1;
  const at = isLinking ? pinned : place ?? pinned;
  for (const picture of at?.picture.parentNode.children ?? []) {
    const marks = picture.marks.filter((mark) => sidesOf(at).every((side) => mark[side] === at[side]));
    const words = marks.filter(({ kind }) => kind !== "missed").flatMap(({ i, j }) => [wordSelector("i", i), wordSelector("j", j)]);
    const lines = marks.map(({ i, j }) => `line[data-i="${i}"][data-j="${j}"]`);
    addClass(picture, [...sidesOf(at).map((side) => wordSelector(side, at[side])), ...words, ...lines], "lit");
    if (picture.table) for (const { i, j } of marks) cellAt(picture.table, i, j).classList.add("lit");
    picture.classList.add("pointing");
  }
}

/** Return the footer's text for a word. In a comparison, each system's links are listed separately. */
function linksOfWord(place) {
  const { pair, marks } = place.picture, [side] = sidesOf(place);
  function linkedWords(some) {
    const words = partners(some, side, place[side]).map((n) => coreOf(sideOf(pair, otherSide[side])[n]));
    return make("bdi", {}, words.join(" ") || "no link");
  }
  const word = [make("bdi", {}, coreOf(sideOf(pair, side)[place[side]])), ": "];
  if (!marks.some((mark) => mark.only && mark[side] === place[side])) return [...word, linkedWords(marks)];
  const bySystem = names.map((name, n) => [linkedWords(marks.filter(({ only }) => only?.includes(n) ?? true)), " (", make("bdi", {}, name), ")"]);
  return [...word, ...bySystem.flatMap((parts, n) => (n ? [" · ", ...parts] : parts))];
}

export function pin(place) {
  pinned = place;
  if (place) say(...linksOfWord(place), isEditor(place.picture) ? ". Choose a word of the other side to add or remove its link." : "");
  else say();
  light(place);
}

/** Handle a click, a tap or Enter. Shift makes a possible link instead of a sure one, or the other way round. */
export function choose(place, isShifted) {
  const { picture } = place, isSamePicture = pinned?.picture === picture;
  const { i, j } = isSamePicture ? { ...pinned, ...place } : place;
  if (isEditor(picture) && i !== undefined && j !== undefined) {
    const kind = byId("possible").checked !== isShifted ? "possible" : "sure";
    pin(null);
    const words = [make("bdi", {}, coreOf(picture.pair.source[i])), " – ", make("bdi", {}, coreOf(picture.pair.target[j]))];
    const outcome = make("span");
    say(...words, outcome);
    outcome.append(toggleLink(picture.pair, picture.system, i, j, kind) ? `: a ${kind} link` : ": no link");
    light(place);
  } else if (sidesOf(place).length === 1) {
    const [side] = sidesOf(place);
    pin(isSamePicture && pinned[side] === place[side] ? null : place);
  }
}
