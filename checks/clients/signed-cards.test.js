import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { AgentCard, generateAgentCardSignature, verifyAgentCardSignature } from "@a2a-js/sdk";
import { exportJWK, generateKeyPair } from "jose";

import { startHost } from "../browser/catalogue.js";
import { startAgentdex } from "../support/agentdex.js";
import { loopbackCertificate } from "../support/certificate.js";

const ALGORITHMS = ["ES256", "RS256", "EdDSA"];
const KEYS_PATH = "/keys/signing.json";
const DEFAULT_KEYS_PATH = "/.well-known/jwks.json";

function plainCard(origin) {
  return {
    name: "Notary",
    description: "Witnesses documents.",
    version: "1.0.0",
    supportedInterfaces: [{ url: `${origin}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "witness", name: "Witness", description: "Witnesses one document.", tags: ["legal"] }],
  };
}

/** Full of what the SDK leaves out of the payload, and of text and numbers that JSON writers disagree on. */
function richCard(origin) {
  const params = { zero: 0, no: false, blank: "", none: null, list: ["", 1.5, {}], large: 1e21, "\u{1F58B}": 1, "\uFB01": 2 };
  const flow = { authorizationUrl: `${origin}/login`, tokenUrl: `${origin}/token`, refreshUrl: "", pkceRequired: false };
  return {
    ...plainCard(origin),
    name: 'Notaire "Élodie" \u{1F58B}',
    documentationUrl: "",
    iconUrl: `${origin}/icon.png`,
    provider: { organization: "Étude & fils", url: origin },
    supportedInterfaces: [
      { url: `${origin}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0", tenant: "" },
      { url: `${origin}/rest`, protocolBinding: "HTTP+JSON", protocolVersion: "1.0", tenant: "paris" },
    ],
    capabilities: {
      streaming: false,
      pushNotifications: false,
      extendedAgentCard: true,
      extensions: [
        { uri: "urn:example:seal", description: "", required: false, params },
        { uri: "urn:example:stamp", required: true, params: {} },
      ],
    },
    securitySchemes: {
      key: { apiKeySecurityScheme: { location: "header", name: "X-Key", description: "" } },
      bearer: { httpAuthSecurityScheme: { scheme: "bearer", bearerFormat: "JWT" } },
      oauth: { oauth2SecurityScheme: { flows: { authorizationCode: { ...flow, scopes: { read: "Read", write: "" } } } } },
      openId: { openIdConnectSecurityScheme: { openIdConnectUrl: `${origin}/openid` } },
      certificate: { mtlsSecurityScheme: {} },
    },
    securityRequirements: [{ schemes: { key: { list: [] } } }, { schemes: { oauth: { list: ["read"] } } }],
    defaultOutputModes: [],
    skills: [
      {
        id: "witness",
        name: "Witness",
        description: "Witnesses one document.\nOr two.",
        tags: ["legal"],
        examples: ["Witness my will", "Légalisez ma signature"],
        inputModes: [],
        outputModes: ["application/pdf"],
        securityRequirements: [{ schemes: { oauth: { list: ["write"] } } }],
      },
      { id: "archive", name: "Archive", description: "", tags: [], examples: [], securityRequirements: [] },
    ],
  };
}

async function newKey(alg, kid) {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  return {
    publicKey,
    jwk: { ...(await exportJWK(publicKey)), alg, kid, use: "sig" },
    sign: (card, jku) => generateAgentCardSignature(privateKey, { alg, kid, typ: "JOSE", jku })(card),
  };
}

const keySet = (...keys) => ({ keys: keys.map((key) => key.jwk) });

const CHANGES = {
  name: (card) => (card.name = "Impostor"),
  skill: (card) => (card.skills[0].id = "transfer_funds"),
  address: (card) => (card.supportedInterfaces[0].url += "/elsewhere"),
};

/** The cases, by the name of each one's agent. */
const GENUINE = [
  ...ALGORITHMS.flatMap((alg) => [`${alg}, plain`, `${alg}, rich`]),
  "written by the SDK's own JSON writer",
  "signed with a retired key and a current one",
];
const TAMPERED = ALGORITHMS.flatMap((alg) => Object.keys(CHANGES).map((part) => `${alg}, changed ${part}`));
const [WITHOUT_JKU, ADDED_URL, FOREIGN_KEY, BORROWED_KEY_ID, UNSIGNED, OVER_HTTP] =
  ["without jku", "added url", "foreign key", "borrowed key id", "unsigned", "over http"];

describe("cards signed by the official A2A SDK", () => {
  const [keys, cards] = [new Map(), new Map()];
  let agentdex, home, stranger, insecure, strangerKey, results;

  async function signCards() {
    const jku = home.url + KEYS_PATH;
    for (const alg of ALGORITHMS) {
      const key = await newKey(alg, `key-${alg}`);
      keys.set(alg, key);
      cards.set(`${alg}, plain`, await key.sign(plainCard(home.url), jku));
      cards.set(`${alg}, rich`, await key.sign(richCard(home.url), jku));
      for (const [part, change] of Object.entries(CHANGES)) {
        const card = structuredClone(cards.get(`${alg}, rich`));
        change(card);
        cards.set(`${alg}, changed ${part}`, card);
      }
    }
    home.putJson(KEYS_PATH, keySet(...keys.values()));
    cards.set("written by the SDK's own JSON writer", AgentCard.toJSON(AgentCard.fromJSON(cards.get("ES256, rich"))));
    const signedLongAgo = await (await newKey("ES256", "retired")).sign(plainCard(home.url), jku);
    cards.set("signed with a retired key and a current one", await keys.get("EdDSA").sign(signedLongAgo, jku));
    cards.set(ADDED_URL, { ...cards.get("ES256, plain"), url: `${home.url}/unsigned` });
    cards.set(UNSIGNED, plainCard(home.url));

    const defaultKey = await newKey("ES256", "default");
    home.putJson(DEFAULT_KEYS_PATH, keySet(defaultKey));
    cards.set(WITHOUT_JKU, await defaultKey.sign(plainCard(home.url)));

    strangerKey = await newKey("ES256", "key-ES256");
    stranger.putJson(KEYS_PATH, keySet(strangerKey));
    cards.set(FOREIGN_KEY, await strangerKey.sign(plainCard(home.url), stranger.url + KEYS_PATH));
    cards.set(BORROWED_KEY_ID, await strangerKey.sign(plainCard(home.url), jku));

    insecure.putJson(DEFAULT_KEYS_PATH, keySet(defaultKey));
    cards.set(OVER_HTTP, await defaultKey.sign(plainCard(insecure.url)));
  }

  function publish([name, card], index) {
    const path = `/cards/${index}.json`;
    const host = name === OVER_HTTP ? insecure : home;
    host.putJson(path, card);
    return { chainId: 8453, agentId: index, rawJson: { name, services: [{ name: "A2A", endpoint: host.url + path }] } };
  }

  async function settledResults() {
    const { agents } = await agentdex.graphql("{ agents(limit: 100) { agentName checks { check state detail } } }");
    const found = agents.map(({ agentName, checks }) => [agentName, checks.find(({ check }) => check === "CARD_SIGNATURE")]);
    return found.every(([, { state }]) => state !== "PENDING") && new Map(found);
  }

  before(async () => {
    const certificate = loopbackCertificate();
    [home, stranger, insecure] = [await startHost(certificate), await startHost(certificate), await startHost()];
    await signCards();
    const settings = `[fetch]\nca_file = ${JSON.stringify(certificate.file)}`;
    agentdex = await startAgentdex({ fetches: true, flags: ["--allow-network", "127.0.0.0/8"], settings });
    await agentdex.import([...cards].map(publish));
    results = await agentdex.server.until("every signature is checked", settledResults);
  });
  after(() => Promise.all([agentdex?.close(), home?.close(), stranger?.close(), insecure?.close()]));

  /** Asserts the state, and that the detail has each of the pieces. */
  function assertResult(name, expected, ...pieces) {
    const { state, detail } = results.get(name);
    assert.equal(state, expected, detail);
    for (const piece of pieces) assert.ok(detail.includes(piece), `"${piece}" is not in "${detail}"`);
  }

  const sdkVerifies = (name, key) => verifyAgentCardSignature(async () => key.publicKey)(cards.get(name));

  for (const name of GENUINE) {
    test(`a card passes, and names where its key came from: ${name}`, () => {
      assertResult(name, "PASSED", home.url + KEYS_PATH);
      assert.doesNotMatch(results.get(name).detail, /outside what was signed/);
    });
  }

  test("a rich card passes in the SDKs' payload form, and in no other", () => {
    for (const alg of ALGORITHMS) assertResult(`${alg}, rich`, "PASSED", alg, "the official SDKs' form");
  });

  test("without `jku`, the key comes from the well-known key set", () => {
    assertResult(WITHOUT_JKU, "PASSED", home.url + DEFAULT_KEYS_PATH);
  });

  for (const name of TAMPERED) {
    test(`a card fails, as it does in the SDK: ${name}`, async (t) => {
      // The SDK logs each signature that it refuses.
      t.mock.method(console, "debug", () => {});
      await assert.rejects(sdkVerifies(name, keys.get(name.split(",")[0])), /No valid signatures/);
      assertResult(name, "FAILED", "does not match the card");
    });
  }

  test("a `url` added after signing, which the SDK accepts, fails as unsigned", async () => {
    await sdkVerifies(ADDED_URL, keys.get("ES256"));
    assertResult(ADDED_URL, "FAILED", `${home.url}/unsigned`, "outside what was signed");
  });

  test("a sound signature with a key from another origin fails, and that origin is not asked", async () => {
    await sdkVerifies(FOREIGN_KEY, strangerKey);
    assertResult(FOREIGN_KEY, "FAILED", "another origin");
    assert.deepEqual(stranger.requests, []);
  });

  test("a sound signature with a key that would come over plain http fails", () => {
    assertResult(OVER_HTTP, "FAILED", "serve it over https");
  });

  test("another key under the id of a published one fails", () => {
    assertResult(BORROWED_KEY_ID, "FAILED", "does not match the card");
  });

  test("an unsigned card makes no claim", () => {
    assertResult(UNSIGNED, "ABSENT");
  });

  test("`checks_passed` finds exactly the cards that pass", async () => {
    const { searchAgentsGraph: found } = await agentdex.graphql(
      "{ searchAgentsGraph(where: { checks_passed: [CARD_SIGNATURE] }, first: 100) { agents { agentName } } }",
    );
    assert.deepEqual(found.agents.map(({ agentName }) => agentName).sort(), [...GENUINE, WITHOUT_JKU].sort());
  });
});
