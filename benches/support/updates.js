// A steady stream of changed agents, piped into one `agentdex import -`.

import { until } from "../../checks/support/until.js";
import { send } from "./http.js";
import { pace } from "./pace.js";
import { stopwatch } from "./report.js";

/** A prime, so that the stream visits every agent before it repeats one, in scattered order. */
const STRIDE = 104_729;
const VISIBLE = `query ($id: String) { searchAgentsGraph(where: { agentId: $id }) { agents { updatedAtTime } } }`;

/**
 * @param {import("./catalogue.js").Agentdex} agentdex
 * @param {{ agents: number, perSecond: number }} stream
 * @param {(index: number, revision: number) => { agentId: string, updatedAtTime: number }} recordOf
 */
export function streamUpdates(agentdex, { agents, perSecond }, recordOf) {
  const importer = agentdex.spawn("import", ["-"]);
  const elapsed = stopwatch();
  /** @type {number[]} */
  const visibleAfterMs = [];
  /** @type {Promise<void> | undefined} */
  let probe;

  /** @param {ReturnType<typeof recordOf>} record */
  async function timeUntilVisible({ agentId, updatedAtTime }) {
    const sent = performance.now();
    const isVisible = async () => {
      const { answer } = await send("POST", `${agentdex.url}/graphql`, agentdex.headers, {
        query: VISIBLE,
        variables: { id: agentId },
      });
      return answer.data.searchAgentsGraph.agents[0].updatedAtTime >= updatedAtTime;
    };
    await until(`the change to agent ${agentId} is searchable`, isVisible, { intervalMs: 25 });
    visibleAfterMs.push(performance.now() - sent);
    probe = undefined;
  }

  const stopSending = pace(perSecond, (serial) => {
    const record = recordOf((serial * STRIDE) % agents, 1 + Math.floor(serial / agents));
    importer.child.stdin.write(`${JSON.stringify(record)}\n`);
    // One change is followed at a time, so that watching adds little load. Each is sent just after
    // an index commit, which is the worst moment.
    probe ??= timeUntilVisible(record);
  });

  return {
    /** The rate counts only what was stored: it runs until the import has ended. */
    async stop() {
      const sent = stopSending();
      importer.child.stdin.end();
      await importer.succeeded();
      const rate = sent / elapsed();
      await probe;
      return { sent, rate, visibleAfterMs };
    },
  };
}
