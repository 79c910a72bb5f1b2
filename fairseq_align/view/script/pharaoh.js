// One pair's links as a line of Pharaoh format, and as a Map from "i-j" to "sure" or "possible".
import { linkName } from "./data.js";

export const indices = (name) => name.split("-").map(Number);

export function toPharaoh(links) {
  const sorted = [...links.keys()].map(indices).sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return sorted.map(([i, j]) => `${i}${links.get(linkName(i, j)) === "sure" ? "-" : "p"}${j}`).join(" ");
}

/** Throws if the line has anything but links that fit `pair`. */
export function fromPharaoh(line, pair) {
  const links = new Map();
  for (const token of line.split(/\s+/).filter(Boolean)) {
    const [, i, kind, j] = /^(\d+)([-p?])(\d+)$/i.exec(token) ?? [];
    if (!kind) throw new Error(`“${token.slice(0, 40)}” is not a link. Write links as 0-1, or 0p1 if possible`);
    if (i >= pair.source.length || j >= pair.target.length) {
      throw new Error(`link ${token} is outside its pair, which has ${pair.source.length} source and ${pair.target.length} target words`);
    }
    const name = linkName(Number(i), Number(j));
    if (links.get(name) !== "sure") links.set(name, kind === "-" ? "sure" : "possible");
  }
  return links;
}
