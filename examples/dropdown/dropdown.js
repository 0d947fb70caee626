// A "to agent" dropdown that lists only the agents that meet the chosen intent or skill, and stays current.
// Run `agentdex serve --demo`, and serve this folder on loopback as `FROM_FILE` says. Add `?endpoint=URL` for another server.
// The page shows two commands with which to see the list change.

const FIRST_INTENT = "governance.membership.add";

const SUGGESTIONS = `query ($text: String) { suggestSkills(text: $text, first: 8) { label skillIds count } }`;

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
/** @typedef {{ label: string, skillIds: string[], count: number }} Suggestion */

const RETRY_MS = 2000;
const SETTLE_MS = 200;
const TIME_LIMIT_MS = 20_000;

const FROM_FILE =
  "By default, the server refuses a page that was opened from a file. " +
  "Run `python3 -m http.server 8000 --bind 127.0.0.1 --directory examples/dropdown`, and open http://127.0.0.1:8000/.";

const intentField = /** @type {HTMLSelectElement} */ (document.getElementById("intent"));
const skillField = /** @type {HTMLInputElement} */ (document.getElementById("skill"));
const suggestionList = /** @type {HTMLElement} */ (document.getElementById("suggestions"));
const agentField = /** @type {HTMLSelectElement} */ (document.getElementById("agent"));
const endpointField = /** @type {HTMLInputElement} */ (document.getElementById("endpoint"));
const keyField = /** @type {HTMLInputElement} */ (document.getElementById("key"));
const statusLine = /** @type {HTMLElement} */ (document.getElementById("status"));

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : error);

const authorization = () => (keyField.value ? { Authorization: `Bearer ${keyField.value}` } : undefined);

/** The visitor's choice. It outlasts a new list, for as long as the agent is in it. */
let chosenId = "";

/**
 * @param {string} query
 * @param {object} variables
 * @param {AbortSignal} signal
 */
async function graphql(query, variables, signal) {
  const endpoint = endpointField.value;
  if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint)) {
    throw new Error("the endpoint is no http or https address; correct it under Connection");
  }
  if (/[^ -~]/.test(keyField.value)) throw new Error("that cannot be an API key; correct it under Connection");
  const { status, text } = await post(endpoint, JSON.stringify({ query, variables }), signal);
  signal.throwIfAborted();
  if (status === 401) throw new Error("the server needs a valid API key; enter it under Connection");
  if (status === 429) throw new Error("the server is limiting requests");
  if (status >= 500) throw new Error(`the server is busy or down (HTTP ${status})`);
  const { data, errors } = parsed(text);
  const code = errors?.[0]?.extensions?.code;
  if (code === "GRAPHQL_VALIDATION_FAILED") throw new Error("the server is not an agentdex that knows these queries");
  if (code) throw new Error(`the server refused the request: ${errors[0].message}`);
  if (!data) throw new Error(`${endpoint} is not agentdex's GraphQL endpoint; correct it under Connection`);
  return data;
}

/**
 * A browser's own errors, such as "Failed to fetch", tell a visitor nothing.
 * @param {string} endpoint
 * @param {string} body
 * @param {AbortSignal} signal
 */
async function post(endpoint, body, signal) {
  const deadline = AbortSignal.timeout(TIME_LIMIT_MS);
  const headers = { "Content-Type": "application/json", ...authorization() };
  try {
    const response = await fetch(endpoint, { method: "POST", headers, body, signal: AbortSignal.any([signal, deadline]) });
    return { status: response.status, text: await response.text() };
  } catch (cause) {
    if (deadline.aborted) throw new Error("the server does not answer", { cause });
    // A page is not told whether the server is down or has refused its origin.
    const advice = "check that agentdex runs there, and that its setting server.cors_origins allows this page";
    throw new Error(`${endpoint} cannot be reached; ${advice}`, { cause });
  }
}

/** @param {string} text */
function parsed(text) {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

/**
 * Every match, by id. The first page's `changeCursor` covers whatever changes while the others are read.
 * @param {object} where
 * @param {AbortSignal} signal
 */
async function searchAll(where, signal) {
  /** @type {(after?: string) => Promise<{ agents: Agent[], hasMore: boolean, endCursor: string, changeCursor: string }>} */
  const searchPage = async (after) => (await graphql(SEARCH, { where, after }, signal)).searchAgentsGraph;
  let page = await searchPage();
  const { changeCursor } = page;
  const agents = new Map(page.agents.map((agent) => [agent.id, agent]));
  while (page.hasMore) {
    page = await searchPage(page.endCursor);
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
 * The server's own intents and those of its settings. An option's value is its `where`.
 * @param {AbortSignal} signal
 */
async function showIntents(signal) {
  /** @type {{ intents: string[] }} */
  const { intents } = await graphql("{ intents }", {}, signal);
  for (const name of intents) {
    intentField.append(new Option(name, JSON.stringify({ intent_in: [name] }), false, name === FIRST_INTENT));
  }
}

/** @param {AbortSignal} signal */
async function follow(signal) {
  while (!signal.aborted) {
    try {
      if (intentField.length === 0) await showIntents(signal);
      await searchAndWatch(JSON.parse(intentField.value), signal);
    } catch (error) {
      if (signal.aborted) return;
      statusLine.textContent = `Not up to date: ${messageOf(error)}. Trying again.`;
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
  follow(following.signal);
}

/**
 * Choosing a skill makes it one more intent, under all its spellings.
 * @param {Suggestion} suggestion
 */
function suggestionButton({ label, skillIds, count }) {
  const button = document.createElement("button");
  button.textContent = `${label} (${count})`;
  button.onclick = () => {
    const where = JSON.stringify({ skills_in: skillIds });
    if (![...intentField.options].some(({ value }) => value === where)) intentField.append(new Option(label, where));
    intentField.value = where;
    skillField.value = "";
    suggest();
    restart();
    agentField.focus();
  };
  return button;
}

let suggesting = new AbortController();

async function suggest() {
  // A slow answer to earlier letters must not replace a later one.
  suggesting.abort();
  suggesting = new AbortController();
  const { signal } = suggesting;
  if (!skillField.value.trim()) return suggestionList.replaceChildren();
  try {
    const { suggestSkills } = await graphql(SUGGESTIONS, { text: skillField.value }, signal);
    suggestionList.replaceChildren(...(suggestSkills.length ? suggestSkills.map(suggestionButton) : ["No such skill."]));
  } catch (error) {
    if (!signal.aborted) suggestionList.textContent = `No suggestions: ${messageOf(error)}.`;
  }
}

endpointField.value = new URLSearchParams(location.search).get("endpoint") ?? endpointField.value;
agentField.addEventListener("change", () => (chosenId = agentField.value));
skillField.addEventListener("input", suggest);
// Another server has other intents.
endpointField.addEventListener("change", () => intentField.replaceChildren());
for (const field of [intentField, endpointField, keyField]) field.addEventListener("change", restart);
restart();
