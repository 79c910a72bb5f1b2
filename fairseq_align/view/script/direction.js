// Whether a sentence runs from right to left, even if it has many words in Latin letters.
import { pairs, sideOf } from "./data.js";

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;
const SAMPLE_PAIRS = 200;

/** For each word that has a letter, whether it is right-to-left. */
const scripts = (words) => words.filter((word) => /\p{L}/u.test(word)).map((word) => RIGHT_TO_LEFT.test(word));
const share = (flags) => flags.filter(Boolean).length / flags.length;

function isRightToLeftLanguage(side) {
  const sentences = pairs.slice(0, SAMPLE_PAIRS).map((pair) => scripts(sideOf(pair, side))).filter((flags) => flags.length);
  return share(sentences.map((flags) => flags.includes(true))) > 0.5 && share(sentences.flat()) >= 0.2;
}
const rightToLeftSides = ["i", "j"].filter(isRightToLeftLanguage);

export function direction(pair, side) {
  const flags = scripts(sideOf(pair, side));
  return flags[0] || share(flags) > 0.5 || (rightToLeftSides.includes(side) && flags.includes(true)) ? "rtl" : "ltr";
}
