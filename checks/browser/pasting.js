// Copies a request from the agent page, and pastes it into a shell.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { promisify } from "node:util";

import { removeFolder, temporaryFolder } from "../support/program.js";
import { copiedBy } from "./browser.js";

/** The request of one interface. The page needs the `CLIPBOARD` options. */
export async function copiedRequest(page, index = 0) {
  const entry = page.locator(".interface").nth(index);
  if (index > 0) await entry.locator("summary").click();
  const command = await copiedBy(entry.getByRole("button", { name: "Copy the request" }));
  assert.equal(command, await entry.locator("pre").textContent());
  return command;
}

/** The call of one skill, which this opens. The page needs the `CLIPBOARD` options. */
export async function copiedCall(page, skillId, label = "Copy the call") {
  const use = page.locator(".use", { has: page.getByText(`of ${skillId}`, { exact: true }) });
  await use.locator("summary").first().click();
  return copiedBy(use.getByRole("button", { name: label }));
}

/** Returns the output of the command, which must leave no file behind. */
export async function pasted(command, variables) {
  const cwd = temporaryFolder();
  const { stdout } = await promisify(execFile)("sh", ["-c", command], { cwd, env: { PATH: process.env.PATH, ...variables } });
  assert.deepEqual(readdirSync(cwd), []);
  removeFolder(cwd);
  return stdout;
}
