// A mock of OpenAI's embeddings API: `node embedding-service.js` prints its origin.
// `POST /v1/embeddings` embeds, and `GET /received` tells how many texts it has been sent.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { listen } from "../../checks/support/loopback.js";
import { DIMENSIONS, PARTS, vectorOf } from "./vectors.js";

// Formatting numbers would take longer than all that agentdex does with them. So each possible component is
// formatted once, to eight bytes such as "-0.0123,", which are then copied as one value.
const numerals = Array.from({ length: 2 * PARTS + 1 }, (_, at) => `${(at / PARTS - 1).toFixed(4).padStart(7)},`);
const NUMERALS = new Float64Array(new TextEncoder().encode(numerals.join("")).buffer);
const row = new Float64Array(DIMENSIONS);
const rowBytes = Buffer.from(row.buffer);
const vector = new Int16Array(DIMENSIONS);

let received = 0;

/**
 * @param {string} text
 * @param {number} index
 */
function entry(text, index) {
  vectorOf(text, vector);
  for (let at = 0; at < DIMENSIONS; at++) row[at] = NUMERALS[vector[at] + PARTS];
  return `{"index":${index},"embedding":[${rowBytes.toString("latin1", 0, rowBytes.length - 1)}]}`;
}

const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  response.setHeader("content-type", "application/json");
  if (request.url === "/received") return response.end(String(received));
  if (request.url !== "/v1/embeddings") return response.writeHead(404).end();
  const { input } = /** @type {{ input: string[] }} */ (await json(request));
  received += input.length;
  return response.end(`{"data":[${input.map(entry).join(",")}]}`, "latin1");
});
console.log(`http://127.0.0.1:${await listen(server)}`);
