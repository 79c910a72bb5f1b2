// The user's corrections, and their history. The browser keeps them for any page of the same text.
import { byLine, digest, linkName } from "./data.js";
import { say } from "./dom.js";
import { fromPharaoh, toPharaoh } from "./pharaoh.js";

// A key for each pair, so that two tabs never overwrite each other's work on different pairs.
const PREFIX = `fairseq-align ${digest} `;
const corrections = new Map(); // from a pair to { links, done }
const undone = [], past = []; // of steps, each a list of [pair, correction or undefined]

export const isDone = (pair) => corrections.get(pair)?.done ?? false;
export const isCorrected = (pair) => corrections.has(pair);
export const doneCount = () => [...corrections.keys()].filter(isDone).length;
export const canUndo = () => past.length > 0;
export const canRedo = () => undone.length > 0;

const systemLinks = (pair, n) => new Map(pair.systems[n].map(([i, j]) => [linkName(i, j), "sure"]));

/** The pair's corrected links, or else those of the system `start`. */
export function workingLinks(pair, start) {
  return corrections.get(pair)?.links ?? systemLinks(pair, start);
}

function announce(pairs) {
  dispatchEvent(new CustomEvent("corrected", { detail: pairs }));
}

function store(pair) {
  const correction = corrections.get(pair);
  try {
    if (correction) localStorage.setItem(PREFIX + pair.line, JSON.stringify([toPharaoh(correction.links), correction.done]));
    else localStorage.removeItem(PREFIX + pair.line);
  } catch {
    say("This browser will not keep your corrections. Save them before you close or reload the page.");
    onbeforeunload = (event) => event.preventDefault();
  }
}

/** Carry out a step, and give the one that reverses it. */
function carryOut(step) {
  const reverse = step.map(([pair]) => [pair, corrections.get(pair)]);
  for (const [pair, correction] of step) correction ? corrections.set(pair, correction) : corrections.delete(pair);
  const pairs = step.map(([pair]) => pair);
  announce(pairs);
  pairs.forEach(store);
  return reverse;
}

export function change(step) {
  undone.length = 0;
  past.push([]); // so that listeners already see something to undo
  past[past.length - 1] = carryOut(step);
}

function travel(from, to) {
  const step = from.pop();
  if (!step) return null;
  to.push([]);
  to[to.length - 1] = carryOut(step);
  return step[0][0];
}

// Both give the pair that changed.
export const undo = () => travel(past, undone);
export const redo = () => travel(undone, past);

/** Make the link one of this `kind`, or remove it if it is that already. Gives whether it is there. */
export function toggleLink(pair, start, i, j, kind) {
  const links = new Map(workingLinks(pair, start)), name = linkName(i, j);
  if (links.get(name) === kind) links.delete(name);
  else links.set(name, kind);
  change([[pair, { links, done: isDone(pair) }]]);
  return links.has(name);
}

export function setDone(pair, start, done) {
  const links = workingLinks(pair, start), isUntouched = toPharaoh(links) === toPharaoh(systemLinks(pair, start));
  change([[pair, done || !isUntouched ? { links, done } : undefined]]);
}

export const reset = (pair) => change([[pair, undefined]]);

function recall(key) {
  const pair = key?.startsWith(PREFIX) && byLine.get(Number(key.slice(PREFIX.length)));
  if (!pair) return [];
  const stored = JSON.parse(localStorage.getItem(key));
  if (stored) corrections.set(pair, { links: fromPharaoh(stored[0], pair), done: stored[1] });
  else corrections.delete(pair);
  return [pair];
}

try {
  Object.keys(localStorage).forEach(recall);
} catch {
  // There is no storage. `store` says so once there is something to lose.
}
addEventListener("storage", ({ key }) => announce(recall(key)));
