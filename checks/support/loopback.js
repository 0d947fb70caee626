import { once } from "node:events";
import { createServer } from "node:net";

/**
 * Listens on a free port, and returns it.
 *
 * @param {import("node:net").Server} server
 * @param {string} [address]
 */
export async function listen(server, address = "127.0.0.1") {
  await once(server.listen(0, address), "listening");
  return /** @type {import("node:net").AddressInfo} */ (server.address()).port;
}

/** For programs that cannot choose a port themselves. */
export async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}
