// Heat maps of every layer and head, and which of them best matches the links.
import { hasGold, linkName, names, sum } from "./data.js";
import { make } from "./dom.js";
import { namesOf } from "./marks.js";
import { makeMatrix } from "./matrix.js";

const shade = (weight) => `color-mix(in srgb, var(--right) ${100 * weight}%, transparent)`;

/** Link each word that the direction generates to the one it attends to most. Give 1 less the AER of that. */
function agreement(pair, direction, weights) {
  const sure = namesOf(hasGold(pair) ? pair.sure : pair.systems[0]), possible = namesOf(pair.possible);
  const isForward = direction === "forward", [generated, given] = isForward ? [pair.target, pair.source] : [pair.source, pair.target];
  const found = generated.map((_, n) => {
    const links = given.map((_, m) => (isForward ? [m, n] : [n, m])), weight = ([i, j]) => weights[i * pair.target.length + j];
    return linkName(...links.reduce((best, link) => (weight(link) > weight(best) ? link : best)));
  });
  return sum(found.map((name) => (sure.has(name) ? 2 : possible.has(name) ? 1 : 0))) / (found.length + sure.size);
}

function thumbnail(pair, weights) {
  const width = pair.target.length, height = pair.source.length;
  const canvas = make("canvas", { width, height }), image = new ImageData(width, height);
  weights.forEach((weight, n) => image.data.set([11, 92, 173, weight], 4 * n));
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function heatMaps(pair, direction, { layers, heads, bytes }) {
  const all = Uint8Array.from(atob(bytes), (character) => character.charCodeAt(0));
  const width = pair.target.length, cells = width * pair.source.length;
  const columns = Array.from({ length: heads }, (_, head) => `head ${head}`).concat(heads > 1 ? ["mean"] : []);
  const picker = make("div", { class: "heads", style: `grid-template-columns: repeat(${columns.length + 1}, auto)` },
    make("span"), ...columns.map((column) => make("span", {}, column)));
  const large = make("div", { class: "large" }), offered = [];

  function offer(label, weights) {
    const score = agreement(pair, direction, weights), title = `${label}: AER ${(100 * (1 - score)).toFixed(0)}`;
    const button = make("button", { title, "aria-label": title, "aria-pressed": false }, thumbnail(pair, weights));
    button.onclick = () => {
      for (const other of picker.querySelectorAll("button")) other.setAttribute("aria-pressed", other === button);
      large.replaceChildren(make("h3", {}, label), makeMatrix(pair, (i, j) => {
        const weight = weights[i * width + j] / 255;
        return make("td", { title: weight.toFixed(2), style: `background: ${shade(weight)}` });
      }));
    };
    picker.append(button);
    offered.push({ button, title, score });
  }

  for (let layer = 0; layer < layers; layer++) {
    const own = Array.from({ length: heads }, (_, head) => all.subarray((layer * heads + head) * cells).subarray(0, cells));
    own.push(Array.from(own[0], (_, n) => sum(own.map((weights) => weights[n])) / heads));
    picker.append(make("span", {}, `layer ${layer}`));
    columns.forEach((column, n) => offer(`${direction}, layer ${layer}, ${column}`, own[n]));
  }
  const best = offered.reduce((a, b) => (b.score > a.score ? b : a));
  best.button.classList.add("best");
  best.button.click();
  const caption = make("p", { class: "closest" }, "★ Closest to ", ...(hasGold(pair) ? ["the gold"] : ["the links of ", make("bdi", {}, names[0])]), ` in this pair is ${best.title}.`);
  return make("div", { class: "attention" }, make("div", {}, picker, caption), large);
}

export function makeAttention(pair) {
  const details = make("details", {}, make("summary", {}, "Attention"));
  const scale = make("p", { class: "scale" }, "Attention from 0", make("span", { style: `background: linear-gradient(to right, ${shade(0)}, ${shade(1)})` }), "to 1");
  const fill = () => details.append(scale, ...Object.entries(pair.attention).map((entry) => heatMaps(pair, ...entry)));
  details.addEventListener("toggle", fill, { once: true });
  return details;
}
