// A steady stream of changed agents, piped into one `agentdex import -`.

import { pace } from "./pace.js";

/** A prime, so that the stream visits every agent before it repeats one, in scattered order. */
const STRIDE = 104_729;
/** Beyond this the stream slows to the importer's pace, and does not pile up. */
const MAX_UNREAD_BYTES = 2 << 20;

/** @typedef {{ agentId: string, updatedAtTime: number }} Update */

/**
 * Which agent the stream changes at this place, and for which time.
 *
 * @param {number} serial
 * @param {number} agents
 */
export const updateAt = (serial, agents) => ({ index: (serial * STRIDE) % agents, revision: 1 + Math.floor(serial / agents) });

export class Updates {
  /** How many have been piped in. */
  sent = 0;

  /**
   * @param {import("./catalogue.js").Agentdex} agentdex
   * @param {number} agents
   * @param {(index: number, revision: number) => Update} recordOf
   */
  constructor(agentdex, agents, recordOf) {
    this.importer = agentdex.spawn("import", ["-"]);
    this.agents = agents;
    this.recordOf = recordOf;
  }

  sendNext() {
    const { index, revision } = updateAt(this.sent++, this.agents);
    const record = this.recordOf(index, revision);
    this.importer.child.stdin.write(`${JSON.stringify(record)}\n`);
    return record;
  }

  /**
   * Goes on where the last flow stopped, so that every record is a real change.
   *
   * @param {number} perSecond
   * @param {(update: Update) => void} [onSent]
   * @returns {() => void} Stops the flow.
   */
  flow(perSecond, onSent) {
    const { stdin } = this.importer.child;
    return pace(perSecond, () => {
      if (stdin.writableLength > MAX_UNREAD_BYTES) return;
      const record = this.sendNext();
      onSent?.(record);
    });
  }

  /** Waits until all that was sent is stored. */
  async close() {
    this.importer.child.stdin.end();
    await this.importer.succeeded();
  }
}
