// What `view` wrote into the page. In a link, i counts source words and j target words.
import { byId } from "./dom.js";

// `size` is the number of lines in the text, of which the page may have only one.
export const { names, pairs, size, digest } = JSON.parse(byId("data").textContent);
export const byLine = new Map(pairs.map((pair) => [pair.line, pair]));
export const sideOf = (pair, side) => (side === "i" ? pair.source : pair.target);
export const otherSide = { i: "j", j: "i" };
export const linkName = (i, j) => `${i}-${j}`;
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

// An empty line of gold is a pair that nobody has reviewed.
export const hasGold = (pair) => pair.sure?.length > 0 || pair.possible?.length > 0;
export const isRated = names.map((_, n) => pairs.some((pair) => pair.systems[n].some((link) => link[2] < 1)));
export const letter = (n) => String.fromCodePoint(65 + n);
