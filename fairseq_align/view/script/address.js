// What the page shows, kept in its address so that it can be reloaded, shared and gone back to.
import { names } from "./data.js";
import { orders } from "./orders.js";

export const views = new Map([
  ...(names.length > 1 ? [["differences", "differences"]] : []),
  ["systems", names.length > 1 ? "each system" : "links"],
  ...names.map((name, n) => [`correct-${n}`, names.length > 1 ? `correct: ${name}` : "correct"]),
]);
export const filters = new Map([["all", "all pairs"], ["open", "not done"], ["done", "done"]]);

const USUAL = { line: "", search: "", inside: "no", sort: "line", show: "all", view: [...views.keys()][0], matrices: "yes" };
const ALLOWED = { sort: orders, show: filters, view: views };

export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const isUsable = (key) => given.has(key) && (ALLOWED[key]?.has(given.get(key)) ?? true);
  return Object.fromEntries(Object.entries(USUAL).map(([key, usual]) => [key, isUsable(key) ? given.get(key) : usual]));
}

/** A step is a place that Back returns from. */
export function writeAddress(state, isStep) {
  const hash = `#${new URLSearchParams(Object.entries(state).filter(([key, value]) => value !== USUAL[key]))}`;
  if (hash !== (location.hash || "#")) history[isStep ? "pushState" : "replaceState"](null, "", hash);
}
