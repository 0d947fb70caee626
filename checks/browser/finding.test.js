// Copies, ids as people paste them, orders, and filters that never act unseen.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import {
  assertAccessible,
  assertContains,
  checkbox,
  eventually,
  launchChromium,
  openPage,
  searchBox,
  showsAgents,
  showsTotal,
  widened,
} from "./browser.js";
import { ADD_MEMBER, CATALOGUE, OWNER, REMOVE_MEMBER, record } from "./catalogue.js";

const address = (pair) => `0x${pair.repeat(20)}`;
const [CONTROLLER, WALLET, REGISTRY] = [address("c0"), address("da"), address("8e")];
const HUGE_CHAIN = "9007199254740993";

const COPIES = Array.from({ length: 223 }, (_, index) =>
  record(1000 + index, `Minted ${index}`, { registration: { description: `Trades tokens, #${index}` } }),
);
const NAMELESS = Array.from({ length: 30 }, (_, index) => ({
  chainId: 8453,
  agentId: 5000 + index,
  agentUri: `ipfs://${index}`,
}));
const OTHERS = [
  record(100, "Émile", {
    endpoint: "https://emile.example/a2a",
    skills: ["letters/write"],
    agentRegistry: `eip155:8453:${REGISTRY}`,
    agentIdentityOwnerAccount: address("11"),
    eoaAgentIdentityOwnerAccount: CONTROLLER,
    agentAccount: WALLET,
    registration: {
      description: "Writes letters.",
      did: "did:web:emile.example",
      registrations: [{ agentId: 100, agentRegistry: `eip155:8453:${REGISTRY}` }],
    },
  }),
  record(100, "Zed", {
    chainId: 1,
    skills: ["letters/read"],
    services: [{ name: "MCP", endpoint: "https://zed.example/mcp", mcpTools: ["stamp"] }],
    registration: { description: "Reads 8004 letters." },
  }),
  record(7000, "Łukasz", { chainId: HUGE_CHAIN, skills: ["letters/sort"] }),
];

describe("finding an agent in the explorer", () => {
  let agentdex, browser;
  before(async () => {
    browser = await launchChromium();
    agentdex = await startAgentdex({ flags: ["--open-registration"] });
    await agentdex.import([...CATALOGUE, ...COPIES, ...NAMELESS, ...OTHERS]);
    const capabilities = [{ type: "tool", name: "lint", permissions: [] }];
    const linter = { id: "linter", name: "Linter", capabilities, endpoint: { type: "http", url: "http://127.0.0.1/" } };
    const options = { method: "POST", headers: agentdex.headers, body: JSON.stringify(linter) };
    assert.equal((await fetch(`${agentdex.url}/api/v1/agents`, options)).status, 201);
    await agentdex.indexed();
  });
  after(() => Promise.all([browser?.close(), agentdex?.close()]));

  const open = (t, query = "") => openPage(t, browser, `${agentdex.url}/${widened(query)}`);
  const names = (page) => page.locator(".hit h3").allTextContents();
  const chips = (page) => page.locator(".chosen-filters .chip").allTextContents();

  test("the first page leads with agents that can be called, and has no nameless one", async (t) => {
    const page = await open(t);
    await showsTotal(page, "51 of 302 agents");
    const shown = await names(page);
    assert.deepEqual(shown.slice(0, 3), ["Émile", "Zed", "Doorkeeper"]);
    assert.deepEqual(
      shown.filter((name) => /^(Minted|Unnamed)/.test(name)),
      ["Minted 0"],
    );
  });

  test("copies are folded into a row that opens the group", async (t) => {
    const page = await open(t, "?q=trades");
    await showsAgents(page, ["Minted 0"]);
    await showsTotal(page, "1 of 223 agents");
    await assertAccessible(page);
    await page.getByRole("button", { name: "Fold copies", pressed: true }).click();
    await page.getByText("Page 1 of 12").waitFor();
    await page.getByRole("button", { name: "Fold copies", pressed: false }).click();
    await page.getByRole("link", { name: "and 222 copies" }).click();
    await page.getByText("Page 1 of 12").waitFor();
    assert.deepEqual(await chips(page), ["One group of copies"]);
    assert.deepEqual((await names(page)).slice(0, 2), ["Minted 222", "Minted 221"]);

    await page.goto(`${agentdex.url}/?sort=newest`);
    await page.getByRole("link", { name: "and 29 other unnamed agents" }).waitFor();
  });

  test("a page's address keeps its place when an agent in front of it goes", async (t) => {
    const page = await open(t, "?sort=oldest");
    await page.getByRole("link", { name: "Next" }).click();
    await page.getByText("Page 2 of").waitFor();
    const second = await names(page);
    assert.equal(second[0], "Worker 21");
    await agentdex.run("remove", ["8453:3"]);
    t.after(() => agentdex.import(CATALOGUE));
    await agentdex.indexed();
    await page.reload();
    await showsAgents(page, second);
    await page.getByRole("link", { name: "Previous" }).click();
    await eventually(async () => (await names(page))[0], "Worker 1");

    await page.goto(`${agentdex.url}/?page=2&after=nonsense`);
    await page.getByRole("link", { name: "Go to the first page" }).click();
    await page.getByText("Page 1 of").waitFor();
  });

  test("ids and accounts are found in every usual spelling", async (t) => {
    const page = await open(t);
    const spellings = {
      Émile: [
        "Base #100",
        "base 100",
        "8453:100",
        "did:8004:8453:100",
        `eip155:8453:${REGISTRY}:100`,
        `eip155:8453/erc721:${REGISTRY}/100`,
        `${agentdex.url}/?agent=8453:100`,
        CONTROLLER,
        `eip155:8453:${WALLET.toUpperCase().replace("X", "x")}`,
        `did:ethr:8453:${WALLET}`,
        `did:pkh:eip155:8453:${CONTROLLER}`,
        "did:web:emile.example",
      ],
      "Émile,Zed": ["100", "#100", "agent 100"],
      Doorkeeper: [`eip155:8453:${OWNER}`],
      Linter: ["rest:linter", "0:rest:linter"],
      Łukasz: [`${HUGE_CHAIN}:7000`, `Chain ${HUGE_CHAIN} #7000`],
      // No agent has this number, so it is a word.
      Zed: ["Ethereum #100", "8004"],
    };
    for (const [expected, texts] of Object.entries(spellings)) {
      for (const text of texts) {
        await searchBox(page).fill(text);
        await searchBox(page).press("Enter");
        await page.locator(".results[aria-busy=false]").waitFor();
        assert.deepEqual([text, String(await names(page))], [text, expected]);
      }
    }
    await searchBox(page).fill(`eip155:8453:${REGISTRY}`);
    await assertContains(page.locator(".results-note").first(), /identity registry of chain 8453/);
    await page.goto(`${agentdex.url}/?agent=did:8004:8453:100`);
    await page.getByRole("heading", { level: 1, name: "Émile" }).waitFor();
  });

  test("a number that was taken for an id can be searched as a word", async (t) => {
    const page = await open(t, "?q=41");
    await assertContains(page.locator(".results-note"), /agent #41 on any chain/);
    await page.getByRole("link", { name: "Search for the words instead" }).click();
    await page.getByRole("link", { name: "Minted 41" }).waitFor();
  });

  test("names sort as in a dictionary, and a huge chain id keeps its digits", async (t) => {
    const page = await open(t, "?under=letters&sort=name");
    await showsAgents(page, ["Émile", "Łukasz", "Zed"]);
    await checkbox(page, `Chain ${HUGE_CHAIN}`).check();
    await showsAgents(page, ["Łukasz"]);
    await page.getByRole("link", { name: "Łukasz" }).click();
    await assertContains(page.locator(".byline"), new RegExp(`Chain ${HUGE_CHAIN} #7000`));
  });

  test("filters by callable and by each check, and ERC-8004 covers imported agents", async (t) => {
    const page = await open(t);
    await checkbox(page, "Callable agents only").check();
    await showsAgents(page, ["Émile", "Zed"]);
    await checkbox(page, "Back-reference").check();
    await showsAgents(page, ["Émile"]);
    // Anyone can write a back-reference, so it earns a row nothing.
    assert.deepEqual(await page.locator(".hit .badge").allTextContents(), ["A2A"]);
    await checkbox(page, "Card signature").check();
    await showsTotal(page, "0 agents");
    assert.deepEqual(await chips(page), ["Back-reference passed", "Card signature passed", "Callable"]);
    await page.getByRole("button", { name: "Clear filters" }).click();
    await checkbox(page, "ERC-8004").check();
    await showsTotal(page, "50 of 301 agents");
  });

  test("ticked skills, branches and chains stay in the panel when nothing matches", async (t) => {
    const page = await open(t, `?q=sourdough&skill=${ADD_MEMBER}&under=weather&chain=1&rating=75`);
    await showsTotal(page, "0 agents");
    for (const name of ["add_member 0", "weather 0", "Ethereum 0"]) {
      assert.equal(await checkbox(page, name).isChecked(), true);
    }
    assert.equal(await page.getByRole("radio", { name: "75+" }).isChecked(), true);
    await assertAccessible(page);
    // A branch with one skill is otherwise drawn as that skill.
    await page.goto(`${agentdex.url}/?under=weather`);
    assert.equal(await checkbox(page, "weather 1").isChecked(), true);
  });

  test('"A2A skills only" and "All" have chips, are cleared, and let a row\'s own skill find it', async (t) => {
    const page = await open(t, `?source=a2a&match=all&skill=${ADD_MEMBER}&skill=${REMOVE_MEMBER}`);
    await showsAgents(page, ["Doorkeeper"]);
    assert.deepEqual((await chips(page)).slice(2), ["All of these skills", "A2A skills only"]);
    await page.getByRole("button", { name: "Clear filters" }).click();
    await showsTotal(page, "51 of 302 agents");
    assert.equal(new URL(page.url()).search, widened());

    await page.getByRole("searchbox", { name: "Find a skill" }).fill("stamp");
    await checkbox(page, "stamp 1").waitFor();
    await checkbox(page, "A2A skills only").check();
    await checkbox(page, "stamp 0").waitFor();
    await page.locator(".results[aria-busy=false]").waitFor();
    await page.getByRole("link", { name: "stamp" }).click();
    await showsAgents(page, ["Zed"]);
  });

  test("ticking a skill under a ticked branch narrows to it, and ticking the branch widens again", async (t) => {
    const page = await open(t, "?under=letters");
    await page.getByRole("button", { name: "Skills under letters" }).click();
    await checkbox(page, "read 1").check();
    await showsAgents(page, ["Zed"]);
    assert.deepEqual(await chips(page), ["letters/read"]);
    await checkbox(page, "letters 3").check();
    await showsAgents(page, ["Émile", "Zed", "Łukasz"]);
    assert.deepEqual(await chips(page), ["letters/*"]);
  });
});
