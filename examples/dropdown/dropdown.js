// A "to agent" dropdown that lists only the agents with the chosen intent's skill, and stays current.
// Run `agentdex serve --demo`, then open index.html. Add `?endpoint=URL` for another server.

const INTENTS = {
  "Add member": "membership/add_member",
  "Remove member": "membership/remove_member",
  "Verify membership": "membership/verify_membership",
  "Join alliance": "alliance/join_alliance",
  "Leave alliance": "alliance/leave_alliance",
  "Verify alliance membership": "alliance/verify_alliance_membership",
  "Add delegation": "delegation/add_delegation",
  "Revoke delegation": "delegation/revoke_delegation",
  "Verify delegation": "delegation/verify_delegation",
  "Validate name": "trust/trust_validate_name",
  "Validate account": "trust/trust_validate_account",
  "Validate app": "trust/trust_validate_app",
  "Authorize feedback": "trust/trust_feedback_authorization",
};

const SEARCH = `query ($where: AgentWhereInput) {
  searchAgentsGraph(where: $where, first: 50, orderBy: createdAtTime, orderDirection: DESC) {
    agents { id agentName }
    total
    changeCursor
  }
}`;

const CHANGES = `subscription ($where: AgentWhereInput, $after: String) {
  agentChanges(where: $where, after: $after) { kind agentKey }
}`;

const RETRY_MS = 2000;
const SETTLE_MS = 200;

const intentField = /** @type {HTMLSelectElement} */ (document.getElementById("intent"));
const agentField = /** @type {HTMLSelectElement} */ (document.getElementById("agent"));
const endpointField = /** @type {HTMLInputElement} */ (document.getElementById("endpoint"));
const keyField = /** @type {HTMLInputElement} */ (document.getElementById("key"));
const statusLine = /** @type {HTMLElement} */ (document.getElementById("status"));

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const authorization = () => (keyField.value ? { Authorization: `Bearer ${keyField.value}` } : undefined);

/**
 * @param {object} where
 * @param {AbortSignal} signal
 * @returns {Promise<{ agents: { id: string, agentName: string }[], total: number, changeCursor: string }>}
 */
async function search(where, signal) {
  const response = await fetch(endpointField.value, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...authorization() },
    body: JSON.stringify({ query: SEARCH, variables: { where } }),
    signal,
  });
  if (response.status === 401) throw new Error("the server needs a valid API key; enter it under Connection");
  const { data, errors } = await response.json();
  if (errors) throw new Error(errors[0].message);
  return data.searchAgentsGraph;
}

/**
 * Resolves once an agent has entered, left or changed within `where` since the cursor `after`.
 * This speaks the graphql-transport-ws protocol by hand; an app would use the graphql-ws package.
 * @param {{ where: object, after: string }} variables
 * @param {AbortSignal} signal
 */
function nextChange(variables, signal) {
  const socket = new WebSocket(endpointField.value.replace(/^http/, "ws"), "graphql-transport-ws");
  /** @param {object} message */
  const send = (message) => socket.send(JSON.stringify(message));
  const close = () => socket.close();
  signal.addEventListener("abort", close);
  return new Promise((resolve, reject) => {
    socket.onopen = () => send({ type: "connection_init", payload: authorization() });
    socket.onclose = () => reject(new Error("the connection was lost"));
    socket.onmessage = (event) => {
      const { type, payload } = JSON.parse(event.data);
      if (type === "connection_ack") send({ type: "subscribe", id: "1", payload: { query: CHANGES, variables } });
      else if (type === "ping") send({ type: "pong" });
      else if (type === "next" && !payload.errors) resolve(payload.data.agentChanges);
      else if (type !== "pong") reject(new Error("the server ended the subscription"));
    };
  }).finally(() => {
    signal.removeEventListener("abort", close);
    close();
  });
}

/** @param {Awaited<ReturnType<typeof search>>} result */
function showAgents({ agents, total }) {
  const chosen = agentField.value;
  // Names come from strangers. `Option` takes them as text.
  const options = agents.map(
    ({ id, agentName }) => new Option(`${agentName || "Unnamed"} (${id})`, id, false, id === chosen),
  );
  // If the chosen agent has left, the choice becomes empty rather than another agent.
  agentField.replaceChildren(new Option(total ? "Choose an agent" : "No agent can do this", ""), ...options);
  const cutOff = total > agents.length ? ` These are the newest ${agents.length}.` : "";
  statusLine.textContent = `${total} ${total === 1 ? "agent" : "agents"} can do this.${cutOff}`;
}

/**
 * Searches again after each change, which also refills a full list when an agent leaves it.
 * Subscribing from the search's own cursor means that no change falls between the two.
 * @param {string} skill
 * @param {AbortSignal} signal
 */
async function follow(skill, signal) {
  const where = { a2aSkills_in: [skill] };
  while (!signal.aborted) {
    try {
      const result = await search(where, signal);
      showAgents(result);
      await nextChange({ where, after: result.changeCursor }, signal);
      await pause(SETTLE_MS);
    } catch (error) {
      if (signal.aborted) return;
      statusLine.textContent = `Not up to date: ${error instanceof Error ? error.message : error}. Trying again.`;
      await pause(RETRY_MS);
    }
  }
}

let following = new AbortController();

function restart() {
  following.abort();
  following = new AbortController();
  agentField.replaceChildren();
  statusLine.textContent = "Searching…";
  follow(intentField.value, following.signal);
}

intentField.append(
  ...Object.entries(INTENTS).map(([label, skill]) => new Option(label, `governance_and_trust/${skill}`)),
);
endpointField.value = new URLSearchParams(location.search).get("endpoint") ?? endpointField.value;
for (const field of [intentField, endpointField, keyField]) field.addEventListener("change", restart);
restart();
