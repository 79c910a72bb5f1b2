// Saving corrections in their own format, and exporting links in Pharaoh format.
import { correctedPairs, correctionOf, isDone, isUnfinished, workingLinks } from "./corrections.js";
import { byLine, isWholeText, otherCorrections, pairs, plural, size } from "./data.js";
import { make, say } from "./dom.js";
import { toLists, toPharaoh } from "./links.js";
import { noteSaved, readOthers } from "./storage.js";

export const FORMAT = { format: "fairseq-align corrections", version: 2 };

/** Identify a pair of the page, or a line of a corrections file, whatever its line number. */
export const identityOf = ({ source, target, occurrence = 1 }) => JSON.stringify([source, target, occurrence]);

/** A page of one pair must not save under the name that the whole text's page uses. */
const fileName = (stem, suffix) => (isWholeText ? `${stem}.${suffix}` : `${stem}-line-${pairs[0].line}.${suffix}`);

function download(name, lines) {
  const href = URL.createObjectURL(new Blob(lines.map((line) => `${line}\n`), { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
}

/** Some editors and readers would change these spaces or break the line at them, so they are escaped. */
const toJsonLine = (record) => JSON.stringify(record).replace(/[\x85\xa0\u2028\u2029]/g, (space) => `\\u${space.charCodeAt(0).toString(16).padStart(4, "0")}`);

function toRecord(pair) {
  const { line, source, target, occurrence } = pair, { links, done, time } = correctionOf(pair);
  return { line, done, ...toLists(links), source, target, occurrence, edited: new Date(time).toISOString() };
}

export function saveCorrections() {
  const corrected = correctedPairs(), name = fileName("corrections", "jsonl");
  const others = new Map([...otherCorrections, ...(isWholeText ? readOthers() : [])].map((record) => [identityOf(record), record]));
  if (!corrected.length && !others.size) return say("There are no corrections to save.");
  const records = [{ ...FORMAT, lines: size }, ...corrected.map(toRecord), ...others.values()];
  download(name, records.map(toJsonLine));
  noteSaved();
  const done = corrected.filter(isDone).length;
  say(`Saved ${name}, with ${plural(done, "pair")} done and ${corrected.length - done} changed but not done. Next: `,
    make("code", {}, `fairseq-align train SRC TGT --train-gold SRC TGT ${name} --out MODEL`));
}

function exportLinks(name, system, isWanted) {
  download(name, Array.from({ length: size }, (_, n) => {
    const pair = byLine.get(n + 1);
    return pair && isWanted(pair) ? toPharaoh(workingLinks(pair, system)) : "";
  }));
}

export function exportDone(system) {
  const name = fileName("corrected", "gold"), corrected = correctedPairs();
  const unfinished = corrected.filter(isUnfinished), linkless = corrected.filter((pair) => isDone(pair) && !workingLinks(pair, system).size);
  exportLinks(name, system, isDone);
  const sentences = [`Exported ${name}, with the links of the pairs that are done.`];
  if (unfinished.length) sentences.push(`It leaves out ${plural(unfinished.length, "pair")} that you changed but did not mark as done, first on line ${unfinished[0].line}.`);
  if (linkless.length) sentences.push(`It cannot show that a pair without links is done, as on line ${linkless[0].line}.`);
  if (unfinished.length || linkless.length) sentences.push("“Save” keeps everything.");
  say(sentences.join(" "));
}

export function exportAll(system) {
  const name = fileName("corrected", "links");
  exportLinks(name, system, () => true);
  say(`Exported ${name}, with the links of ${isWholeText ? "every" : "this"} pair. It does not say which pairs are done, but “Save” does.`);
}
