// The list of pairs: which are chosen, which of them are on the page, and what the search found.
import { readAddress, writeAddress } from "./address.js";
import { makeArticle, paint } from "./article.js";
import { isDone } from "./corrections.js";
import { byLine, names, pairs } from "./data.js";
import { byId, make, measureBars } from "./dom.js";
import { layOut } from "./lines.js";
import { systemMarks, workingMarks } from "./marks.js";
import { focusOn } from "./moving.js";
import { orders } from "./orders.js";
import { light, wordSelector } from "./pointing.js";
import { hitsIn, patternFor, translations } from "./search.js";

const PAGE = 20, MOST_TRANSLATIONS = 15;
export let state = {};
let chosen = [], first = 0, pattern = null;

/** The system whose links are being corrected, or null. */
export const startSystem = () => (state.view.startsWith("correct-") ? Number(state.view.slice(8)) : null);
export const pictures = () => [...document.querySelectorAll("section")];
export const articleOf = (line) => document.querySelector(`article[data-line="${Number(line)}"]`);
export const pairAfter = (pair) => chosen[chosen.indexOf(pair) + 1];

function choosePairs() {
  const [, number] = /^\s*#(\d+)\s*$/.exec(state.search) ?? [], key = orders.get(state.sort)[1];
  pattern = number ? null : patternFor(state.search, state.inside === "yes");
  const isWanted = (pair) => (state.show === "all" || isDone(pair) === (state.show === "done"))
    && (number ? pair.line === Number(number) : !pattern || hitsIn(pair, pattern).length > 0);
  chosen = pairs.filter(isWanted).map((pair) => [key(pair), pair]).sort((a, b) => a[0] - b[0]).map(([, pair]) => pair);
}

export function showTranslations() {
  const start = startSystem();
  const sources = start === null ? names.map((name, n) => [name, (pair) => systemMarks(pair, n)]) : [["Your links", (pair) => workingMarks(pair, start)]];
  const rows = (pattern ? sources : []).flatMap(([name, marksOf]) =>
    Object.entries(translations(chosen, pattern, marksOf)).filter(([, counts]) => counts.length).map(([side, counts]) => {
      const entries = counts.map(([text, count]) => make("li", {}, text ? make("bdi", {}, text) : make("i", {}, "no link"), ` ${count}`));
      const rest = entries.splice(MOST_TRANSLATIONS);
      const more = rest.length ? [make("details", {}, make("summary", {}, `and ${rest.length} more`), " ", make("ul", {}, ...rest))] : [];
      return make("div", {}, make("bdi", {}, name), `: in the ${side === "i" ? "source" : "target"}, linked to `, make("ul", {}, ...entries), ...more);
    }));
  byId("translations").replaceChildren(...rows);
}

/** `room` is the width in pixels, if it is not the window's. */
export function draw(room) {
  layOut(pictures(), room);
  pictures().forEach(paint);
  light(null);
}

function showPage() {
  const page = chosen.slice(first, first + PAGE);
  byId("pairs").replaceChildren(...page.map((pair) => makeArticle(pair, startSystem() ?? state.view)));
  for (const picture of pattern ? pictures() : []) {
    const words = hitsIn(picture.pair, pattern).flatMap(({ side, words }) => words.map((n) => wordSelector(side, n)));
    for (const word of words.length ? picture.querySelectorAll(words.join()) : []) word.classList.add("hit");
  }
  draw();
  byId("count").value = chosen.length ? `${first + 1}–${first + page.length} of ${chosen.length}` : "No pairs";
  byId("previous").disabled = first === 0;
  byId("next").disabled = byId("more").hidden = first + PAGE >= chosen.length;
}

/** Put the focus on the first word of the pair that the address names. */
export function focusPair() {
  const word = (articleOf(state.line) ?? document).querySelector(".word");
  if (word) focusOn(word);
}

function show(next) {
  const focused = document.activeElement.closest("article");
  const before = state, firstBefore = first, hasChanged = (...keys) => keys.some((key) => before[key] !== next[key]);
  state = next;
  dispatchEvent(new Event("showing"));
  const isNewList = hasChanged("search", "inside", "sort", "show");
  if (isNewList) choosePairs();
  const index = Math.max(chosen.indexOf(byLine.get(Number(state.line))), 0);
  first = index - (index % PAGE);
  if (isNewList || hasChanged("view")) showTranslations();
  if (isNewList || hasChanged("view") || first !== firstBefore) showPage();
  measureBars();
  if (index && articleOf(state.line)) articleOf(state.line).scrollIntoView();
  else scrollTo(0, 0);
  // Keys must never act on a pair that the user has left.
  if (focused && focused !== articleOf(state.line)) focusPair();
}

export const showAddress = () => show(readAddress());

/** Change some of the state. Unless it `isStep`, Back skips it. */
export function go(changes, isStep = true) {
  const next = { ...state, ...changes };
  writeAddress(next, isStep);
  show(next);
}

/** Show a pair, even if the search or the filter leaves it out. */
export function goTo(pair, isStep = true) {
  go({ line: `${pair.line}`, ...(chosen.includes(pair) ? {} : { search: "", show: "all" }) }, isStep);
}

export function turn(pages) {
  const pair = chosen[first + pages * PAGE];
  if (pair) goTo(pair);
}

/** Keep a line in the address without moving to it. */
export function rememberLine(line) {
  state = { ...state, line: `${line}` };
  writeAddress(state, false);
}
