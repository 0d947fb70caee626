import assert from "node:assert/strict";
import { test } from "node:test";

import { Agentdex } from "../support/agentdex.js";

const DESCRIPTIONS = [
  "Forecasts rain.",
  "Tells you whether to take an umbrella, hour by hour, for any town in the world.",
  "Warns sailors of storms and high waves.",
  "Books trains and ferries, and finds another connection when bad weather cancels one.",
  "Translates contracts.",
];
const AGENTS = DESCRIPTIONS.map((description, id) => ({
  chainId: 1,
  agentId: `${id}`,
  agentCardJson: { name: "Weather", description, url: `https://weather${id}.example.com/a2a` },
}));

const SEARCH = `{ semanticAgentSearch(input: { text: "will the weather be wet tomorrow" }) {
  rankedBy matches { score agent { agentId } } } }`;

/** Imports and embeds one group of agents after another, and then searches. */
async function searchAfter(groups) {
  const agentdex = new Agentdex({ flags: ["--semantic"] });
  try {
    for (const group of groups) {
      await agentdex.import(group);
      await agentdex.embed(["--semantic"]);
    }
    await agentdex.start();
    await agentdex.embeddedTexts();
    return (await agentdex.graphql(SEARCH)).semanticAgentSearch;
  } finally {
    await agentdex.close();
  }
}

test("the default model gives the same scores, whichever texts were embedded together", async () => {
  const together = await searchAfter([AGENTS]);
  const inTwoSteps = await searchAfter([AGENTS.slice(0, 2), AGENTS.slice(2)]);
  assert.equal(together.rankedBy, "WORDS_AND_MEANING");
  assert.equal(together.matches.length, AGENTS.length);
  assert.deepEqual(inTwoSteps, together);
});
