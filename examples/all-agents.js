// Prints every matching agent as a line of JSON, paging by cursor. Needs only Node.js 20.
//
//   node examples/all-agents.js [--endpoint URL] [--page-size N] [SKILL...]
//
// With skills, an agent needs one of them. Set API_KEY if the server needs a key.
// Unlike `skip`, a cursor neither repeats nor misses an agent when others are written meanwhile.

import { parseArgs } from "node:util";

const PAGE = `query ($where: AgentWhereInput, $first: Int, $after: String) {
  searchAgentsGraph(where: $where, first: $first, after: $after) {
    agents { chainId agentId agentName a2aEndpoint a2aSkills }
    hasMore
    endCursor
  }
}`;

/**
 * @param {string} endpoint
 * @param {{ where: object, first: number, after: string | null }} variables
 * @returns {Promise<{ agents: object[], hasMore: boolean, endCursor: string | null }>}
 */
async function fetchPage(endpoint, variables) {
  const key = process.env.API_KEY;
  const response = await fetch(endpoint, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: JSON.stringify({ query: PAGE, variables }),
  }).catch((cause) => {
    throw new Error(`could not reach ${endpoint}`, { cause });
  });
  if (response.status === 401) throw new Error("the server needs a valid key in API_KEY");
  if (!response.ok) throw new Error(`${endpoint} answered with HTTP status ${response.status}`);
  const { data, errors } = await response.json();
  if (errors) throw new Error(errors[0].message);
  return data.searchAgentsGraph;
}

async function main() {
  const { values, positionals: skills } = parseArgs({
    allowPositionals: true,
    options: {
      endpoint: { type: "string", default: "http://127.0.0.1:4000/graphql" },
      "page-size": { type: "string", default: "1000" },
    },
  });
  const first = Number(values["page-size"]);
  if (!Number.isInteger(first) || first < 1) throw new Error("--page-size must be a whole number above 0");
  // An empty list would match nothing.
  const where = skills.length ? { a2aSkills_in: skills } : {};

  let after = null;
  for (;;) {
    const page = await fetchPage(values.endpoint, { where, first, after });
    for (const agent of page.agents) console.log(JSON.stringify(agent));
    if (!page.hasMore) return;
    after = page.endCursor;
  }
}

main().catch((error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
});
