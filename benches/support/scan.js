// The right answers, from a plain scan of the corpus. A system is measured only once it gives them.

import assert from "node:assert/strict";

import { agentRecord, agentTraits } from "../corpus/agents.js";
import { ALL_FIELDS, PAGE_SIZE, TOP_SKILLS } from "./questions.js";

const CHECKED_PER_WORKLOAD = 4;
const UNKNOWN_FIELDS = Object.fromEntries(ALL_FIELDS.map((field) => [field, null]));

/**
 * @typedef {import("./questions.js").Question} Question
 * @typedef {{ total: number, agents?: Record<string, unknown>[], counts?: { skillId: string, count: number }[] }} Answer
 */

/**
 * A record as the client sees it.
 *
 * @param {import("../corpus/agents.js").AgentRecord} record
 * @returns {Record<string, unknown>}
 */
export function clientView(record) {
  const { rawJson: registration, chainId, agentId, agentAccount, agentIdentityOwnerAccount } = record;
  return {
    ...UNKNOWN_FIELDS,
    ...record,
    agentName: registration.name,
    eoaAgentIdentityOwnerAccount: agentIdentityOwnerAccount,
    eoaAgentAccount: agentAccount,
    agentCategory: registration.category,
    didIdentity: `did:8004:${chainId}:${agentId}`,
    didAccount: `did:ethr:${agentAccount}`,
    type: registration.type,
    description: registration.description,
    image: registration.image,
    a2aEndpoint: registration.services[0].endpoint,
    mcp: false,
    x402support: registration.x402Support,
    active: registration.active,
    supportedTrust: JSON.stringify(registration.supportedTrust),
    rawJson: JSON.stringify(registration),
  };
}

export class Scan {
  /** @type {Map<Question, ReturnType<typeof agentTraits>[]>} */
  #matches = new Map();

  /** @param {{ agents: number, seed: number }} corpus */
  constructor({ agents, seed }) {
    this.seed = seed;
    this.agents = Array.from({ length: agents }, (_, index) => agentTraits(index, { seed }));
  }

  /** @param {Question} question */
  matches(question) {
    let found = this.#matches.get(question);
    if (!found) {
      const words = question.text?.split(" ") ?? [];
      found = this.agents.filter(
        ({ skills, topics }) =>
          question.skills.some((skill) => skills.includes(skill)) && words.every((word) => topics.includes(word)),
      );
      found.reverse();
      if (question.orderBy === "createdAtTime") found.sort((left, right) => right.createdAtTime - left.createdAtTime);
      this.#matches.set(question, found);
    }
    return found;
  }

  /**
   * Throws unless `ask` answers the workload's first questions as the scan does.
   *
   * @param {string} system
   * @param {import("./questions.js").Workload} workload
   * @param {(question: Question) => Promise<Answer>} ask
   */
  async verify(system, workload, ask) {
    for (const question of workload.questions.slice(0, CHECKED_PER_WORKLOAD)) {
      const answer = await ask(question);
      try {
        assert.equal(answer.total, this.matches(question).length);
        if (!question.fields) this.#verifyCounts(question, answer.counts ?? []);
        else this.#verifyPage(question, answer.agents ?? []);
      } catch (cause) {
        throw new Error(`${system} disagrees with a plain scan on ${JSON.stringify(question)}`, { cause });
      }
    }
  }

  /**
   * @param {Question} question
   * @param {NonNullable<Answer["agents"]>} page
   */
  #verifyPage(question, page) {
    const { fields = [], skip = 0, orderBy } = question;
    const matches = this.matches(question);
    const inOrder = matches.slice(skip, skip + PAGE_SIZE);
    // Each engine has its own idea of relevance, so there any full page of matches is right.
    const chosen = orderBy
      ? inOrder
      : page.flatMap(({ agentId }) => matches.find(({ index }) => String(index) === agentId) ?? []);
    assert.equal(new Set(chosen).size, inOrder.length);
    const views = chosen.map(({ index }) => clientView(agentRecord(index, { seed: this.seed })));
    const expected = views.map((view) => Object.fromEntries(fields.map((field) => [field, view[field]])));
    assert.equal(page.length, expected.length);
    for (const [place, agent] of page.entries()) assert.deepEqual(agent, expected[place]);
  }

  /**
   * @param {Question} question
   * @param {NonNullable<Answer["counts"]>} counts
   */
  #verifyCounts(question, counts) {
    /** @type {Map<string, number>} */
    const held = new Map();
    for (const { skills } of this.matches(question)) for (const skill of skills) held.set(skill, (held.get(skill) ?? 0) + 1);
    // Skills with equal counts may come in any order.
    for (const { skillId, count } of counts) assert.equal(count, held.get(skillId));
    const largest = [...held.values()].sort((left, right) => right - left).slice(0, TOP_SKILLS);
    assert.deepEqual(
      counts.map(({ count }) => count),
      largest,
    );
  }
}
