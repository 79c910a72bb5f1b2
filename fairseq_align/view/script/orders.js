// The orders to sort by. Each has a label, and a number that is lowest for the pair that comes first.
import { hasGold, hasConfidences, names, pairs, sum } from "./data.js";
import { comparedMarks, errors, systemMarks } from "./marks.js";

export const meanConfidence = (links) => (links.length ? sum(links.map((link) => link[2])) / links.length : 0);

export const orders = new Map([["line", ["by line", (pair) => pair.line]]]);
if (pairs.some((pair) => "score" in pair)) orders.set("score", ["worst translation", (pair) => pair.score]);
names.forEach((name, n) => {
  const whose = names.length > 1 ? `: ${name}` : "";
  // A pair with an empty side has nothing to correct, so it comes last.
  const confidence = (pair) => (pair.source.length && pair.target.length ? meanConfidence(pair.systems[n]) : 2);
  if (hasConfidences[n]) orders.set(`confidence-${n}`, [`least confident${whose}`, confidence]);
  if (pairs.some(hasGold)) orders.set(`errors-${n}`, [`most errors${whose}`, (pair) => -errors(systemMarks(pair, n))]);
});
if (names.length > 1) {
  orders.set("different", ["most different", (pair) => -comparedMarks(pair).filter((mark) => mark.only).length]);
}
