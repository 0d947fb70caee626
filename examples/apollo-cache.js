// Cache settings for Apollo Client: `new InMemoryCache({ typePolicies })`.

/** @type {import("@apollo/client").TypePolicies} */
export const typePolicies = {
  // The deprecated `id` of this type is not unique, so it must not be a cache key.
  AgentMetadata: { keyFields: false },

  // These have no id. Merging lets two queries select different fields without evicting each other.
  Status: { merge: true },
  AgentProvider: { merge: true },
  Reputation: { merge: true },
  IndexingReport: { merge: true },
  FetchReport: { merge: true },

  Query: {
    fields: {
      // `fetchMore({ variables: { after: endCursor } })` adds a page to `agents`.
      searchAgentsGraph: {
        keyArgs: ["where", "text", "textMode", "collapseCopies", "collapseHosts", "first", "skip", "orderBy", "orderDirection"],
        merge(existing, incoming, { args, readField }) {
          const merged = { ...existing, ...incoming };
          if (!args?.after || !existing?.agents || !incoming.agents) return merged;
          // An agent that changed between two pages can be on both.
          const byId = new Map([...existing.agents, ...incoming.agents].map((agent) => [readField("id", agent) ?? agent, agent]));
          return { ...merged, agents: [...byId.values()] };
        },
      },
    },
  },
};
