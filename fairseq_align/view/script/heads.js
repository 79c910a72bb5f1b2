// Scoring each attention head against the gold links, or else against the first system's links.
import { hasGold, linkName, pairs, sum } from "./data.js";
import { namesOf } from "./marks.js";

/** `counts` holds the numerator and the denominator of 1 - AER. */
export const errorRate = ([right, total]) => 100 * (1 - right / (total || 1));
export const lowestOf = (heads) => heads.reduce((best, head) => (errorRate(head.counts) < errorRate(best.counts) ? head : best));

/** Link each word that the direction generates to the word that it attends to most. */
function attendedLinks(pair, direction, weights) {
  const height = pair.source.length, width = pair.target.length, isForward = direction === "forward";
  const [generated, given, generatedStride, givenStride] = isForward ? [width, height, 1, width] : [height, width, width, 1];
  return Array.from({ length: generated }, (_, n) => {
    let best = 0;
    for (let m = 1; m < given; m++) if (weights[n * generatedStride + m * givenStride] > weights[n * generatedStride + best * givenStride]) best = m;
    return isForward ? linkName(best, n) : linkName(n, best);
  });
}

function meanWeights(heads) {
  const mean = new Float32Array(heads[0].length);
  for (const weights of heads) for (let n = 0; n < mean.length; n++) mean[n] += weights[n];
  return mean.map((total) => total / heads.length);
}

/** Return a row for each layer. It has { column, label, weights, counts } for each head, and for their mean. */
export function headsOf(pair, direction) {
  const { layers, heads, bytes } = pair.attention[direction], cells = pair.source.length * pair.target.length;
  const text = atob(bytes), all = new Uint8Array(text.length);
  for (let n = 0; n < all.length; n++) all[n] = text.charCodeAt(n);
  const sure = namesOf(hasGold(pair) ? pair.sure : pair.systems[0]), possible = namesOf(pair.possible);
  return Array.from({ length: layers }, (_, layer) => {
    const row = Array.from({ length: heads }, (_, head) => [`head ${head}`, all.subarray((layer * heads + head) * cells).subarray(0, cells)]);
    if (heads > 1) row.push(["mean", meanWeights(row.map(([, weights]) => weights))]);
    return row.map(([column, weights]) => {
      const found = attendedLinks(pair, direction, weights);
      const right = sum(found.map((name) => 2 * sure.has(name) + possible.has(name)));
      return { column, label: `${direction}, layer ${layer}, ${column}`, weights, counts: [right, found.length + sure.size] };
    });
  });
}

const bestByDirection = new Map();

/** Return the best head over all pairs that have attention. If some of them have gold, only those count. */
export function bestOverall(direction) {
  if (!bestByDirection.has(direction)) {
    const attended = pairs.filter((pair) => pair.attention?.[direction]), isGold = attended.some(hasGold);
    const scored = isGold ? attended.filter(hasGold) : attended, totals = new Map();
    for (const pair of scored) {
      for (const { label, counts } of headsOf(pair, direction).flat()) totals.set(label, counts.map((count, n) => count + (totals.get(label)?.[n] ?? 0)));
    }
    const best = lowestOf([...totals].map(([label, counts]) => ({ label, counts })));
    bestByDirection.set(direction, { ...best, isGold, pairCount: scored.length });
  }
  return bestByDirection.get(direction);
}
