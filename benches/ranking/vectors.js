// Made-up embeddings that depend only on the text, and that cluster as real ones do.

import { seeded } from "../corpus/random.js";

export const DIMENSIONS = 384;
/** Components are whole numbers of this many parts, so the mock's four decimals lose nothing. */
export const PARTS = 10_000;

const THEMES = 40;
const CLUSTERS = 1000;
/** Shares of a vector's squared length. Cosines are near 0.55 in a cluster, 0.3 in a theme and 0.13 otherwise. */
const SHARES = { common: 0.13, theme: 0.17, cluster: 0.25, own: 0.45 };

/**
 * A component of a random vector whose squared length is about `share`.
 *
 * @param {import("../corpus/random.js").Random} random
 * @param {number} share
 */
const component = (random, share) => (random() - 0.5) * Math.sqrt((12 * share) / DIMENSIONS);

const CENTRES = Array.from({ length: CLUSTERS }, (_, number) => {
  const [common, theme, cluster] = [seeded(0), seeded(1, number % THEMES), seeded(2, number)];
  const draw = () => component(common, SHARES.common) + component(theme, SHARES.theme) + component(cluster, SHARES.cluster);
  return Float64Array.from({ length: DIMENSIONS }, draw);
});

/**
 * Two hashes, because among 400,000 texts some would share a single one.
 *
 * @param {string} text
 */
function hashes(text) {
  let [first, second] = [0x811c9dc5, 0];
  for (let at = 0; at < text.length; at++) {
    first = Math.imul(first ^ text.charCodeAt(at), 0x01000193);
    second = (Math.imul(second, 31) + text.charCodeAt(at)) >>> 0;
  }
  return [first, second];
}

/**
 * The text's vector in `PARTS`, of about unit length.
 *
 * @param {string} text
 * @param {Int16Array} [vector] Reused, to spare an allocation.
 */
export function vectorOf(text, vector = new Int16Array(DIMENSIONS)) {
  const [first, second] = hashes(text);
  const [centre, random] = [CENTRES[second % CLUSTERS], seeded(first)];
  for (let at = 0; at < DIMENSIONS; at++) vector[at] = (centre[at] + component(random, SHARES.own)) * PARTS;
  return vector;
}

/**
 * @param {Int16Array} left
 * @param {Int16Array} right
 */
function dot(left, right) {
  let sum = 0;
  for (let at = 0; at < DIMENSIONS; at++) sum = (sum + Math.imul(left[at], right[at])) | 0;
  return sum;
}

/**
 * For each query, the places in `texts` of the `count` with the highest cosine, by a full scan.
 *
 * @param {string[]} queries
 * @param {string[]} texts
 * @param {number} count
 */
export function exactNearest(queries, texts, count) {
  const searches = queries.map((query) => ({
    target: vectorOf(query),
    best: /** @type {{ place: number, score: number }[]} */ ([]),
  }));
  const vector = new Int16Array(DIMENSIONS);
  for (const [place, text] of texts.entries()) {
    vectorOf(text, vector);
    const length = Math.sqrt(dot(vector, vector));
    for (const { target, best } of searches) {
      const score = dot(target, vector) / length;
      if (best.length === count && score <= best[count - 1].score) continue;
      best.push({ place, score });
      best.sort((left, right) => right.score - left.score).splice(count);
    }
  }
  return searches.map(({ best }) => best.map(({ place }) => place));
}
