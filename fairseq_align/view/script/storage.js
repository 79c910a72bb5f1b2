// Keeping corrections in the browser's storage. Each pair has its own key, which is made from its
// words. So work survives changes to the rest of the text, and two tabs can work on different pairs.
import { digest, pairs } from "./data.js";
import { say } from "./dom.js";
import { fromPharaoh, toPharaoh } from "./links.js";

const KEY_PREFIX = "fairseq-align 2 ";
const CLEARING_PROBE = `${KEY_PREFIX}in use`; // if this key is missing, the storage was cleared
const keyOf = (pair) => `${KEY_PREFIX}${pair.hash} ${pair.occurrence ?? 1}`;
const pairsByKey = new Map(pairs.map((pair) => [keyOf(pair), pair]));

const storedValues = new Map(); // what this page has read or written, in case the storage is cleared
let isUnreliable = false, hasUnsavedWork = false;

function readValue(key) {
  const value = localStorage.getItem(key);
  if (value !== null) storedValues.set(key, value);
  return JSON.parse(value);
}

function writeValue(key, value) {
  storedValues.set(key, JSON.stringify(value));
  try {
    if (!localStorage.getItem(CLEARING_PROBE)) restoreMissing();
    localStorage.setItem(key, storedValues.get(key));
  } catch {
    isUnreliable = true;
    say("This browser will not keep your corrections. Save them before you close or reload the page.");
  }
}

/** Write back whatever the storage has lost while the page was open. */
function restoreMissing() {
  localStorage.setItem(CLEARING_PROBE, "yes");
  for (const [key, value] of storedValues) if (localStorage.getItem(key) === null) localStorage.setItem(key, value);
}

/** Return the pair's stored correction, or null. The `links` of a pair that was reset are null. */
export function readStored(pair) {
  try {
    const stored = readValue(keyOf(pair));
    return stored && { ...stored, links: stored.links === null ? null : fromPharaoh(stored.links, pair) };
  } catch {
    return null; // If there is no storage, `writeValue` says so as soon as there is work to lose.
  }
}

export function writeStored(pair, { links, done, time }) {
  hasUnsavedWork = true;
  writeValue(keyOf(pair), { links: links && toPharaoh(links), done, time });
}

/** Return the lines of opened files whose pairs this text does not have. They are saved again unchanged. */
export function readOthers() {
  const key = `${KEY_PREFIX}others ${digest}`;
  try {
    readValue(key);
  } catch {
    // There is no storage, but `storedValues` has what this page wrote.
  }
  return JSON.parse(storedValues.get(key) ?? "[]");
}

export const writeOthers = (records) => writeValue(`${KEY_PREFIX}others ${digest}`, records);

export function noteSaved() {
  hasUnsavedWork = false;
}

/** Format 1 stored [Pharaoh links, done] under a digest of the whole text and a line number. */
function migrateFormat1(pair) {
  const oldKey = `fairseq-align ${digest} ${pair.line}`, copiedKey = `${KEY_PREFIX}copied ${digest} ${pair.line}`;
  const value = localStorage.getItem(oldKey), copied = value && localStorage.getItem(copiedKey);
  if (value === copied) return;
  // The old key stays, because the old page may still be used. What it changes later is newer work.
  const [links, done] = JSON.parse(value);
  if (copied || !readStored(pair)) writeStored(pair, { links: fromPharaoh(links, pair), done, time: copied ? Date.now() : 0 });
  if (!isUnreliable) localStorage.setItem(copiedKey, value);
}

/** Call `onChange` with each pair that has stored work now, and whenever another tab changes a pair. */
export function watchStorage(onChange) {
  function readAll() {
    let keys = [];
    try {
      keys = Object.keys(localStorage);
    } catch {
      return;
    }
    const hasFormat1 = keys.some((key) => key.startsWith(`fairseq-align ${digest} `));
    for (const pair of hasFormat1 ? pairs : []) {
      try {
        migrateFormat1(pair);
      } catch {
        // One damaged entry must not hide the others.
      }
    }
    const found = Object.keys(localStorage).map((key) => pairsByKey.get(key)).filter(Boolean);
    hasUnsavedWork ||= found.length > 0;
    onChange(found);
  }
  readAll();
  // A page that the Back button restores has missed the events of other tabs.
  addEventListener("pageshow", ({ persisted }) => persisted && readAll());
  addEventListener("storage", ({ key }) => {
    if (pairsByKey.has(key)) onChange([pairsByKey.get(key)]);
    if (key === null && storedValues.size) {
      isUnreliable = true;
      say("The browser's storage was cleared. Save your corrections before you close or reload the page.");
      restoreMissing();
    }
  });
  addEventListener("beforeunload", (event) => {
    if (isUnreliable && hasUnsavedWork) event.preventDefault();
  });
  addEventListener("pagehide", () => {
    if (hasUnsavedWork && !isUnreliable) restoreMissing();
  });
}
