// Saving corrections as Pharaoh files with a line for each line of the text, and opening them again.
import { change, isCorrected, isDone, workingLinks } from "./corrections.js";
import { byLine, size } from "./data.js";
import { make, say } from "./dom.js";
import { fromPharaoh, toPharaoh } from "./pharaoh.js";

const GOLD = "corrected.gold", ALL = "corrected.links";

function download(name, start, isWanted) {
  const lines = Array.from({ length: size }, (_, n) => {
    const pair = byLine.get(n + 1);
    return `${pair && isWanted(pair) ? toPharaoh(workingLinks(pair, start)) : ""}\n`;
  });
  const href = URL.createObjectURL(new Blob(lines, { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
}

export function saveGold(start) {
  download(GOLD, start, isDone);
  say(`${GOLD} has the pairs that are done. Next: `, make("code", {}, `fairseq-align train SRC TGT --train-gold SRC TGT ${GOLD} --out MODEL`));
}

export function saveAll(start) {
  download(ALL, start, () => true);
  say(`${ALL} has the links of every pair, with your corrections.`);
}

/** The pairs of a .gold file are done. Those of any other are corrections where they differ. */
function stepFor(name, text, start) {
  const lines = text.split(/\r?\n/), step = [], isGold = /\.gold\b/.test(name);
  while (lines.length > size && !lines.at(-1).trim()) lines.pop();
  if (lines.length !== size) throw new Error(`${name} has ${text.trimEnd().split("\n").length} lines, but the text has ${size}`);
  lines.forEach((line, n) => {
    const pair = byLine.get(n + 1);
    if (!pair || !line.trim()) return;
    try {
      const links = fromPharaoh(line, pair), isSame = toPharaoh(links) === toPharaoh(workingLinks(pair, start));
      if (isGold || !isSame) step.push([pair, { links, done: isGold }]);
    } catch (error) {
      throw new Error(`${name}, line ${n + 1}: ${error.message}`);
    }
  });
  return step;
}

export async function openFile(file, start) {
  try {
    const step = stepFor(file.name, await file.text(), start);
    const newer = step.filter(([pair, { links }]) => isCorrected(pair) && toPharaoh(links) !== toPharaoh(workingLinks(pair, start)));
    if (newer.length && !confirm(`${file.name} differs from your corrections on ${newer.length} of the pairs, first on line ${newer[0][0].line}. Replace them?`)) {
      throw new Error(`${file.name} was not opened`);
    }
    say(`${file.name} gave the links of ${step.length} ${step.length === 1 ? "pair" : "pairs"}.`);
    if (step.length) change(step);
  } catch (error) {
    say(`${error.message}. Nothing was changed.`);
  }
}
