// The links of one pair, as a Map from "i-j" to "sure" or "possible", and their forms in files.
import { linkName } from "./data.js";

export const indices = (name) => name.split("-").map(Number);
export const systemLinks = (pair, n) => new Map(pair.systems[n].map(([i, j, , kind]) => [linkName(i, j), kind ?? "sure"]));
export const areSame = (a, b) => a.size === b.size && [...a].every(([name, kind]) => b.get(name) === kind);

const sortedIndices = (links) => [...links.keys()].map(indices).sort((a, b) => a[0] - b[0] || a[1] - b[1]);

function addLink(links, pair, i, j, kind) {
  if (i >= pair.source.length || j >= pair.target.length) {
    throw new Error(`link ${i}-${j} is outside its pair, which has ${pair.source.length} source and ${pair.target.length} target words`);
  }
  if (links.get(linkName(i, j)) !== "sure") links.set(linkName(i, j), kind);
}

export function toPharaoh(links) {
  return sortedIndices(links).map(([i, j]) => `${i}${links.get(linkName(i, j)) === "sure" ? "-" : "p"}${j}`).join(" ");
}

/** Read a line of Pharaoh format. Throws if the line has anything but links that fit `pair`. */
export function fromPharaoh(line, pair) {
  const links = new Map();
  for (const token of line.split(/\s+/).filter(Boolean)) {
    const [, i, mark, j] = /^(\d+)([-p?])(\d+)$/i.exec(token) ?? [];
    if (!mark) throw new Error(`“${token.slice(0, 40)}” is not a link. Write links as 0-1, or 0p1 if possible`);
    addLink(links, pair, Number(i), Number(j), mark === "-" ? "sure" : "possible");
  }
  return links;
}

/** Return the keys `sure` and `possible` of a line in a corrections file. */
export function toLists(links) {
  const ofKind = (kind) => sortedIndices(links).filter(([i, j]) => links.get(linkName(i, j)) === kind);
  return { sure: ofKind("sure"), possible: ofKind("possible") };
}

/** Read a correction from a line of a corrections file. Throws if its links do not fit `pair`. */
export function fromRecord({ sure, possible = [], done, edited = 0 }, pair) {
  const links = new Map(), time = new Date(edited).getTime();
  const isLink = (link) => Array.isArray(link) && link.length === 2 && link.every((n) => Number.isInteger(n) && n >= 0);
  for (const [kind, list] of Object.entries({ sure, possible })) {
    if (!Array.isArray(list) || !list.every(isLink)) throw new Error(`"${kind}" must be a list of links, such as [[0, 1]]`);
    for (const [i, j] of list) addLink(links, pair, i, j, kind);
  }
  if (typeof done !== "boolean") throw new Error('"done" must be true or false');
  if (Number.isNaN(time)) throw new Error('"edited" must be a date and time');
  return { links, done, time };
}
