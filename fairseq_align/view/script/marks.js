// What a picture draws. A mark is a link with a kind, and in a comparison the systems that have it.
import { workingLinks } from "./corrections.js";
import { hasGold, linkName, names, pairs, plural, sum } from "./data.js";
import { indices } from "./links.js";

export const namesOf = (links = []) => new Set(links.map(([i, j]) => linkName(i, j)));
export const count = (marks, kind) => marks.filter((mark) => mark.kind === kind).length;
export const errors = (marks) => count(marks, "wrong") + count(marks, "missed");

function againstGold(pair, marks) {
  if (!hasGold(pair)) return marks.map((mark) => ({ kind: "link", ...mark }));
  const right = namesOf([...pair.sure, ...pair.possible]), found = namesOf(marks.map(({ i, j }) => [i, j]));
  return [
    ...marks.map((mark) => ({ ...mark, kind: right.has(linkName(mark.i, mark.j)) ? "right" : "wrong" })),
    ...pair.sure.filter(([i, j]) => !found.has(linkName(i, j))).map(([i, j]) => ({ i, j, kind: "missed" })),
  ];
}

export function systemMarks(pair, n) {
  pair.marks ??= [];
  return (pair.marks[n] ??= againstGold(pair, pair.systems[n].map(([i, j, confidence, kind = "link"]) => ({ i, j, confidence, kind }))));
}

/** Return the marks of all systems together. If not all of them have a link, `only` lists those that do. */
export function comparedMarks(pair) {
  const each = pair.systems.map((links) => namesOf(links));
  return againstGold(pair, [...namesOf(pair.systems.flat())].map((name) => {
    const [i, j] = indices(name), having = [...names.keys()].filter((n) => each[n].has(name));
    return having.length < names.length ? { i, j, only: having } : { i, j, isShared: true };
  }));
}

export function workingMarks(pair, system) {
  return [...workingLinks(pair, system)].map(([name, kind]) => {
    const [i, j] = indices(name);
    return { i, j, kind };
  });
}

/** Return the indices of the words that word `n` of `side` is linked to, in order. */
export function partners(marks, side, n) {
  const own = marks.filter((mark) => mark[side] === n && mark.kind !== "missed");
  return own.map((mark) => (side === "i" ? mark.j : mark.i)).sort((a, b) => a - b);
}

/** Return the AER of system `n`, or its number of links if there is no gold. */
export function total(n) {
  const graded = pairs.filter(hasGold), links = (some) => sum(some.map((pair) => pair.systems[n].length));
  if (!graded.length) return plural(links(pairs), "link");
  const size = links(graded) + sum(graded.map((pair) => pair.sure.length));
  return `AER ${((100 * sum(graded.map((pair) => errors(systemMarks(pair, n))))) / (size || 1)).toFixed(1)}`;
}
