// Finding words, and counting what they are linked to.
import { otherSide, sideOf } from "./data.js";
import { partners } from "./marks.js";

// Accents, and the vowel points of Hebrew, Arabic and Syriac. The marks of other scripts are letters.
const OPTIONAL_MARKS = /[\u0300-\u036f\u0640]|(?=\p{Mn})[\u0591-\u05c7\u0610-\u06ed\u0730-\u074a]/gu;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\u30fc]/u;
const SPELLINGS = { ς: "σ", "’": "'", œ: "oe", æ: "ae", ß: "ss" };
const IN_A_WORD = "[\\p{L}\\p{N}\\p{M}]";

const folded = (text) => text.toLowerCase().normalize("NFD").replace(OPTIONAL_MARKS, "").replace(/[ς’œæß]/g, (c) => SPELLINGS[c]).normalize("NFC");
const bare = (word) => word.replace(/^\p{P}+|\p{P}+$/gu, "") || word;

/** A RegExp for folded text, or null for an empty query. */
export function patternFor(query, inside) {
  const characters = [...folded(query).trim().replace(/\s+/g, " ").replace(/ ?(\p{P}) ?/gu, "$1")];
  if (!characters.length) return null;
  const isEdge = (character) => !inside && new RegExp(IN_A_WORD, "u").test(character) && !UNSPACED.test(character);
  // Tokenised text has spaces that nobody types: around punctuation, and within an unspaced script.
  const mayPart = (two) => UNSPACED.test(two) || /\p{P}/u.test(two);
  const body = characters.map((character, n) =>
    (n && mayPart(character + characters[n - 1]) ? " ?" : "") + character.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&"));
  const before = isEdge(characters[0]) ? `(?<!${IN_A_WORD})` : "", after = isEdge(characters.at(-1)) ? `(?!${IN_A_WORD})` : "";
  return new RegExp(before + body.join("") + after, "gu");
}

/** Each hit is a side, and the words of it that the pattern covers. */
export function hitsIn(pair, pattern) {
  pair.folded ??= { i: pair.source.map(folded), j: pair.target.map(folded) };
  return Object.entries(pair.folded).flatMap(([side, words]) => [...words.join(" ").matchAll(pattern)].map((match) => {
    const covered = [];
    let start = 0;
    words.forEach((word, n) => {
      if (start < match.index + match[0].length && start + word.length > match.index) covered.push(n);
      start += word.length + 1;
    });
    return { side, words: covered };
  }));
}

/** For each side, give [translation, count] for its hits, commonest first. That of an unlinked hit is "". */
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
