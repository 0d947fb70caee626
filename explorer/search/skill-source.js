// What the skill picker asks the server, a short list at a time.

import { graphql } from "../api.js";
import { number } from "../ui/format.js";
import { literal } from "../ui/literals.js";
import { conditions, skillCondition } from "./conditions.js";
import { field, seenByPicker } from "./query.js";
import { bySkill } from "./state.js";

/** @import { Identity } from "./identity.js" */
/** @import { BestAgents, Suggestion } from "./query.js" */
/** @import { OfferedSkill, SkillNode } from "./skill-tree.js" */
/** @import { Search } from "./state.js" */

/** @typedef {{ skills: OfferedSkill[], isCut: boolean }} SkillList */
/** @typedef {ReturnType<typeof skillSource>} SkillSource */

/**
 * `suggestSkills` takes conditions but no text to rank agents by, so a text's best matches stand in for it.
 * @param {Search} search
 * @param {Identity | undefined} identity
 * @param {BestAgents | undefined} best
 */
export function skillSource(search, identity, best) {
  const { a2aOnly } = search;
  const filtered = conditions(seenByPicker(search), identity).where;
  const matching = best ? { id_in: best.agents.map(({ id }) => id) } : filtered;
  const isSample = best?.hasMore ?? false;
  /** @type {Map<string, any>} By query. */
  const answers = new Map();
  /** @type {Map<string, number>} By condition. */
  const totals = new Map();

  /** @type {(query: string, signal: AbortSignal) => Promise<any>} */
  async function ask(query, signal) {
    if (!answers.has(query)) answers.set(query, await graphql(query, { signal }));
    return answers.get(query);
  }

  /** @type {(text: string, first: number, signal: AbortSignal) => Promise<SkillList>} */
  async function suggested(text, first, signal) {
    // A skill that is asked for by name must be found beyond the sample too.
    const where = text && isSample ? filtered : matching;
    const query = `{ ${field("suggestSkills", { text, where, first })} { label skillIds count } }`;
    /** @type {{ suggestSkills: Suggestion[] }} */
    const { suggestSkills } = await ask(query, signal);
    const countsFit = where === matching && !a2aOnly;
    const skills = suggestSkills.map(({ label, skillIds, count }) => ({
      id: label,
      spellings: skillIds,
      count: countsFit ? count : undefined,
    }));
    return { skills, isCut: skills.length === first };
  }

  /** @type {(path: string, first: number, signal: AbortSignal) => Promise<SkillList>} */
  async function commonest(path, first, signal) {
    const counting = field(a2aOnly ? "a2aSkillCounts" : "skillCounts", { under: path || undefined, first });
    const agents = field("searchAgentsGraph", { where: matching, first: 0 });
    /** @type {{ agents: { skills: { skillId: string, count: number }[] } }} */
    const answer = await ask(`{ agents: ${agents} { skills: ${counting} { skillId count } } }`, signal);
    const counts = new Map(answer.agents.skills.map(({ skillId, count }) => [skillId, count]));
    const skills = bySkill([...counts.keys()]).map((spellings) => ({
      id: spellings[0],
      spellings,
      // One agent may use several spellings, so their counts do not add up.
      count: spellings.length === 1 ? counts.get(spellings[0]) : undefined,
    }));
    return { skills, isCut: counts.size === first };
  }

  /** @param {SkillNode} node */
  function conditionOf({ path, spellings }) {
    return literal(skillCondition({ skill: spellings ?? [], under: spellings ? [] : [path], matchAll: false, a2aOnly }));
  }

  return {
    /** Whether it knows only the best of a text's matches. */
    isSample,

    /** The skills that complete a text. */
    find: suggested,

    /**
     * The skills at or below a path; all for an empty one.
     * @type {(path: string, first: number, signal: AbortSignal) => Promise<SkillList>}
     */
    below: (path, first, signal) => (path || a2aOnly ? commonest(path, first, signal) : suggested("", first, signal)),

    /**
     * Counts the agents of the nodes that came without a count, such as branches.
     * @type {(nodes: SkillNode[], signal: AbortSignal) => Promise<void>}
     */
    async count(nodes, signal) {
      const uncounted = nodes.filter((node) => node.count === undefined).map(conditionOf);
      const missing = uncounted.filter((condition) => !totals.has(condition));
      if (missing.length === 0) return;
      const searches = missing.map(
        (condition, index) => `node${index}: searchAgentsGraph(where: { and: [$all, ${condition}] }, first: 0) { total }`,
      );
      const query = `query ($all: AgentWhereInput! = ${literal(matching ?? {})}) { ${searches.join(" ")} }`;
      const answer = await graphql(query, { signal });
      missing.forEach((condition, index) => totals.set(condition, answer[`node${index}`].total));
    },

    /**
     * The agents that ticking the node finds. Over a sample, that is only a lower bound.
     * @param {SkillNode} node
     */
    countLabel(node) {
      const count = node.count ?? totals.get(conditionOf(node));
      if (count === undefined || (isSample && count === 0)) return "";
      return isSample ? `${number(count)}+` : number(count);
    },
  };
}
