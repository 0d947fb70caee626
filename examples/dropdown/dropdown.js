// A "to agent" dropdown that lists only the agents with the chosen intent's skill, and stays current.
// Run `agentdex serve --demo`, and serve this folder on loopback as `FROM_FILE` says. Add `?endpoint=URL` for another server.
// The page shows two commands with which to see the list change.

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

const SEARCH = `query ($where: AgentWhereInput, $after: String) {
  searchAgentsGraph(where: $where, first: 500, after: $after, orderBy: createdAtTime, orderDirection: DESC) {
    agents { id agentName health createdAtTime }
    hasMore
    endCursor
    changeCursor
  }
}`;

const CHANGES = `subscription ($where: AgentWhereInput, $after: String) {
  agentChanges(where: $where, after: $after) { kind agentKey agent { id agentName health createdAtTime } }
}`;

/** @typedef {{ id: string, agentName: string, health: string, createdAtTime: number }} Agent */
/** @typedef {{ kind: string, agentKey: string, agent: Agent | null }} Change */

const RETRY_MS = 2000;
const SETTLE_MS = 200;
const TIME_LIMIT_MS = 20_000;

const FROM_FILE =
  "By default, the server refuses a page that was opened from a file. " +
  "Run `python3 -m http.server 8000 --bind 127.0.0.1 --directory examples/dropdown`, and open http://127.0.0.1:8000/.";

/** These agents have no card. They name their skills when they register with the server. */
const REGISTERED = ["REST", "RTFS", "ANNOUNCE", "AGENTCHAT", "STATIC"];

const intentField = /** @type {HTMLSelectElement} */ (document.getElementById("intent"));
const agentField = /** @type {HTMLSelectElement} */ (document.getElementById("agent"));
const endpointField = /** @type {HTMLInputElement} */ (document.getElementById("endpoint"));
const keyField = /** @type {HTMLInputElement} */ (document.getElementById("key"));
const statusLine = /** @type {HTMLElement} */ (document.getElementById("status"));

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const authorization = () => (keyField.value ? { Authorization: `Bearer ${keyField.value}` } : undefined);

/** The visitor's choice. It outlasts a new list, for as long as the agent is in it. */
let chosenId = "";

/**
 * @param {object} variables
 * @param {AbortSignal} signal
 * @returns {Promise<{ agents: Agent[], hasMore: boolean, endCursor: string, changeCursor: string }>}
 */
async function searchPage(variables, signal) {
  const response = await fetch(endpointField.value, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...authorization() },
    body: JSON.stringify({ query: SEARCH, variables }),
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIME_LIMIT_MS)]),
  });
  if (response.status === 401) throw new Error("the server needs a valid API key; enter it under Connection");
  const { data, errors } = await response.json();
  if (errors) throw new Error(errors[0].message);
  return data.searchAgentsGraph;
}

/**
 * Every match, by id. The first page's `changeCursor` covers whatever changes while the others are read.
 * @param {object} where
 * @param {AbortSignal} signal
 */
async function searchAll(where, signal) {
  let page = await searchPage({ where }, signal);
  const { changeCursor } = page;
  const agents = new Map(page.agents.map((agent) => [agent.id, agent]));
  while (page.hasMore) {
    page = await searchPage({ where, after: page.endCursor }, signal);
    for (const agent of page.agents) agents.set(agent.id, agent);
  }
  return { agents, changeCursor };
}

/**
 * Reports each agent that enters, leaves or changes within `where` after the cursor `after`, and rejects when
 * the connection ends. This speaks graphql-transport-ws by hand; an app would use the graphql-ws package.
 * @param {{ where: object, after: string }} variables
 * @param {AbortSignal} signal
 * @param {(change: Change) => void} onChange
 */
function watch(variables, signal, onChange) {
  const socket = new WebSocket(endpointField.value.replace(/^http/, "ws"), "graphql-transport-ws");
  /** @param {object} message */
  const send = (message) => socket.send(JSON.stringify(message));
  const close = () => socket.close();
  signal.addEventListener("abort", close);
  /** @type {number | undefined} */
  let heartbeat;
  return new Promise((_, reject) => {
    // A server that hangs closes nothing, so it has to answer a ping now and then.
    let hasAnswered = false;
    heartbeat = window.setInterval(() => {
      if (!hasAnswered) return reject(new Error("the server does not answer"));
      hasAnswered = false;
      send({ type: "ping" });
    }, TIME_LIMIT_MS);
    socket.onopen = () => send({ type: "connection_init", payload: authorization() });
    socket.onclose = () => reject(new Error("the connection was lost"));
    socket.onmessage = (event) => {
      const { type, payload } = JSON.parse(event.data);
      hasAnswered = true;
      if (type === "connection_ack") send({ type: "subscribe", id: "1", payload: { query: CHANGES, variables } });
      else if (type === "ping") send({ type: "pong" });
      else if (type === "next" && !payload.errors) onChange(payload.data.agentChanges);
      else if (type !== "pong") reject(new Error("the server ended the subscription"));
    };
  }).finally(() => {
    clearInterval(heartbeat);
    signal.removeEventListener("abort", close);
    close();
  });
}

/** @param {Map<string, Agent>} agents */
function showAgents(agents) {
  // If the chosen agent has left, the choice becomes empty rather than another agent.
  if (!agents.has(chosenId)) chosenId = "";
  const options = document.createDocumentFragment();
  options.append(new Option(agents.size ? "Choose an agent" : "No agent can do this", ""));
  const newestFirst = [...agents.values()].sort((left, right) => right.createdAtTime - left.createdAtTime);
  for (const { id, agentName, health } of newestFirst) {
    // Names come from strangers. `Option` takes them as text.
    const label = `${agentName || "Unnamed"} (${id})${health === "OFFLINE" ? " – offline" : ""}`;
    options.append(new Option(label, id, false, id === chosenId));
  }
  agentField.replaceChildren(options);
  statusLine.textContent = `${agents.size} ${agents.size === 1 ? "agent" : "agents"} can do this.`;
}

/**
 * Subscribing from the search's own cursor means that no change falls between the two.
 * @param {object} where
 * @param {AbortSignal} signal
 */
async function searchAndWatch(where, signal) {
  const { agents, changeCursor } = await searchAll(where, signal);
  signal.throwIfAborted();
  showAgents(agents);
  /** @type {number | undefined} */
  let redraw;
  try {
    await watch({ where, after: changeCursor }, signal, ({ kind, agentKey, agent }) => {
      if (kind === "LEFT" || !agent) agents.delete(agentKey);
      else agents.set(agentKey, agent);
      // A burst of changes is drawn once.
      redraw ??= window.setTimeout(() => {
        redraw = undefined;
        if (!signal.aborted) showAgents(agents);
      }, SETTLE_MS);
    });
  } finally {
    clearTimeout(redraw);
  }
}

/**
 * @param {string} skill
 * @param {AbortSignal} signal
 */
async function follow(skill, signal) {
  const where = { or: [{ a2aSkills_in: [skill] }, { skills_in: [skill], origin_in: REGISTERED }] };
  while (!signal.aborted) {
    try {
      await searchAndWatch(where, signal);
    } catch (error) {
      if (signal.aborted) return;
      statusLine.textContent = `Not up to date: ${error instanceof Error ? error.message : error}. Trying again.`;
      if (location.protocol === "file:") statusLine.append(` ${FROM_FILE}`);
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
agentField.addEventListener("change", () => (chosenId = agentField.value));
for (const field of [intentField, endpointField, keyField]) field.addEventListener("change", restart);
restart();
