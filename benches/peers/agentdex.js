// agentdex's side of the comparison.

import { openCatalogue, startUpdates } from "../live/catalogue.js";
import { skillId } from "../live/words.js";
import { PAGE_SIZE, TOP_SKILLS } from "../support/questions.js";
import { FIELDS } from "./workloads.js";

/** @type {import("./rates.js").Form} */
function searchRequest(skills, { countsSkills }) {
  const where = `where: { skills_in: ${JSON.stringify(skills.map(skillId))} }`;
  const args = countsSkills ? "first: 0" : `first: ${PAGE_SIZE}, orderBy: createdAtTime, orderDirection: DESC`;
  const selection = countsSkills
    ? `counts: skillCounts(first: ${TOP_SKILLS}) { skillId count }`
    : `agents { ${FIELDS.join(" ")} }`;
  return { query: `{ searchAgentsGraph(${where}, ${args}) { ${selection} total } }` };
}

/**
 * @param {import("../live/workspace.js").Workspace} workspace
 * @returns {Promise<import("./rates.js").Entrant>}
 */
export async function agentdexEntrant(workspace) {
  const { agentdex } = await openCatalogue(workspace);
  const updates = startUpdates(agentdex, workspace);
  return {
    name: "agentdex",
    url: `${agentdex.url}/graphql`,
    forms: [searchRequest],
    readAnswer: (answer) => answer.data.searchAgentsGraph,
    write: () => void updates.sendNext(),
    caughtUp: () => agentdex.indexed(),
    async close() {
      await updates.close();
      await agentdex.close();
    },
  };
}
