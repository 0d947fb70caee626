// Cache settings for urql's Graphcache: `cacheExchange(cacheSettings)`.

const TYPES_WITH_UNIQUE_ID = ["Agent", "RepFeedback", "ValidationRequest"];

/**
 * Makes a search with `after` give the `agents` of all pages up to that one.
 *
 * @type {import("@urql/exchange-graphcache").Resolver}
 */
function joinPages(_parent, { after, ...search }, cache, { parentKey, fieldName }) {
  /** @param {unknown} cursor */
  const pageAfter = (cursor) => {
    const args = cursor ? { ...search, after: String(cursor) } : search;
    return /** @type {string | undefined} */ (cache.resolve(parentKey, fieldName, Object.keys(args).length ? args : null));
  };
  const wanted = pageAfter(after);
  if (!after || !wanted) return wanted;

  // An agent that changed between two pages can be on both.
  const agents = new Set();
  let page = pageAfter(null);
  while (page) {
    const listed = cache.resolve(page, "agents");
    if (!Array.isArray(listed)) break;
    for (const agent of listed) agents.add(agent);
    if (page === wanted) return { __typename: "AgentSearchResult", agents: [...agents] };
    const cursor = cache.resolve(page, "endCursor");
    page = cursor ? pageAfter(cursor) : undefined;
  }
  // The cached pages do not lead to this one.
  return wanted;
}

/** @type {import("@urql/exchange-graphcache").CacheExchangeOpts} */
export const cacheSettings = {
  // Objects of every other type are stored inside their parent.
  keys: new Proxy({}, { get: (_, type) => (TYPES_WITH_UNIQUE_ID.includes(String(type)) ? undefined : () => null) }),
  resolvers: { Query: { searchAgentsGraph: joinPages } },
};
