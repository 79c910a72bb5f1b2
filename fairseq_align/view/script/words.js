// Showing a word. Punctuation around it is set apart, because that is not what is linked. Tags stay readable.
import { make } from "./dom.js";

const EDGE = '[\\p{Terminal_Punctuation}\\p{Ps}\\p{Pe}"«»“”„¿¡…]*';
const PUNCTUATED = new RegExp(`^(${EDGE})(.*?[\\p{L}\\p{N}].*?)(${EDGE})$`, "su");
const LONGEST_PUNCTUATED = 100; // a longer word is shown whole, because the pattern would be slow on it
// In tokenized text, a tag may have spaces after its "<" and its "/".
const TAG = /< ?(?:\/ ?)?[a-z][^<>]{0,200}>/gi;

/** Return the punctuation before a word, the word itself, and the punctuation after it. */
const splitOffPunctuation = (word) => (word.length <= LONGEST_PUNCTUATED && PUNCTUATED.exec(word)?.slice(1)) || ["", word, ""];
export const coreOf = (word) => splitOffPunctuation(word)[1];

/** Return the nodes that show a word. The element of class "core" has the word itself. */
export function withCore(word) {
  const [before, core, after] = splitOffPunctuation(word);
  return [before, make("span", { class: "core" }, core), after];
}

/** For each word, return its parts as { text, tag }. `tag` numbers the tag that a part lies in, or is null. */
export function splitAtTags(words) {
  const sentence = words.join(" "), tags = [...sentence.matchAll(TAG)].map(({ index, 0: text }) => [index, index + text.length]);
  let start = 0;
  return words.map((word) => {
    const end = start + word.length, parts = [];
    tags.forEach(([from, to], tag) => {
      if (to <= start || from >= end) return;
      if (from > start) parts.push({ text: sentence.slice(start, from), tag: null });
      parts.push({ text: sentence.slice(Math.max(from, start), Math.min(to, end)), tag });
      start = Math.min(to, end);
    });
    if (start < end || !parts.length) parts.push({ text: sentence.slice(start, end), tag: null });
    start = end + 1;
    return parts;
  });
}

export const hasTags = (parts) => parts.some(({ tag }) => tag !== null);

/** A tag runs from left to right even inside right-to-left text. */
export const withTags = (parts) => parts.map(({ text, tag }) => (tag === null ? text : make("bdi", { class: "tag", dir: "ltr" }, text)));

export function hasTagOfSeveralWords(words) {
  const tags = splitAtTags(words).flat().map(({ tag }) => tag).filter((tag) => tag !== null);
  return new Set(tags).size < tags.length;
}
