// Finding words, and counting what they are linked to.
import { otherSide, sideOf } from "./data.js";
import { partners } from "./marks.js";

// Accents, and the vowel points of Hebrew, Arabic and Syriac. In other scripts, marks count as letters.
const OPTIONAL_MARKS = /[\u0300-\u036f\u0640]|(?=\p{Mn})[\u0591-\u05c7\u0610-\u06ed\u0730-\u074a]/gu;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\u30fc]/u;
const SPELLINGS = { ς: "σ", "’": "'", œ: "oe", æ: "ae", ß: "ss" };
const IN_A_WORD = "[\\p{L}\\p{N}\\p{M}]";
const DIGIT_SEPARATOR = "[.,:'٫٬\\u00a0\\u202f]";
// In a script without spaces, anything longer is not one word, but text that was not segmented.
const LONGEST_UNSPACED_WORD = 12;

const folded = (text) => text.toLowerCase().normalize("NFD").replace(OPTIONAL_MARKS, "").replace(/[ς’œæß]/g, (c) => SPELLINGS[c]).normalize("NFC");
const bare = (word) => word.replace(/^\p{P}+|\p{P}+$/gu, "") || word;

/** Return what `hitsIn` searches for, or null for an empty query. With `inside`, parts of words match too. */
export function patternFor(query, inside) {
  const characters = [...folded(query).trim().replace(/\s+/g, " ").replace(/ ?(\p{P}) ?/gu, "$1")];
  if (!characters.length) return null;
  // Tokenized text has spaces that nobody types: around punctuation, and within a script without spaces.
  const mayHaveSpace = (two) => UNSPACED.test(two) || /\p{P}/u.test(two);
  const body = characters.map((character, n) =>
    (n && mayHaveSpace(character + characters[n - 1]) ? " ?" : "") + character.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&"));
  function boundary(character, lookaround, moreDigits) {
    if (inside || UNSPACED.test(character) || !new RegExp(IN_A_WORD, "u").test(character)) return "";
    return /\p{N}/u.test(character) ? `(${lookaround}${IN_A_WORD}|${moreDigits})` : `(${lookaround}${IN_A_WORD})`;
  }
  const before = boundary(characters[0], "?<!", `\\p{N}${DIGIT_SEPARATOR}`), after = boundary(characters.at(-1), "?!", `${DIGIT_SEPARATOR}\\p{N}`);
  return { expression: new RegExp(before + body.join("") + after, "gu"), inside };
}

/** Return whether `position` lies between two letters of a word in a script without spaces. */
function cutsUnspacedWord(words, n, position) {
  const word = words[n], isSegmented = words.length > 1 && word.length <= LONGEST_UNSPACED_WORD;
  return isSegmented && position > 0 && [[...word.slice(0, position)].at(-1), [...word.slice(position)][0] ?? ""].every((letter) => UNSPACED.test(letter));
}

/** Return the hits in a pair. Each has a `side`, and the indices of the `words` that it covers. */
export function hitsIn(pair, { expression, inside }) {
  pair.folded ??= { i: pair.source.map(folded), j: pair.target.map(folded) };
  return Object.entries(pair.folded).flatMap(([side, words]) => [...words.join(" ").matchAll(expression)].flatMap((match) => {
    const covered = [], from = match.index, to = from + match[0].length;
    let start = 0;
    for (const [n, word] of words.entries()) {
      if (start < to && start + word.length > from) {
        if (!inside && [from, to].some((edge) => cutsUnspacedWord(words, n, edge - start))) return [];
        covered.push(n);
      }
      start += word.length + 1;
    }
    return [{ side, words: covered }];
  }));
}

/** For each side, return [translation, count] for its hits, most frequent first. An unlinked hit has the translation "". */
export function translations(pairs, pattern, marksOf) {
  const counts = { i: new Map(), j: new Map() };
  for (const pair of pairs) {
    const marks = marksOf(pair);
    for (const { side, words } of hitsIn(pair, pattern)) {
      const linked = [...new Set(words.flatMap((n) => partners(marks, side, n)))].sort((a, b) => a - b);
      const text = linked.map((n) => bare(sideOf(pair, otherSide[side])[n])).join(" "), key = text.toLowerCase();
      const [spelling, seen] = counts[side].get(key) ?? [text, 0];
      counts[side].set(key, [spelling, seen + 1]);
    }
  }
  const sorted = (side) => [...counts[side].values()].sort((a, b) => b[1] - a[1]);
  return { i: sorted("i"), j: sorted("j") };
}
