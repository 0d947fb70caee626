// Keeps this process's connections to the servers that it started, whatever addresses a library has built in.

import { Socket } from "node:net";

/**
 * Refuses every other TCP connection before its host is looked up, until `lift` is called.
 * A library may swallow that error, so check `refused` too.
 *
 * @param {string[]} urls Of servers on loopback.
 */
export function fenceIn(urls) {
  const allowed = urls.map((url) => new URL(url).host);
  if (!allowed.every((host) => host.startsWith("127.0.0.1:"))) throw new Error(`not all on loopback: ${allowed}`);
  /** @type {string[]} */
  const refused = [];
  const { connect } = Socket.prototype;
  /** @param {any[]} args `net.connect` passes its own arguments as one array. */
  Socket.prototype.connect = function (...args) {
    const [first, second] = args.flat();
    const target = typeof first === "object" ? `${first.host}:${first.port}` : `${second}:${first}`;
    if (allowed.includes(target)) return Reflect.apply(connect, this, args);
    refused.push(target);
    process.nextTick(() => this.destroy(new Error(`the connection to ${target} is not allowed`)));
    return this;
  };
  return { refused, lift: () => void (Socket.prototype.connect = connect) };
}
