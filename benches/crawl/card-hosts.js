// Mock agent hosts: `node card-hosts.js HOSTS HANGING DELAY_MS` prints one origin per host, each on its
// own 127.0.0.x address. The first HANGING of them accept requests and never answer.
// The others serve cards, answer probes, and have no `robots.txt`.

import { createServer } from "node:http";

import { listen } from "../../checks/support/loopback.js";
import { cardOf, NO_SUCH_TASK } from "./cards.js";

const [hosts, hanging, delayMs] = process.argv.slice(2).map(Number);
let served = 0;

/** @type {import("node:http").RequestListener} */
function answer(request, response) {
  if (request.url === "/robots.txt") return void setTimeout(() => response.writeHead(404).end(), delayMs);
  const isProbe = request.method === "POST";
  const body = isProbe ? NO_SUCH_TASK : JSON.stringify(cardOf(`http://${request.headers.host}${request.url}`, served++));
  setTimeout(() => response.setHeader("content-type", "application/json").end(body), delayMs);
}

const origins = [];
for (let host = 0; host < hosts; host++) {
  const address = `127.0.0.${host + 2}`;
  const server = createServer({ keepAliveTimeout: 0 }, host < hanging ? () => {} : answer);
  origins.push(`http://${address}:${await listen(server, address)}`);
}
console.log(origins.join(" "));
