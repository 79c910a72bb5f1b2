// Opening a corrections file, or a file of links in Pharaoh format. A faulty file changes nothing.
import { change, correctionOf, isCorrected, isSameCorrection, workingLinks } from "./corrections.js";
import { byLine, isWholeText, pairs, plural, size } from "./data.js";
import { ask, say } from "./dom.js";
import { areSame, fromPharaoh, fromRecord } from "./links.js";
import { FORMAT, identityOf } from "./saving.js";
import { readOthers, writeOthers } from "./storage.js";

/** Call `read` with each line that is not blank, and add the line's number to any error. */
function readLines(name, lines, read) {
  lines.forEach((line, n) => {
    try {
      if (line.trim()) read(line, n + 1);
    } catch (error) {
      throw new Error(`${name}, line ${n + 1}: ${error instanceof SyntaxError ? "this is not valid JSON" : error.message}`);
    }
  });
}

async function choice(name, question, answers) {
  const answer = await ask(question, answers);
  if (!answer) throw new Error(`${name} was not opened`);
  return answer;
}

const replacesWork = ([pair, correction]) => isCorrected(pair) && !isSameCorrection(correctionOf(pair), correction);
const lettersOf = ({ source, target }) => JSON.stringify([source, target].map((words) => words.join("").replace(/\s/g, "")));

function readCorrections(name, lines) {
  const byIdentity = new Map(pairs.map((pair) => [identityOf(pair), pair])), byLetters = new Map(pairs.map((pair) => [lettersOf(pair), pair]));
  const changes = new Map(), others = [];
  let hasHeader = false;
  readLines(name, lines, (line) => {
    const record = JSON.parse(line) ?? {};
    if (record.format === FORMAT.format) {
      if (record.version !== FORMAT.version) throw new Error(`this page reads corrections in format ${FORMAT.version}, not ${record.version}. Upgrade fairseq-align`);
      if (hasHeader) throw new Error("a second file starts here. Open the files one after the other");
      hasHeader = true;
      return;
    }
    if (!hasHeader) throw new Error("this is not a corrections file. To see these links, give them to fairseq-align view");
    if (!Array.isArray(record.source) || !Array.isArray(record.target)) throw new Error('"source" and "target" must be lists of words');
    const correction = fromRecord(record, record), pair = byIdentity.get(identityOf(record)), similar = byLetters.get(lettersOf(record));
    if (changes.has(pair)) throw new Error("an earlier line has the same pair");
    if (pair) changes.set(pair, correction);
    else if (similar && !byIdentity.has(identityOf({ ...record, occurrence: similar.occurrence }))) {
      throw new Error(`line ${similar.line} of the text is split into other words on this page. Make the page as before, with or without --tokenize`);
    } else others.push({ ...record, line: null });
  });
  if (others.length && !changes.size) throw new Error(`${name} has none of the pairs on this page`);
  return [[...changes], isWholeText ? others : []];
}

async function openCorrections(name, lines) {
  let [changes, others] = readCorrections(name, lines);
  const conflicts = changes.filter(replacesWork);
  if (conflicts.length) {
    const question = `${name} differs from your corrections on ${plural(conflicts.length, "pair")}, first on line ${conflicts[0][0].line}.`;
    const answer = await choice(name, question, { keep: "Keep mine on those pairs", replace: "Replace mine" });
    if (answer === "keep") changes = changes.filter((entry) => !replacesWork(entry));
  }
  const sentences = [`Opened the corrections of ${plural(changes.length, "pair")} from ${name}.`];
  if (others.length) sentences.push(`This text lacks ${plural(others.length, "pair")} of that file, which “Save” will keep.`);
  say(sentences.join(" "));
  if (others.length) writeOthers([...new Map([...readOthers(), ...others].map((record) => [identityOf(record), record])).values()]);
  return changes.filter(([pair, correction]) => !isSameCorrection(correctionOf(pair), correction));
}

/** Pharaoh format does not say whether its links are corrections or which pairs are done, so the user is asked. */
async function openPharaoh(name, lines, system) {
  if (lines.length < size || lines.slice(size).some((line) => line.trim())) {
    throw new Error(`${name} has ${plural(lines.join("\n").trimEnd().split("\n").length, "line")}, but the text has ${size}`);
  }
  const found = [];
  readLines(name, lines, (line, number) => {
    if (byLine.has(number)) found.push([byLine.get(number), fromPharaoh(line, byLine.get(number))]);
  });
  if (!found.length) throw new Error(`${name} has no links for the pairs on this page`);
  const different = found.filter(([pair, links]) => !areSame(links, workingLinks(pair, system)));
  const replaced = different.filter(([pair]) => isCorrected(pair));
  const sentences = [`${name} has links for ${plural(found.length, "pair")}, but does not say whether a person has checked them.`];
  if (replaced.length) sentences.push(`They would replace your corrections on ${plural(replaced.length, "pair")}, first on line ${replaced[0][0].line}.`);
  const answers = { done: `Take ${plural(found.length, "pair")} as done` };
  if (different.length) answers.changed = `Take only what differs (${plural(different.length, "pair")}), as not done`;
  const done = (await choice(name, sentences.join(" "), answers)) === "done";
  const taken = done ? found : different;
  say(`Opened the links of ${plural(taken.length, "pair")} from ${name}.`);
  return taken.map(([pair, links]) => [pair, { links, done }]);
}

export async function openFile(file, system) {
  try {
    const text = await file.text(), open = text.trimStart().startsWith("{") ? openCorrections : openPharaoh;
    const changes = await open(file.name, text.split(/\r?\n/), system);
    if (changes.length) change(changes, system);
  } catch (error) {
    say(`${error.message}. Nothing was changed.`);
  }
}
