"use strict";
// Users' text only ever reaches the page as text nodes and attribute values.

const PAGE = 20, MOST_CELLS = 20000;
const MARKS = { link: "●", right: "●", wrong: "✕", missed: "○" };
const byId = (id) => document.getElementById(id);
const { names, pairs } = JSON.parse(byId("data").textContent);
const hasGold = pairs.length > 0 && "sure" in pairs[0];
let shown = pairs, first = 0;

function make(tag, attributes = {}, ...children) {
  const isSvg = tag === "svg" || tag === "line";
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// ---- Links against the gold

const cell = (pair, [i, j]) => i * pair.target.length + j;
const cells = (pair, links = []) => new Set(links.map((link) => cell(pair, link)));

function markLinks(pair, links) {
  const sure = cells(pair, pair.sure), possible = cells(pair, pair.possible), found = cells(pair, links);
  const marks = links.map(([i, j, confidence]) => {
    const at = cell(pair, [i, j]);
    const kind = !hasGold ? "link" : sure.has(at) || possible.has(at) ? "right" : "wrong";
    return { i, j, confidence, kind };
  });
  for (const [i, j] of pair.sure ?? []) if (!found.has(cell(pair, [i, j]))) marks.push({ i, j, kind: "missed" });
  return marks;
}

const count = (marks, kind) => marks.filter((mark) => mark.kind === kind).length;
const errors = (marks) => count(marks, "wrong") + count(marks, "missed");
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const confidence = (links) => (links.length ? sum(links.map((link) => link[2])) / links.length : 0);

for (const pair of pairs) pair.marks = pair.systems.map((links) => markLinks(pair, links));
const isRated = names.map((_, n) => pairs.some((pair) => pair.systems[n].some((link) => link[2] < 1)));

function total(n) {
  const links = sum(pairs.map((pair) => pair.systems[n].length));
  if (!hasGold) return `${links} links`;
  const size = links + sum(pairs.map((pair) => pair.sure.length));
  return `AER ${((100 * sum(pairs.map((pair) => errors(pair.marks[n])))) / (size || 1)).toFixed(1)}`;
}

function differences(pair) {
  const [a, b] = pair.systems.map((links) => cells(pair, links));
  return a.size + b.size - 2 * [...a].filter((at) => b.has(at)).length;
}

// Each order is a name, and a number that is lowest for the pair that comes first.
const orders = [["by line", (pair) => pair.line]];
names.forEach((name, n) => {
  const whose = names.length > 1 ? `: ${name}` : "";
  if (hasGold) orders.push([`most errors${whose}`, (pair) => -errors(pair.marks[n])]);
  if (isRated[n]) orders.push([`least confident${whose}`, (pair) => confidence(pair.systems[n])]);
});
if (names.length > 1) orders.push(["most different", (pair) => -differences(pair)]);

// ---- Drawing a pair. A node's data-i and data-j name the words that it stands for.

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;
function direction(words) {
  const lettered = words.filter((word) => /\p{L}/u.test(word));
  return 2 * lettered.filter((word) => RIGHT_TO_LEFT.test(word)).length > lettered.length ? "rtl" : "ltr";
}

function wordRow(pair, marks, side) {
  const [words, others, other] = side === "i" ? [pair.source, pair.target, "j"] : [pair.target, pair.source, "i"];
  const said = words.map(() => []);
  for (const mark of marks) said[mark[side]].push(others[mark[other]] + (hasGold ? ` (${mark.kind})` : ""));
  const row = make("div", { class: "words", role: "list", dir: direction(words) });
  words.forEach((word, n) => {
    const label = `${word}: ${said[n].join(", ") || "no link"}`;
    const tabindex = side === "i" && n === 0 ? 0 : -1;
    row.append(make("span", { class: "word", role: "listitem", [`data-${side}`]: n, tabindex, "aria-label": label }, word));
  });
  return row;
}

function drawLines(section) {
  const svg = section.querySelector("svg"), origin = svg.getBoundingClientRect();
  const [sources, targets] = [...section.querySelectorAll(".words")].map((row) =>
    [...row.children].map((word) => word.getBoundingClientRect()));
  return () => section.marks.forEach(({ i, j, kind }) => {
    const a = sources[i], b = targets[j];
    svg.append(make("line", {
      class: kind, "data-i": i, "data-j": j,
      x1: a.left + a.width / 2 - origin.left, y1: a.bottom - origin.top,
      x2: b.left + b.width / 2 - origin.left, y2: b.top - origin.top,
    }));
  });
}

function table(pair, fill) {
  if (pair.source.length * pair.target.length > MOST_CELLS) return make("p", {}, "This pair is too long for a matrix.");
  const heading = (word, side, n) =>
    make("th", { scope: side === "i" ? "row" : "col", [`data-${side}`]: n }, make("bdi", {}, word));
  const head = make("tr", {}, make("th"), ...pair.target.map((word, j) => heading(word, "j", j)));
  const rows = pair.source.map((word, i) => make("tr", {}, heading(word, "i", i), ...pair.target.map((_, j) => fill(i, j))));
  return make("table", {}, make("thead", {}, head), make("tbody", {}, ...rows));
}

function matrix(pair, marks, rated) {
  const marked = new Map(marks.map((mark) => [cell(pair, [mark.i, mark.j]), mark]));
  const possible = cells(pair, pair.possible);
  return table(pair, (i, j) => {
    const mark = marked.get(cell(pair, [i, j])), shade = possible.has(cell(pair, [i, j])) ? " possible" : "";
    if (!mark) return make("td", { class: shade });
    const rating = rated && "confidence" in mark ? `, confidence ${mark.confidence.toFixed(2)}` : "";
    const title = `${pair.source[i]} – ${pair.target[j]}: ${mark.kind}${rating}`;
    return make("td", { class: mark.kind + shade, "data-i": i, "data-j": j, title }, MARKS[mark.kind]);
  });
}

function system(pair, n) {
  const marks = pair.marks[n];
  const notes = hasGold ? ["right", "wrong", "missed"].map((kind) => `${count(marks, kind)} ${kind}`) : [`${marks.length} links`];
  if (isRated[n] && pair.systems[n].length) notes.push(`confidence ${confidence(pair.systems[n]).toFixed(2)}`);
  const lines = make("div", { class: "lines" }, wordRow(pair, marks, "i"), wordRow(pair, marks, "j"), make("svg", { "aria-hidden": true }));
  const section = make("section", {},
    make("h3", {}, make("bdi", {}, names[n]), make("small", {}, notes.join(" · "))),
    make("div", { class: "scroll", tabindex: -1 }, lines),
    make("div", { class: "scroll matrix" }, matrix(pair, marks, isRated[n])));
  return Object.assign(section, { marks });
}

// ---- Attention

function heatMaps(pair, name, { layers, heads, bytes }) {
  const all = Uint8Array.from(atob(bytes), (character) => character.charCodeAt(0));
  const width = pair.target.length, size = width * pair.source.length;
  const picker = make("div", { class: "heads", style: `grid-template-columns: repeat(${heads + 1 + (heads > 1)}, auto)` });
  const large = make("div", { class: "scroll" });

  function offer(label, weights) {
    const canvas = make("canvas", { width, height: pair.source.length });
    const image = new ImageData(width, pair.source.length);
    weights.forEach((weight, n) => image.data.set([11, 92, 173, weight], 4 * n));
    canvas.getContext("2d").putImageData(image, 0, 0);
    const button = make("button", { title: label, "aria-label": label, "aria-pressed": false }, canvas);
    button.onclick = () => {
      for (const other of picker.querySelectorAll("button")) other.setAttribute("aria-pressed", other === button);
      large.replaceChildren(make("h3", {}, label), table(pair, (i, j) => {
        const weight = weights[i * width + j] / 255;
        return make("td", { title: weight.toFixed(2), style: `background: color-mix(in srgb, var(--right) ${100 * weight}%, transparent)` });
      }));
    };
    picker.append(button);
  }

  const columns = Array.from({ length: heads }, (_, head) => `head ${head}`).concat(heads > 1 ? ["mean"] : []);
  picker.append(make("span"), ...columns.map((column) => make("span", {}, column)));
  for (let layer = 0; layer < layers; layer++) {
    const own = Array.from({ length: heads }, (_, head) => all.subarray((layer * heads + head) * size).subarray(0, size));
    own.push(Array.from(own[0], (_, n) => sum(own.map((weights) => weights[n])) / heads));
    picker.append(make("span", {}, `layer ${layer}`));
    columns.forEach((column, n) => offer(`${name}, layer ${layer}, ${column}`, own[n]));
  }
  picker.querySelectorAll("button")[Math.max(layers - 2, 0) * columns.length].click();
  return make("div", { class: "attention" }, picker, large);
}

function attention(pair) {
  const details = make("details", {}, make("summary", {}, "Attention"));
  const fill = () => details.append(...Object.entries(pair.attention).map((entry) => heatMaps(pair, ...entry)));
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

// ---- The page

function render() {
  const page = shown.slice(first, first + PAGE);
  byId("pairs").replaceChildren(...page.map((pair) => make("article", { "data-line": pair.line },
    make("h2", {}, `Line ${pair.line}`),
    make("div", { class: "systems" }, ...names.map((_, n) => system(pair, n))),
    ...(pair.attention ? [attention(pair)] : []))));
  // Measure every pair before drawing any, so that the page is laid out once.
  [...document.querySelectorAll("section")].map(drawLines).forEach((draw) => draw());
  byId("count").value = shown.length ? `${first + 1}–${first + page.length} of ${shown.length}` : "No pairs";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= shown.length;
  scrollTo(0, 0);
}

const folded = (text) => text.normalize("NFC").toLowerCase();
function select() {
  const query = folded(byId("search").value.trim().replace(/\s+/g, " ")), key = orders[byId("sort").selectedIndex][1];
  // Words are also joined without spaces, as Chinese is typed.
  const matches = (pair) => (/^#\d+$/.test(query) ? pair.line === Number(query.slice(1)) :
    (pair.text ??= folded([pair.source, pair.target].flatMap((words) => [words.join(" "), joined(words)]).join("\n"))).includes(query));
  const joined = (words) => words.join(" ").replace(/ (?=[^\p{sc=Latin}])|(?<=[^\p{sc=Latin}]) /gu, "");
  shown = (query ? pairs.filter(matches) : pairs).map((pair) => [key(pair), pair]).sort((a, b) => a[0] - b[0]).map(([, pair]) => pair);
  first = 0;
  render();
}

function turn(pages) {
  const next = first + pages * PAGE;
  if (next < 0 || next >= shown.length) return;
  first = next;
  render();
}

/** Light up a word's links and partners, in every system of its pair. */
function point({ target }) {
  for (const node of document.querySelectorAll(".lit, .pointing")) node.classList.remove("lit", "pointing");
  const at = target.closest?.("[data-i], [data-j]");
  if (!at) return;
  const own = Object.entries(at.dataset).map(([side, n]) => `[data-${side}="${n}"]`);
  for (const section of at.closest("article").querySelectorAll("section")) {
    const links = [...section.querySelectorAll(`:is(line, td)${own.join("")}`)];
    const found = links.filter((link) => !link.matches(".missed"));
    const words = found.flatMap(({ dataset }) => [`[data-i="${dataset.i}"]`, `[data-j="${dataset.j}"]`]);
    for (const node of [...links, ...section.querySelectorAll(`:is(.word, th):is(${[...own, ...words]})`)]) node.classList.add("lit");
    section.classList.add("pointing");
  }
}

function move(word, key) {
  const row = word.parentNode, forwards = row.dir === "rtl" ? "ArrowLeft" : "ArrowRight";
  if (key === "ArrowLeft" || key === "ArrowRight") return key === forwards ? word.nextSibling : word.previousSibling;
  const other = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling }[key];
  if (other?.matches(".words")) return other.querySelector(".lit") ?? other.firstChild;
  return { Home: row.firstChild, End: row.lastChild }[key];
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches?.("#search, select")) return;
  const word = target.matches?.(".word") && move(target, key);
  const action = word ? () => word.focus() : { "/": () => byId("search").focus(), n: () => turn(1), p: () => turn(-1) }[key];
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("mouseover", point);
addEventListener("focusin", point);
byId("sort").append(...orders.map(([name]) => make("option", {}, name)));
byId("search").oninput = byId("sort").onchange = select;
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("matrices").onchange = ({ target }) => document.body.classList.toggle("no-matrices", !target.checked);
byId("legend").hidden = !hasGold;
byId("totals").append(...names.map((name, n) => make("span", {}, make("bdi", {}, name), `: ${total(n)}`)));
select();
