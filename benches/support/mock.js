import { fileURLToPath } from "node:url";

import { Program } from "../../checks/support/program.js";
import { PATIENT } from "./catalogue.js";

/**
 * Runs a mock in a process of its own, and waits for the line of addresses that it prints.
 *
 * @param {URL} script
 * @param {(number | string)[]} args
 */
export async function startMock(script, args) {
  const program = new Program(process.execPath, [fileURLToPath(script), ...args.map(String)]);
  await program.until("the mock prints its addresses", () => program.stdout.endsWith("\n"), PATIENT);
  return { program, urls: program.stdout.trim().split(" ") };
}
