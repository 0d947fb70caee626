// The main job: how fast agents become searchable, and how fast the dropdown's query is answered.

import { startAgentdex } from "../checks/support/agentdex.js";
import { ask, fill } from "./support/catalogue.js";
import { settle, versionOf } from "./support/machine.js";
import { DROPDOWN, graphqlRequests } from "./support/questions.js";
import { ms, paragraph, secs, table, verdict, whole } from "./support/report.js";
import { Scan } from "./support/scan.js";
import { measure } from "./support/wrk.js";

/** @param {import("./run.js").Options} options */
export async function core({ agents = 100_000, seconds = 4, seed }) {
  paragraph(`${whole(agents)} agents; ${versionOf("wrk")} on one connection for ${seconds} s.`);
  const agentdex = await startAgentdex();
  const loaded = await fill(agentdex, { agents, seed });
  const row = table("Measure", "Result", "Target");
  row("Import until stored", secs(loaded.storedSeconds), "");
  const rate = `${secs(loaded.seconds)}, ${whole(loaded.rate)} agents/s`;
  row("Import until searchable", rate, verdict("10,000 agents/s", loaded.rate >= 10_000));

  await new Scan({ agents, seed }).verify("agentdex", DROPDOWN, (question) => ask(agentdex, question));
  await settle(agentdex.server);
  const { medianMs, p99Ms } = await measure(`${agentdex.url}/graphql`, graphqlRequests(DROPDOWN), { seconds, connections: 1 });
  row(DROPDOWN.name, `median ${ms(medianMs)}, p99 ${ms(p99Ms)}`, verdict("median of 1.5 ms", medianMs <= 1.5));
  await agentdex.close();
}
