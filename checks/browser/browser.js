// Chromium for the checks, and the assertions that they share.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

import axe from "axe-core";
import { chromium } from "playwright-core";

const TIMEOUT_MS = 60_000;

export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

export const CLIPBOARD = { permissions: ["clipboard-read", "clipboard-write"] };

/** Adds to a search page's query that it lists every agent, and not only those that can be used, one for each host. */
export const widened = (query = "") => `${query}${query ? "&" : "?"}usable=no&hosts=all`;

/** Each of `localNames` resolves to 127.0.0.1. */
export function launchChromium(localNames = []) {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM_BIN ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("install chromium, or set CHROMIUM_BIN to it");
  // No other name resolves, so nothing that an agent declares can lead off this machine.
  const rules = [...localNames.map((name) => `MAP ${name} 127.0.0.1`), "MAP * ~NOTFOUND", "EXCLUDE 127.0.0.1"];
  const onlyLoopback = `--host-resolver-rules=${rules.join(", ")}`;
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", onlyLoopback] });
}

/** Opens a tab for one test. An uncaught error or a breach of the page's security policy fails that test. */
export async function openPage(t, browser, url, options = {}) {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 900 },
    reducedMotion: "reduce",
    ...options,
  });
  context.setDefaultTimeout(TIMEOUT_MS);
  const page = await context.newPage();
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on(
    "console",
    (message) => /Content.Security.Policy|Trusted(HTML|Script)/.test(message.text()) && problems.push(message.text()),
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  return page;
}

/** Like `openPage`, with a clock that runs as usual until the test moves it on. */
export async function openPageWithClock(t, browser, url, options) {
  const page = await openPage(t, browser, "about:blank", options);
  await page.clock.install();
  await page.goto(url);
  return page;
}

/** Waits for `read` to give `expected`, and shows the last difference if it never does. */
export async function eventually(read, expected) {
  const deadline = Date.now() + TIMEOUT_MS;
  let actual = await read();
  while (!isDeepStrictEqual(actual, expected) && Date.now() < deadline) {
    await sleep(25);
    actual = await read();
  }
  assert.deepEqual(actual, expected);
}

export const showsAgents = (page, names) => eventually(() => page.locator(".hit h3").allTextContents(), names);

export const showsTotal = (page, text) => eventually(() => page.locator(".toolbar h2").textContent(), text);

/** Waits for the results, the filters' counts and the skills. */
export async function settled(page) {
  for (const part of [".results", "#filters", ".skill-tree"]) {
    await page.locator(`${part}[aria-busy=false]`).waitFor({ state: "attached" });
  }
}

/** Whether a tap on its middle would reach it, without scrolling. */
export const isInReach = (locator) =>
  locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

export const panel = (page, name) => page.getByRole("region", { name, exact: true });

export const checkbox = (page, name) => page.getByRole("checkbox", { name });

export const searchBox = (page) => page.getByRole("searchbox", { name: "Search agents" });

/** The label, or else the start of the text, of what has the focus. */
export const focused = (page) =>
  page.evaluate(() => {
    const element = document.activeElement;
    return element === document.body ? "nothing" : (element.ariaLabel ?? element.textContent.slice(0, 25));
  });

/** Presses a button that copies, and returns the text. The page needs the `CLIPBOARD` options. */
export async function copiedBy(button) {
  const readClipboard = () => button.page().evaluate(() => navigator.clipboard.readText());
  await button.page().evaluate(() => navigator.clipboard.writeText(""));
  await button.click();
  await eventually(async () => (await readClipboard()) !== "", true);
  return readClipboard();
}

/** Moves the page's clock on by one poll at a time, until the locator's text matches. */
export async function pollsUntil(locator, pattern) {
  const matchesAfterPoll = async () => {
    await locator.page().clock.fastForward(5000);
    await locator
      .filter({ hasText: pattern })
      .waitFor({ timeout: 1000 })
      .catch(() => {});
    const text = (await locator.allTextContents()).join();
    return pattern.test(text) || text;
  };
  await eventually(matchesAfterPoll, true);
}

/** Nothing ran, and no markup became an element or a link to anything but the web. */
export async function assertInert(page) {
  const found = await page.evaluate(() => ({
    ran: window.ran,
    elements: document.querySelectorAll("main :is(img, script, [onerror])").length,
    protocols: [...new Set([...document.links].map((link) => link.protocol))],
  }));
  assert.deepEqual(found, { ran: undefined, elements: 0, protocols: ["http:"] });
}

export async function assertContains(locator, pattern) {
  await locator
    .filter({ hasText: pattern })
    .waitFor()
    .catch(() => {});
  assert.match(await locator.textContent(), pattern);
}

/** No violation of any impact, and nothing that makes the page scroll sideways. */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
  const found = violations.flatMap(({ id, impact, nodes }) => nodes.map(({ html }) => `${impact} ${id}: ${html}`));
  assert.deepEqual(found, []);
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  assert.ok(width <= page.viewportSize().width, `the page is ${width} pixels wide`);
}
