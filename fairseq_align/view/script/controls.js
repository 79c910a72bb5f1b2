// The header and the footer: showing the state in them, and changing it from them.
import { filters, views } from "./address.js";
import { systemName } from "./article.js";
import { canRedo, canUndo, doneCount, redo, undo } from "./corrections.js";
import { byLine, hasGold, names, pairs } from "./data.js";
import { byId, make, measureBars } from "./dom.js";
import { openFile, saveAll, saveGold } from "./files.js";
import { focusPair, go, goTo, startSystem, state, turn } from "./list.js";
import { total } from "./marks.js";
import { orders } from "./orders.js";
import { pin } from "./pointing.js";

const offeredPair = () => /^\s*#?\d+\s*$/.test(state.search) && byLine.get(Number(state.search.replace("#", "")));

export function toggleCorrecting() {
  go({ view: startSystem() === null ? "correct-0" : [...views.keys()][0] });
}

/** Undo or redo, and go to the pair that changed. */
export function travelWith(action) {
  pin(null);
  const pair = action();
  if (!pair || document.activeElement.closest("section")?.pair === pair) return;
  goTo(pair, false);
  focusPair();
}

export function showProgress() {
  byId("progress").value = `${doneCount()} of ${pairs.length} done`;
  byId("undo").disabled = !canUndo();
  byId("redo").disabled = !canRedo();
  byId("save").disabled = !doneCount();
}

export function showControls() {
  const isCorrecting = startSystem() !== null, offered = offeredPair();
  for (const id of ["search", "sort", "show", "view"]) if (byId(id).value !== state[id]) byId(id).value = state[id];
  for (const id of ["inside", "matrices"]) byId(id).checked = state[id] === "yes";
  document.body.classList.toggle("no-matrices", state.matrices !== "yes");
  document.body.dataset.view = isCorrecting ? "correct" : state.view;
  byId("correct").setAttribute("aria-pressed", isCorrecting);
  byId("offer").hidden = !offered;
  byId("offer").textContent = offered ? `Go to line ${offered.line}` : "";
}

export function setUpControls() {
  const labels = { sort: [...orders].map(([key, [label]]) => [key, label]), show: [...filters], view: [...views] };
  for (const [id, options] of Object.entries(labels)) {
    byId(id).append(...options.map(([value, label]) => make("option", { value }, label)));
    byId(id).onchange = ({ target }) => go({ [id]: target.value, ...(id === "view" ? {} : { line: "" }) });
  }
  for (const id of ["inside", "matrices"]) byId(id).onchange = ({ target }) => go({ [id]: target.checked ? "yes" : "no" });
  // A search is one step for Back, however many keys it took.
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
  byId("previous").onclick = () => turn(-1);
  byId("next").onclick = byId("more").onclick = () => turn(1);
  byId("correct").onclick = toggleCorrecting;
  byId("undo").onclick = () => travelWith(undo);
  byId("redo").onclick = () => travelWith(redo);
  byId("save").onclick = () => saveGold(startSystem());
  byId("save-all").onclick = () => saveAll(startSystem());
  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = async ({ target }) => {
    await openFile(target.files[0], startSystem() ?? 0);
    target.value = "";
  };

  const graded = pairs.filter(hasGold).length;
  byId("legend").hidden = byId("aer").hidden = !graded;
  byId("graded").textContent = graded === 1 ? "one pair that has" : `${graded} pairs that have`;
  byId("totals").append(...names.map((name, n) => make("span", {}, ...(names.length > 1 ? systemName(n) : [make("bdi", {}, name)]), `: ${total(n)}`)));
  for (const bar of document.querySelectorAll("header, footer")) new ResizeObserver(measureBars).observe(bar);
}
