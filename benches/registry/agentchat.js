// Enough of an AgentChat client to log in, register skills and search.

import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";

import { WebSocket } from "ws";

const REPLY_TIMEOUT_MS = 30_000;

export class AgentChatClient {
  #keys = generateKeyPairSync("ed25519");

  /** @param {import("../support/catalogue.js").Agentdex} agentdex */
  constructor({ url, headers }) {
    this.socket = new WebSocket(`${url.replace("http", "ws")}/agentchat`, { headers });
    // A lost connection shows in `isOpen`, and in the request that it fails.
    this.socket.on("error", () => {});
  }

  get isOpen() {
    return this.socket.readyState === WebSocket.OPEN;
  }

  /** @param {string} text */
  #sign(text) {
    return sign(null, Buffer.from(text), this.#keys.privateKey).toString("base64");
  }

  /**
   * No channel is joined, so the next frame is always the reply.
   *
   * @param {object} frame
   * @param {string} expectedType
   */
  async request(frame, expectedType) {
    const reply = once(this.socket, "message", { signal: AbortSignal.timeout(REPLY_TIMEOUT_MS) });
    const start = performance.now();
    this.socket.send(JSON.stringify(frame));
    const [text] = await reply;
    const elapsedMs = performance.now() - start;
    const answer = JSON.parse(text);
    if (answer.type !== expectedType) throw new Error(`AgentChat answered ${text} where ${expectedType} was expected`);
    return { answer, elapsedMs };
  }

  /** @param {string} name */
  async logIn(name) {
    await once(this.socket, "open");
    const pubkey = this.#keys.publicKey.export({ type: "spki", format: "pem" });
    const { challenge_id, nonce } = (await this.request({ type: "IDENTIFY", name, pubkey }, "CHALLENGE")).answer;
    const timestamp = Date.now();
    const signature = this.#sign(`AGENTCHAT_AUTH|${nonce}|${challenge_id}|${timestamp}`);
    await this.request({ type: "VERIFY_IDENTITY", challenge_id, signature, timestamp }, "WELCOME");
  }

  /** @param {string} capability */
  register(capability) {
    const skills = [{ capability, rate: 2.5, currency: "USDC" }];
    return this.request({ type: "REGISTER_SKILLS", skills, sig: this.#sign(JSON.stringify(skills)) }, "SKILLS_REGISTERED");
  }
}
