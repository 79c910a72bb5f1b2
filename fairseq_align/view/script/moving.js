// Where the arrow keys lead, among words and among cells.
import { otherSide } from "./data.js";
import { inColumns, wordsOf } from "./lines.js";
import { partners } from "./marks.js";
import { cellAt } from "./matrix.js";
import { placeOf, sidesOf } from "./pointing.js";

const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** Return the first word that this word is linked to, or else the word opposite it. */
function across(picture, side, n) {
  const other = otherSide[side], words = wordsOf(picture, other), [x, y] = picture.ends[side][n];
  const distances = picture.ends[other].map(([a, b]) => (inColumns(picture) ? Math.abs(b - y) : Math.abs(a - x)));
  return words[partners(picture.marks, side, n)[0] ?? distances.indexOf(Math.min(...distances))];
}

function nextWord(place, key) {
  const { picture } = place, [side] = sidesOf(place), words = wordsOf(picture, side), n = place[side];
  if (!STEPS[key]) return { Home: words[0], End: words[words.length - 1] }[key];
  const [down, right] = STEPS[key], forwards = words[n].parentNode.dir === "rtl" ? -right : right;
  const [along, over] = inColumns(picture) ? [down, right] : [forwards, down];
  return along ? words[n + along] : (over > 0) === (side === "i") ? across(picture, side, n) : null;
}

function nextCell({ picture, i, j }, key) {
  const [down, right] = STEPS[key] ?? { Home: [0, -j], End: [0, picture.pair.target.length - 1 - j] }[key];
  return j + right >= 0 ? cellAt(picture.table, i + down, j + right) : null;
}

/** Focus `node`, and make it the only element of its drawing that Tab stops at. */
export function focusOn(node, reveal = true) {
  node.closest(".lines, table").querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  node.tabIndex = 0;
  node.focus({ preventScroll: true });
  if (reveal) node.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** Move the focus from `node`. Return whether `key` is one that moves it. */
export function move(node, key) {
  const place = placeOf(node);
  if (!place || !(key in STEPS || key === "Home" || key === "End")) return false;
  const next = node.matches("td") ? nextCell(place, key) : nextWord(place, key);
  if (next) focusOn(next);
  return true;
}
