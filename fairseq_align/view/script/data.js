// The data that `view` wrote into the page. In a link, i counts source words and j target words.
import { byId } from "./dom.js";

// `size` is the number of lines in the text. A page made with --line has only one of them.
// `otherCorrections` come from a corrections file, and belong to pairs that the text does not have.
export const { names, pairs, size, digest, otherCorrections } = JSON.parse(byId("data").textContent);
export const isWholeText = pairs.length === size;
export const byLine = new Map(pairs.map((pair) => [pair.line, pair]));
export const sideOf = (pair, side) => (side === "i" ? pair.source : pair.target);
export const otherSide = { i: "j", j: "i" };
export const linkName = (i, j) => `${i}-${j}`;
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Only a pair that has been reviewed has `sure` and `possible` gold links.
export const hasGold = (pair) => "sure" in pair;
// A system's link is [i, j, confidence], followed by "possible" if it is only a possible link.
export const hasConfidences = names.map((_, n) => pairs.some((pair) => pair.systems[n].some((link) => link[2] < 1)));
export const letter = (n) => String.fromCodePoint(65 + n);
