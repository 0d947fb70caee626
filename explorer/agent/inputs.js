// What the person who runs a copied request must supply, as shell variables.

/** @typedef {{ variable: string, meaning: string }} Input */

/**
 * The names are fixed and numbered, so an agent cannot choose which of a person's variables is sent to it.
 * They differ from `API_KEY`, which holds this server's key in other copied commands.
 */
export class Inputs {
  /** @type {Map<string, Input>} By meaning. */
  #named = new Map();
  /** @type {Map<string, number>} */
  #counts = new Map();

  /**
   * One meaning has one variable, however often it is asked for.
   * @param {"KEY" | "TOKEN" | "USER" | "PASSWORD" | "CERTIFICATE" | "VALUE"} kind
   * @param {string} meaning
   */
  ask(kind, meaning) {
    const known = this.#named.get(meaning);
    if (known) return known;
    const count = (this.#counts.get(kind) ?? 0) + 1;
    const input = { variable: count === 1 ? `AGENT_${kind}` : `AGENT_${kind}_${count}`, meaning };
    this.#counts.set(kind, count);
    this.#named.set(meaning, input);
    return input;
  }

  get all() {
    return [...this.#named.values()];
  }
}
