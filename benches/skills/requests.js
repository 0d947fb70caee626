// The requests that are measured, each with the check of its answer.

import assert from "node:assert/strict";

/**
 * @typedef {import("./scan.js").Scan} Scan
 * @typedef {Scan["skills"][number]} Skill
 * @typedef {{ skill: { skillId: string }, agent: { agentId: string } }} SkillMatch
 * @typedef {{ query: string, check: (result: any) => void }} Request Its one root field has the alias `result`.
 */

const PAGE_SIZE = 20;
const SUGGESTIONS = 10;
const AGENT_FIELDS = "chainId agentId agentName";

/**
 * @param {string} condition
 * @param {() => number[]} matches In ascending order.
 * @returns {Request}
 */
function filterRequest(condition, matches) {
  return {
    query: `{ result: searchAgentsGraph(where: { ${condition} }, first: ${PAGE_SIZE}) { total agents { ${AGENT_FIELDS} } } }`,
    check({ total, agents }) {
      const expected = matches();
      const page = agents.map((/** @type {{ agentId: string }} */ { agentId }) => Number(agentId));
      assert.ok(total > 0, "nothing was found");
      assert.deepEqual({ total, page }, { total: expected.length, page: expected.slice(-PAGE_SIZE).reverse() });
    },
  };
}

/**
 * All spellings of a skill, as a suggestion gives them.
 *
 * @param {Skill} skill
 */
export const skillsIn = ({ usedIds, agents }) => filterRequest(`skills_in: ${JSON.stringify([...usedIds])}`, () => agents);

/**
 * @param {Scan} scan
 * @param {Skill} skill
 */
export const skillsMatch = (scan, { words }) =>
  filterRequest(`skills_match: ["${words.join(" ")}"]`, () => scan.agentsMatching(words));

/**
 * @param {Scan} scan
 * @param {string} text
 * @returns {Request}
 */
export function suggestSkills(scan, text) {
  return {
    query: `{ result: suggestSkills(text: "${text}", first: ${SUGGESTIONS}) { label skillIds count } }`,
    /** @param {{ label: string, skillIds: string[], count: number }[]} suggestions */
    check(suggestions) {
      const completing = scan.completing(text);
      const suggested = suggestions.map(({ label, skillIds, count }) => {
        const skill = scan.byId.get(label);
        assert.ok(skill && completing.includes(skill), `${label} does not complete the text`);
        assert.deepEqual({ ids: new Set(skillIds), count }, { ids: skill.usedIds, count: skill.agents.length });
        return skill;
      });
      assert.ok(suggested.length > 0, "nothing was suggested");
      assert.equal(new Set(suggested).size, suggested.length, "a skill was suggested twice");
      // Any of several equals may make the list.
      const standing = (/** @type {Skill} */ { hosts, agents }) => [hosts.size, agents.length];
      assert.deepEqual(suggested.map(standing), completing.slice(0, SUGGESTIONS).map(standing));
    },
  };
}

/**
 * @param {Scan} scan
 * @param {Skill} skill
 * @returns {Request}
 */
export function searchSkills(scan, { words }) {
  const fields = `rankedBy total matches { score skill { skillId name description } agent { ${AGENT_FIELDS} } }`;
  return {
    query: `{ result: searchSkills(text: "who can ${words.join(" ")}", first: ${PAGE_SIZE}) { ${fields} } }`,
    /** @param {{ rankedBy: string, total: number, matches: SkillMatch[] }} result */
    check({ rankedBy, total, matches }) {
      assert.deepEqual({ rankedBy, total }, { rankedBy: "WORDS", total: scan.countWithAny(words) });
      assert.equal(matches.length, Math.min(total, PAGE_SIZE));
      const found = matches.map(({ skill: { skillId }, agent: { agentId } }) => {
        const skill = scan.byId.get(skillId);
        assert.ok(skill && skill.agents.includes(Number(agentId)), `agent ${agentId} has no skill ${skillId}`);
        return skill;
      });
      const hasEveryWord = found.some(({ description }) => words.every((word) => description.toLowerCase().includes(word)));
      assert.ok(hasEveryWord, "no skill on the page has every word");
    },
  };
}
