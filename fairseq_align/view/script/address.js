// The state of the page is kept in its address, so that reloading, sharing and the Back button work.
import { isCorrected, isDone, isUnfinished, workingLinks } from "./corrections.js";
import { names } from "./data.js";
import { areSame, systemLinks } from "./links.js";
import { orders } from "./orders.js";

export const views = new Map([
  ...(names.length > 1 ? [["differences", "differences"]] : []),
  ["systems", names.length > 1 ? "each system" : "links"],
  ...names.map((name, n) => [`correct-${n}`, names.length > 1 ? `correct: ${name}` : "correct"]),
]);
// Each filter has a label, and a test that takes a pair and the number of the system being corrected.
export const filters = new Map([
  ["all", ["all pairs", () => true]],
  ["open", ["not done", (pair) => !isDone(pair)]],
  ["done", ["done", isDone]],
  ["changed", ["changed", (pair, system) => isUnfinished(pair) || (isCorrected(pair) && !areSame(workingLinks(pair, system), systemLinks(pair, system)))]],
  ["unfinished", ["changed, not done", isUnfinished]],
]);

const DEFAULTS = { line: "", search: "", inside: "no", sort: "line", show: "all", view: [...views.keys()][0], matrices: "yes" };
const ALLOWED = { sort: orders, show: filters, view: views };

export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const isUsable = (key) => given.has(key) && (ALLOWED[key]?.has(given.get(key)) ?? true);
  return Object.fromEntries(Object.entries(DEFAULTS).map(([key, byDefault]) => [key, isUsable(key) ? given.get(key) : byDefault]));
}

/** With `isHistoryEntry`, the Back button returns to the previous state. */
export function writeAddress(state, isHistoryEntry) {
  const hash = `#${new URLSearchParams(Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]))}`;
  if (hash !== (location.hash || "#")) history[isHistoryEntry ? "pushState" : "replaceState"](null, "", hash);
}
