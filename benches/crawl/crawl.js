// Fetching cards from many slow hosts while some hang.

import { startAgentdex } from "../../checks/support/agentdex.js";
import { countAgents, fill } from "../support/catalogue.js";
import { cpuSeconds, watchHeap } from "../support/machine.js";
import { mib, paragraph, secs, stopwatch, table, verdict, whole } from "../support/report.js";
import { ALLOW_LOOPBACK, DELAY_MS, HAS_CARD, HOSTS, startCardHosts } from "./cards.js";
import { day } from "./day.js";
import { skew } from "./skew.js";

const HANGING = HOSTS / 20;

/** @param {import("../run.js").Options} options */
export async function crawl({ agents = 20_000, rounds = 24, seed }) {
  const hosts = await startCardHosts({ hanging: HANGING, seed });
  const healthy = Array.from({ length: agents }, (_, index) => index % HOSTS).filter((host) => host >= HANGING).length;
  const setting = `${whole(agents)} cards on ${HOSTS} hosts that answer in ${DELAY_MS} ms, of which ${HANGING} hang`;
  paragraph(
    `${setting}. Timed from the launch of \`serve\` until the skills of every healthy host's cards are searchable. ` +
      "Each card's address to call is probed meanwhile, and each host has the default limit on its rate.",
  );

  // The agents are imported and indexed with fetching off, so that only the crawl is timed.
  const agentdex = await startAgentdex({ flags: ALLOW_LOOPBACK });
  await fill(agentdex, { agents, seed }, hosts.recordOf);
  await agentdex.stop();
  agentdex.options.fetches = true;

  const [elapsed, cpuBefore] = [stopwatch(), cpuSeconds(hosts.program.pid)];
  await agentdex.start();
  const heap = watchHeap(agentdex.server.pid);
  const hasAll = async () => (await countAgents(agentdex, HAS_CARD)) === healthy;
  await agentdex.server.until("all healthy cards are searchable", hasAll, { timeoutMs: 60_000 + 10 * agents, intervalMs: 100 });
  const [seconds, hostsCpu] = [elapsed(), cpuSeconds(hosts.program.pid) - cpuBefore];
  const rate = healthy / seconds;

  const row = table("Healthy cards", "Time", "Cards/s", "Peak heap", "Mock hosts' CPU time", "Target");
  row(whole(healthy), secs(seconds), whole(rate), mib(heap.peak()), secs(hostsCpu), verdict("1,000 cards/s", rate >= 1000));
  await hosts.program.stop();
  await agentdex.close();

  await skew({ agents, seed });
  await day({ agents, hours: rounds, seed });
}
