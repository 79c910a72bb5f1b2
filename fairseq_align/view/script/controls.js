// The header and the footer: they show the state of the page, and let the user change it.
import { filters, views } from "./address.js";
import { systemName } from "./article.js";
import { canRedo, canUndo, correctedPairs, isDone, redo, undo } from "./corrections.js";
import { byLine, hasGold, names, pairs } from "./data.js";
import { byId, make, measureBars } from "./dom.js";
import { focusPair, go, goTo, rebuildList, correctedSystem, state, turn } from "./list.js";
import { total } from "./marks.js";
import { openFile } from "./opening.js";
import { orders } from "./orders.js";
import { pin } from "./pointing.js";
import { exportAll, exportDone, saveCorrections } from "./saving.js";

const offeredPair = () => /^\s*#?\d+\s*$/.test(state.search) && byLine.get(Number(state.search.replace("#", "")));

export function toggleCorrecting() {
  go({ view: correctedSystem() === null ? "correct-0" : [...views.keys()][0] });
}

/** Call `undo` or `redo`, and go to the pair that changed. */
export function undoOrRedo(action) {
  pin(null);
  const pair = action();
  if (!pair || document.activeElement.closest("section")?.pair === pair) return;
  goTo(pair, false);
  focusPair();
}

export function showProgress() {
  const corrected = correctedPairs(), done = corrected.filter(isDone).length;
  byId("progress").value = `${done} of ${pairs.length} done${corrected.length > done ? `, ${corrected.length - done} changed but not done` : ""}`;
  byId("undo").disabled = !canUndo();
  byId("redo").disabled = !canRedo();
  byId("export-done").disabled = !done;
}

export function showControls() {
  const isCorrecting = correctedSystem() !== null, offered = offeredPair();
  for (const id of ["search", "sort", "show", "view"]) if (byId(id).value !== state[id]) byId(id).value = state[id];
  for (const id of ["inside", "matrices"]) byId(id).checked = state[id] === "yes";
  document.body.classList.toggle("no-matrices", state.matrices !== "yes");
  document.body.dataset.view = isCorrecting ? "correct" : state.view;
  byId("correct").setAttribute("aria-pressed", isCorrecting);
  byId("offer").hidden = !offered;
  byId("offer").textContent = offered ? `Go to line ${offered.line}` : "";
}

export function setUpControls() {
  const labelsOf = (choices) => [...choices].map(([key, [label]]) => [key, label]);
  const labels = { sort: labelsOf(orders), show: labelsOf(filters), view: [...views] };
  for (const [id, options] of Object.entries(labels)) {
    byId(id).append(...options.map(([value, label]) => make("option", { value }, label)));
    byId(id).onchange = ({ target }) => go({ [id]: target.value, ...(id === "view" ? {} : { line: "" }) });
  }
  for (const id of ["inside", "matrices"]) byId(id).onchange = ({ target }) => go({ [id]: target.checked ? "yes" : "no" });
  // A search is one entry in the history, however many keys it took.
  byId("search").oninput = ({ target }) => go({ search: target.value, line: "" }, !state.search || !target.value);
  byId("search").onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.stopPropagation();
    if (offeredPair()) byId("offer").click();
    else focusPair();
  };
  byId("offer").onclick = () => {
    go({ line: `${offeredPair().line}`, search: "", show: "all" }, false);
    focusPair();
  };
  for (const [id, pages] of [["previous", -1], ["next", 1], ["more", 1]]) {
    byId(id).onclick = ({ target }) => {
      turn(pages);
      if (target.disabled || id === "more") focusPair(); // the button is now disabled or out of sight
    };
  }
  byId("correct").onclick = toggleCorrecting;
  byId("undo").onclick = () => undoOrRedo(undo);
  byId("redo").onclick = () => undoOrRedo(redo);
  byId("save").onclick = saveCorrections;
  byId("export-done").onclick = () => exportDone(correctedSystem());
  byId("export-all").onclick = () => exportAll(correctedSystem());
  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = async ({ target }) => {
    if (target.files.length) await openFile(target.files[0], correctedSystem() ?? 0);
    target.value = "";
    rebuildList();
  };
  // Tab would go from the header to the first pair of the page. It goes to the current pair instead.
  byId("to-pairs").onfocus = ({ relatedTarget }) => {
    if (relatedTarget?.closest("main, .end, footer")) [...document.querySelectorAll("header :is(input, select, button):enabled")].at(-1).focus();
    else focusPair();
  };

  const graded = pairs.filter(hasGold).length;
  byId("legend").hidden = byId("aer").hidden = !graded;
  byId("graded").textContent = graded === 1 ? "one pair that has" : `${graded} pairs that have`;
  byId("totals").append(...names.map((name, n) => make("span", {}, ...(names.length > 1 ? systemName(n) : [make("bdi", {}, name)]), `: ${total(n)}`)));
  for (const bar of document.querySelectorAll("header, footer")) new ResizeObserver(measureBars).observe(bar);
}
