// Batching for a client that has none, such as urql: `new Client({ fetch: batchingFetch(), preferGetMethod: false })`.

const REQUESTS_PER_BATCH = 100;
const WAIT_MS = 10;

/**
 * A `fetch` that sends the JSON POSTs of one moment together. All must have the same URL and headers.
 *
 * @param {typeof fetch} send
 * @returns {typeof fetch}
 */
export function batchingFetch(send = fetch) {
  /** @type {{ bodies: unknown[], results: Promise<Response[]> } | undefined} */
  let open;

  /** @type {(url: Parameters<typeof fetch>[0], init: RequestInit, bodies: unknown[]) => Promise<Response[]>} */
  async function sendSoon(url, init, bodies) {
    await new Promise((resolve) => setTimeout(resolve, WAIT_MS));
    if (open?.bodies === bodies) open = undefined;
    // Cancelling the first request must not cancel the others.
    const response = await send(url, { ...init, body: `[${bodies.join(",")}]`, signal: null });
    const answer = await response.json();
    // A batch that is refused as a whole has one answer.
    return bodies.map((_, index) => Response.json(Array.isArray(answer) ? answer[index] : answer, { status: response.status }));
  }

  return async (url, init) => {
    if (init?.method !== "POST") return send(url, init);
    if (!open || open.bodies.length === REQUESTS_PER_BATCH) {
      /** @type {unknown[]} */
      const bodies = [];
      open = { bodies, results: sendSoon(url, init, bodies) };
    }
    const index = open.bodies.push(init.body) - 1;
    return (await open.results)[index];
  };
}
