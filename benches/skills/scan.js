// The right answers, by a plain scan of the corpus.

/** @typedef {import("./corpus.js").Corpus} Corpus */

/** Among skills with this many publishers, a suggestion's number of agents decides. */
const MANY_PUBLISHERS = 50;

export class Scan {
  /** @param {Corpus} corpus */
  constructor(corpus) {
    this.skills = corpus.skills.map((skill) => ({
      ...skill,
      usedIds: /** @type {Set<string>} */ (new Set()),
      hosts: /** @type {Set<number>} */ (new Set()),
      agents: /** @type {number[]} */ ([]),
    }));
    for (let index = 0; index < corpus.agents; index++) {
      const { host, ids } = corpus.traits(index);
      for (const [rank, id] of ids) {
        const { usedIds, hosts, agents } = this.skills[rank];
        usedIds.add(id);
        agents.push(index);
        if (hosts.size < MANY_PUBLISHERS) hosts.add(host);
      }
    }
    this.byId = new Map(this.skills.flatMap((skill) => [...skill.usedIds].map((id) => [id, skill])));
  }

  /**
   * The agents of which one skill has all these words, in ascending order.
   *
   * @param {string[]} words
   */
  agentsMatching(words) {
    const skills = this.skills.filter((skill) => words.every((word) => skill.words.includes(word)));
    return [...new Set(skills.flatMap(({ agents }) => agents))].sort((left, right) => left - right);
  }

  /**
   * The skills that complete a typed text, the best first.
   *
   * @param {string} text
   */
  completing(text) {
    const starts = text.split(" ");
    const skills = this.skills.filter(({ words }) => starts.every((start) => words.some((word) => word.startsWith(start))));
    return skills.sort((left, right) => right.hosts.size - left.hosts.size || right.agents.length - left.agents.length);
  }

  /**
   * How many of all agents' skills have one of these words. A description has those of the id too.
   *
   * @param {string[]} words
   */
  countWithAny(words) {
    const pattern = new RegExp(`\\b(${words.join("|")})\\b`, "i");
    return this.skills.reduce((sum, { description, agents }) => sum + (pattern.test(description) ? agents.length : 0), 0);
  }
}
