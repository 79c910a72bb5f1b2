// The user's corrections, with undo and redo. A correction is { links, done, time }. A pair that was
// reset keeps one whose `links` are null, so that an older correction from a file does not come back.
import { linkName, pairs } from "./data.js";
import { areSame, fromRecord, systemLinks } from "./links.js";
import { readStored, watchStorage, writeStored } from "./storage.js";

const UNCORRECTED = { links: null, done: false, time: -1 };
const corrections = new Map(pairs.filter((pair) => pair.correction).map((pair) => [pair, fromRecord(pair.correction, pair)]));
// A step is a list of edits. An edit is { pair, system, before, after }.
const undoSteps = [], redoSteps = [];

export const correctionOf = (pair) => corrections.get(pair) ?? UNCORRECTED;
export const isDone = (pair) => correctionOf(pair).done;
export const isCorrected = (pair) => correctionOf(pair).links !== null;
export const isUnfinished = (pair) => isCorrected(pair) && !isDone(pair);
export const correctedPairs = () => [...corrections.keys()].filter(isCorrected).sort((a, b) => a.line - b.line);
export const canUndo = () => undoSteps.length > 0;
export const canRedo = () => redoSteps.length > 0;

/** Return the pair's corrected links, or else the links of the system with this number. */
export const workingLinks = (pair, system) => correctionOf(pair).links ?? systemLinks(pair, system);

export function isSameCorrection(a, b) {
  return a.done === b.done && (a.links && b.links ? areSame(a.links, b.links) : a.links === b.links);
}

const announce = (changed) => dispatchEvent(new CustomEvent("corrected", { detail: changed }));

/** Take over the pair's stored correction if it is newer, as when another tab has changed it. */
function refresh(pair) {
  const stored = readStored(pair);
  if (stored && stored.time > correctionOf(pair).time) corrections.set(pair, stored);
  return correctionOf(pair);
}

function write(pair, { links, done }, time) {
  corrections.set(pair, { links, done, time: Math.max(time, correctionOf(pair).time + 1) });
  writeStored(pair, corrections.get(pair));
}

/** A pair that is not done and has just the system's links needs no correction. */
function simplified(pair, system, links, done) {
  return done || !areSame(links, systemLinks(pair, system)) ? { links, done } : UNCORRECTED;
}

/** Make one step that can be undone. `changes` is a list of [pair, correction]. */
export function change(changes, system) {
  const step = changes.map(([pair, after]) => ({ pair, system, before: refresh(pair), after }));
  for (const { pair, after } of step) write(pair, after, after.links && "time" in after ? after.time : Date.now());
  undoSteps.push(step);
  redoSteps.length = 0;
  announce(step.map(({ pair }) => pair));
}

/** Reverse only what the edit changed, so that later work from another tab stays. */
function reverse({ pair, system, before, after }) {
  const current = refresh(pair);
  let result = before;
  if (!isSameCorrection(current, after)) {
    const [old, edited, links] = [before, after, current].map((correction) => new Map(correction.links ?? systemLinks(pair, system)));
    for (const name of new Set([...old.keys(), ...edited.keys()])) {
      if (links.get(name) !== edited.get(name)) continue;
      if (old.has(name)) links.set(name, old.get(name));
      else links.delete(name);
    }
    result = simplified(pair, system, links, current.done === after.done ? before.done : current.done);
  }
  write(pair, result, Date.now());
  return { pair, system, before: current, after: result };
}

function reverseLastStep(from, to) {
  const step = from.pop();
  if (!step) return null;
  to.push(step.map(reverse));
  announce(step.map(({ pair }) => pair));
  return step[0].pair;
}

// Both return the pair that changed, or null.
export const undo = () => reverseLastStep(undoSteps, redoSteps);
export const redo = () => reverseLastStep(redoSteps, undoSteps);

/** Make the link one of this `kind`, or remove it if it is that already. Return whether it now exists. */
export function toggleLink(pair, system, i, j, kind) {
  const { done } = refresh(pair), links = new Map(workingLinks(pair, system)), name = linkName(i, j);
  if (links.get(name) === kind) links.delete(name);
  else links.set(name, kind);
  change([[pair, simplified(pair, system, links, done)]], system);
  return links.has(name);
}

export function setDone(pair, system, done) {
  refresh(pair);
  change([[pair, simplified(pair, system, workingLinks(pair, system), done)]], system);
}

export const reset = (pair, system) => change([[pair, UNCORRECTED]], system);

watchStorage((changed) => {
  changed.forEach(refresh);
  announce(changed);
});
