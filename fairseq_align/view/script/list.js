// The list of pairs: which are chosen, which of them are on the page, and what the search found.
import { filters, readAddress, writeAddress } from "./address.js";
import { makeArticle, paint } from "./article.js";
import { byLine, names, pairs } from "./data.js";
import { byId, make, measureBars } from "./dom.js";
import { layOut } from "./lines.js";
import { systemMarks, workingMarks } from "./marks.js";
import { focusOn } from "./moving.js";
import { orders } from "./orders.js";
import { light, wordSelector } from "./pointing.js";
import { hitsIn, patternFor, translations } from "./search.js";

const PAIRS_PER_PAGE = 20, MOST_TRANSLATIONS = 15;
export let state = {};
let chosen = [], first = 0, pattern = null;

/** Return the number of the system whose links are being corrected, or null. */
export const correctedSystem = () => (state.view.startsWith("correct-") ? Number(state.view.slice(8)) : null);
export const pictures = () => [...document.querySelectorAll("section")];
export const articleOf = (line) => document.querySelector(`article[data-line="${Number(line)}"]`);
export const pairAfter = (pair) => chosen[chosen.indexOf(pair) + 1];

function choosePairs() {
  const [, number] = /^\s*#(\d+)\s*$/.exec(state.search) ?? [], key = orders.get(state.sort)[1];
  pattern = number ? null : patternFor(state.search, state.inside === "yes");
  const isWanted = (pair) => filters.get(state.show)[1](pair, correctedSystem() ?? 0)
    && (number ? pair.line === Number(number) : !pattern || hitsIn(pair, pattern).length > 0);
  chosen = pairs.filter(isWanted).map((pair) => [key(pair), pair]).sort((a, b) => a[0] - b[0]).map(([, pair]) => pair);
}

export function showTranslations() {
  const system = correctedSystem();
  const sources = system === null ? names.map((name, n) => [name, (pair) => systemMarks(pair, n)]) : [["Your links", (pair) => workingMarks(pair, system)]];
  const rows = (pattern ? sources : []).flatMap(([name, marksOf]) =>
    Object.entries(translations(chosen, pattern, marksOf)).filter(([, counts]) => counts.length).map(([side, counts]) => {
      const entries = counts.map(([text, count]) => make("li", {}, text ? make("bdi", {}, text) : make("i", {}, "no link"), ` ${count}`));
      const rest = entries.splice(MOST_TRANSLATIONS);
      const more = rest.length ? [make("details", {}, make("summary", {}, `and ${rest.length} more`), " ", make("ul", {}, ...rest))] : [];
      return make("div", {}, make("bdi", {}, name), `: in the ${side === "i" ? "source" : "target"}, linked to `, make("ul", {}, ...entries), ...more);
    }));
  byId("translations").replaceChildren(...rows);
}

/** Lay out and paint all pictures. `room` is the width in pixels, if it is not the window's. */
export function draw(room) {
  layOut(pictures(), room);
  pictures().forEach(paint);
  light(null);
}

function articleWithHits(pair) {
  const article = makeArticle(pair, correctedSystem() ?? state.view);
  const selectors = pattern ? hitsIn(pair, pattern).flatMap(({ side, words }) => words.map((n) => wordSelector(side, n))) : [];
  for (const word of selectors.length ? article.querySelectorAll(selectors.join()) : []) word.classList.add("hit");
  return article;
}

/** Show the new corrections of some pairs. */
export function showCorrections(changed) {
  const shown = changed.filter((pair) => articleOf(pair.line));
  if (correctedSystem() !== null) return pictures().filter((picture) => shown.includes(picture.pair)).forEach(paint);
  const hadFocus = shown.some((pair) => articleOf(pair.line).contains(document.activeElement));
  for (const pair of shown) articleOf(pair.line).replaceWith(articleWithHits(pair));
  if (shown.length) draw();
  if (hadFocus) focusPair(false);
}

function showPage() {
  const page = chosen.slice(first, first + PAIRS_PER_PAGE);
  byId("pairs").replaceChildren(...page.map(articleWithHits));
  draw();
  byId("count").value = chosen.length ? `${first + 1}–${first + page.length} of ${chosen.length}` : "No pairs";
  byId("previous").disabled = first === 0;
  byId("next").disabled = byId("more").hidden = first + PAIRS_PER_PAGE >= chosen.length;
}

/** Put the focus on the pair that the address names: on its first word, or on the pair itself if it has none. */
export function focusPair(reveal = true) {
  const article = articleOf(state.line) ?? document.querySelector("article"), word = article?.querySelector(".word");
  if (word) return focusOn(word, reveal);
  article?.setAttribute("tabindex", -1);
  article?.focus();
}

/** Scroll the pair that the address names to the top of the window. */
export function scrollToPair() {
  measureBars();
  const article = articleOf(state.line);
  if (article && state.line !== `${chosen[0].line}`) article.scrollIntoView();
  else scrollTo(0, 0);
}

function show(next, isRebuilt = false) {
  const focused = document.activeElement.closest("article");
  const before = state, firstBefore = first, hasChanged = (...keys) => keys.some((key) => before[key] !== next[key]);
  state = next;
  dispatchEvent(new Event("showing"));
  const isNewList = isRebuilt || hasChanged("search", "inside", "sort", "show");
  if (isNewList) choosePairs();
  const index = Math.max(chosen.indexOf(byLine.get(Number(state.line))), 0);
  first = index - (index % PAIRS_PER_PAGE);
  if (isNewList || hasChanged("view")) showTranslations();
  if (isNewList || hasChanged("view") || first !== firstBefore) showPage();
  scrollToPair();
  // Keys must never act on a pair that the user has left.
  if (focused && focused !== articleOf(state.line)) focusPair();
}

export function showAddress() {
  show(readAddress());
  if (state.line && !document.activeElement.closest("header")) focusPair();
}

/** Apply the filter again, after many corrections have changed. */
export const rebuildList = () => show(state, true);

/** Change some of the state. Without `isHistoryEntry`, the Back button skips this change. */
export function go(changes, isHistoryEntry = true) {
  const next = { ...state, ...changes };
  writeAddress(next, isHistoryEntry);
  show(next);
}

/** Show a pair, even if the search or the filter leaves it out. */
export function goTo(pair, isHistoryEntry = true) {
  go({ line: `${pair.line}`, ...(chosen.includes(pair) ? {} : { search: "", show: "all" }) }, isHistoryEntry);
}

export function turn(pages) {
  const pair = chosen[first + pages * PAIRS_PER_PAGE];
  if (pair) goTo(pair);
}

/** Put a line in the address without scrolling to it. */
export function rememberLine(line) {
  state = { ...state, line: `${line}` };
  writeAddress(state, false);
}
