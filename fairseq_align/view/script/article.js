// One pair on the page: a picture of each system, of their differences, or of the links to correct.
import { makeAttention } from "./attention.js";
import { isCorrected, isDone, isUnfinished, reset, setDone, workingLinks } from "./corrections.js";
import { hasConfidences, hasGold, letter, names, plural } from "./data.js";
import { make } from "./dom.js";
import { makeLines, paintLines } from "./lines.js";
import { areSame, systemLinks } from "./links.js";
import { comparedMarks, count, systemMarks, workingMarks } from "./marks.js";
import { cellAt, makeMatrix, paintMatrix } from "./matrix.js";
import { meanConfidence } from "./orders.js";

export const systemName = (n) => [make("b", { class: `system-${n % 6}` }, letter(n)), " ", make("bdi", {}, names[n])];

function systemNotes(pair, n) {
  const marks = systemMarks(pair, n);
  const notes = hasGold(pair) ? ["right", "wrong", "missed"].map((kind) => `${count(marks, kind)} ${kind}`) : [plural(marks.length, "link")];
  if (hasConfidences[n] && pair.systems[n].length) notes.push(`confidence ${meanConfidence(pair.systems[n]).toFixed(2)}`);
  return make("small", {}, notes.join(" · "));
}

/** A picture is a <section> that also has its `pair` and its `marks`. An editor has the `system` that it corrects. */
function makePicture(pair, headings, properties) {
  const matrix = makeMatrix(pair), table = matrix.querySelector("table");
  const section = make("section", {}, ...headings, make("div", { class: "drawings" }, makeLines(pair), matrix));
  return Object.assign(section, { pair, table, shaded: pair.possible ?? [], ...properties });
}

function makeEditor(pair, system) {
  const doneBox = make("input", { type: "checkbox", class: "done" });
  const resetButton = make("button", { class: "reset", title: "Go back to the system's links" }, "Reset");
  const picture = makePicture(pair, [make("h3", {}, make("label", {}, doneBox, " Done"), resetButton)], { system, shaded: [] });
  doneBox.onchange = () => setDone(pair, system, doneBox.checked);
  resetButton.onclick = () => {
    doneBox.focus({ preventScroll: true }); // the button is about to be disabled, which would drop the focus
    reset(pair, system);
  };
  picture.classList.add("editor");
  picture.table?.setAttribute("role", "grid");
  if (picture.table) cellAt(picture.table, 0, 0)?.setAttribute("tabindex", 0);
  return picture;
}

function systemPictures(pair, view) {
  if (view === "differences") {
    const headings = names.map((_, n) => make("h3", {}, ...systemName(n), systemNotes(pair, n)));
    return [makePicture(pair, headings, { marks: comparedMarks(pair) })];
  }
  return names.map((name, n) => {
    const heading = make("h3", {}, make("bdi", {}, name), systemNotes(pair, n));
    return makePicture(pair, [heading], { marks: systemMarks(pair, n), hasConfidences: hasConfidences[n] });
  });
}

/** A corrected pair shows the user's links first. The systems' links follow if they add anything. */
function readingPictures(pair, view) {
  if (!isCorrected(pair)) return systemPictures(pair, view);
  const marks = workingMarks(pair, 0);
  const heading = make("h3", {}, "Your links", make("small", {}, `${count(marks, "sure")} sure · ${count(marks, "possible")} possible`));
  const addsNothing = (links, n) => !links.length || areSame(systemLinks(pair, n), workingLinks(pair, n));
  const isEnough = !hasGold(pair) && pair.systems.every(addsNothing);
  return [makePicture(pair, [heading], { marks, shaded: [] }), ...(isEnough ? [] : systemPictures(pair, view))];
}

/** `view` is "differences", "systems", or the number of the system whose links are to be corrected. */
export function makeArticle(pair, view) {
  const heading = make("h2", {}, make("a", { href: `#line=${pair.line}`, class: "line", tabindex: -1 }, `Line ${pair.line}`));
  if ("score" in pair) heading.append(make("small", { class: "score" }, [`score ${pair.score.toFixed(2)}`, ...pair.flags].join(" · ")));
  heading.append(make("small", { class: "state" }), make("button", { class: "correct when-reading", tabindex: -1 }, "Correct"));
  const pictures = typeof view === "number" ? [makeEditor(pair, view)] : readingPictures(pair, view);
  const article = make("article", { "data-line": pair.line }, heading, make("div", { class: "systems" }, ...pictures));
  if (pair.attention) article.append(makeAttention(pair));
  return article;
}

export const isEditor = (picture) => picture.system !== undefined;

function paintState(article, pair) {
  article.classList.toggle("is-done", isDone(pair));
  article.classList.toggle("is-unfinished", isUnfinished(pair));
  const label = isDone(pair) ? "done" : "changed, not done";
  article.querySelector(".state").textContent = isCorrected(pair) ? label : "";
}

/** Draw a picture's links. Call this once it has been laid out, and again whenever its links change. */
export function paint(picture) {
  const { pair, system } = picture;
  if (isEditor(picture)) {
    picture.marks = workingMarks(pair, system);
    picture.querySelector(".done").checked = isDone(pair);
    picture.querySelector(".reset").disabled = !isCorrected(pair);
  }
  paintState(picture.closest("article"), pair);
  paintLines(picture);
  paintMatrix(picture);
}
