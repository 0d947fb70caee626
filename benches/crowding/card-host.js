// A host with one large card, which can be made to change on each fetch. Its address to call answers probes.

import { createServer } from "node:http";

import { listen } from "../../checks/support/loopback.js";
import { seeded } from "../corpus/random.js";
import { drawFiller, FILLER_WORDS } from "../corpus/vocabulary.js";
import { NO_SUCH_TASK } from "../crawl/cards.js";

const PATH = "/.well-known/agent-card.json";
const SKILLS = 200;
const DESCRIPTION_CHARS = 960;
export const REFRESH_SECONDS = 2;

/** @param {number} place */
function skillOf(place) {
  const random = seeded(place);
  const words = Array.from({ length: DESCRIPTION_CHARS / 4 }, () => FILLER_WORDS[drawFiller(random)]);
  return { id: `shared/${place}`, description: words.join(" ").slice(0, DESCRIPTION_CHARS) };
}

export async function startCardHost() {
  const skills = Array.from({ length: SKILLS }, (_, place) => skillOf(place));
  const server = createServer((request, response) => {
    if (request.method === "POST") return void response.setHeader("content-type", "application/json").end(NO_SUCH_TASK);
    if (request.url !== PATH) return void response.writeHead(404).end();
    if (host.changesLeft > 0) {
      host.changesLeft--;
      host.revision++;
    }
    const headers = { "cache-control": `max-age=${REFRESH_SECONDS}`, etag: `"${host.revision}"` };
    if (request.headers["if-none-match"] === headers.etag) return void response.writeHead(304, headers).end();
    const card = { name: "Shared", url: origin, skills: [{ id: host.newestSkill() }, ...skills] };
    response.writeHead(200, { ...headers, "content-type": "application/json" }).end(JSON.stringify(card));
  });
  const origin = `http://127.0.0.1:${await listen(server)}`;
  const host = {
    endpoint: `${origin}${PATH}`,
    /** This many of the next fetches find a changed card. */
    changesLeft: 0,
    revision: 0,
    /** Only the present revision has it. */
    newestSkill: () => `revision/${host.revision}`,
    close: () => server.close().closeAllConnections(),
  };
  return host;
}
