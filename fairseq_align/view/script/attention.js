// Heat maps of the attention in every layer and head.
import { hasGold, names } from "./data.js";
import { make } from "./dom.js";
import { bestOverall, errorRate, headsOf, lowestOf } from "./heads.js";
import { makeMatrix } from "./matrix.js";

const shade = (weight) => `color-mix(in srgb, var(--right) ${100 * weight}%, transparent)`;
const describe = ({ label, counts }) => `${label}: AER ${errorRate(counts).toFixed(0)}`;
const referenceName = (isGold) => (isGold ? ["the gold"] : ["the links of ", make("bdi", {}, names[0])]);

function thumbnail(pair, weights) {
  const width = pair.target.length, height = pair.source.length;
  const canvas = make("canvas", { width, height }), image = new ImageData(width, height);
  weights.forEach((weight, n) => image.data.set([11, 92, 173, weight], 4 * n));
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function largeMap(pair, { label, weights }) {
  return [make("h3", {}, label), makeMatrix(pair, (i, j) => {
    const weight = weights[i * pair.target.length + j] / 255;
    return make("td", { title: weight.toFixed(2), style: `background: ${shade(weight)}` });
  })];
}

function heatMaps(pair, direction) {
  const rows = headsOf(pair, direction), best = lowestOf(rows.flat()), overall = bestOverall(direction);
  const picker = make("div", { class: "heads", style: `grid-template-columns: repeat(${rows[0].length + 1}, auto)` },
    make("span"), ...rows[0].map(({ column }) => make("span", {}, column)));
  const large = make("div", { class: "large" });
  rows.forEach((heads, layer) => picker.append(make("span", {}, `layer ${layer}`), ...heads.map((head) => {
    const title = describe(head), button = make("button", { title, "aria-label": title, "aria-pressed": head === best }, thumbnail(pair, head.weights));
    button.classList.toggle("best", head === best);
    button.classList.toggle("best-overall", head.label === overall.label);
    button.onclick = () => {
      for (const other of picker.querySelectorAll("button")) other.setAttribute("aria-pressed", other === button);
      large.replaceChildren(...largeMap(pair, head));
    };
    return button;
  })));
  large.append(...largeMap(pair, best));
  const captions = [make("p", { class: "closest" }, "★ Closest to ", ...referenceName(hasGold(pair)), ` in this pair is ${describe(best)}.`)];
  if (overall.pairCount > 1) {
    const text = ` over all ${overall.pairCount} pairs with attention is ${describe(overall)}.`;
    captions.push(make("p", { class: "closest overall" }, "◆ Closest to ", ...referenceName(overall.isGold), text));
  } else picker.querySelector(".best-overall").classList.remove("best-overall");
  return make("div", { class: "attention" }, make("div", {}, picker, ...captions), large);
}

export function makeAttention(pair) {
  const details = make("details", {}, make("summary", {}, "Attention"));
  const scale = make("p", { class: "scale" }, "Attention from 0", make("span", { style: `background: linear-gradient(to right, ${shade(0)}, ${shade(1)})` }), "to 1");
  const fill = () => details.append(scale, ...Object.keys(pair.attention).map((direction) => heatMaps(pair, direction)));
  details.addEventListener("toggle", fill, { once: true });
  return details;
}
