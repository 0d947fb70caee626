// Writes the corpus of `live` and `peers` to standard output, for `agentdex import`.

import { pipeline } from "node:stream/promises";

import { lines } from "./corpus/agents.js";
import { liveRecord } from "./live/corpus.js";

const [count, seed = "1", ...rest] = process.argv.slice(2);
if (rest.length > 0 || ![count, seed].every((text) => /^[1-9]\d*$/.test(text))) {
  console.error("usage: node benches/generate.js COUNT [SEED] > agents.jsonl\n\nBoth are whole numbers above 0.");
  process.exit(2);
}
const text = lines(Number(count), (index) => JSON.stringify(liveRecord(index, Number(seed))));
await pipeline(text, process.stdout);
