// Holds the reference to the binary in both directions: it names all that there is, and nothing else.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { buildSchema, parse, validate } from "graphql";

import { agentdexBinary } from "../support/agentdex.js";
import { temporaryFolder } from "../support/program.js";
import { allPages, codeBlocks, codeSpans, read, ROOT, tableRows } from "./markdown.js";

const SETTINGS = "docs/settings.md";
const COMMANDS = "docs/commands.md";
const TABLES = ["fetch", "server", "index", "embedding", "registry"];
const LISTS_OF_TABLES = ["chain", "source", "team", "credential", "static_agent"];

const folder = temporaryFolder();

function agentdex(args, env = {}) {
  const { stdout, stderr } = spawnSync(agentdexBinary(), args, { cwd: folder, env, encoding: "utf8" });
  return stdout + stderr;
}

const matches = (text, pattern) => Array.from(text.matchAll(pattern), ([, found]) => found);
const assertSame = (documented, real, message) => assert.deepEqual(documented.toSorted(), real.toSorted(), message);

/** The binary lists a table's keys when it meets an unknown one. */
function keysUnder(header) {
  writeFileSync(join(folder, "settings.toml"), `${header}\nunknown = 1\n`);
  return codeSpans(agentdex(["status", "--config", "settings.toml"]).split("expected")[1]);
}

const settingRows = tableRows(SETTINGS, ["Key", "Default"]);
const flagRows = tableRows(SETTINGS, ["Key", "Default", "Flag and variable"]);
const documentedKeys = settingRows.flatMap(([keys]) => codeSpans(keys));
const keysWithFlag = flagRows.flatMap(([keys]) => codeSpans(keys));

test("the settings page has each key of the settings file", () => {
  const real = [
    ...keysUnder("").filter((key) => keysWithFlag.includes(key) || ![...TABLES, ...LISTS_OF_TABLES].includes(key)),
    ...TABLES.flatMap((table) => keysUnder(`[${table}]`).map((key) => `${table}.${key}`)),
    ...LISTS_OF_TABLES.flatMap((table) => keysUnder(`[[${table}]]`).map((key) => `${table}.${key}`)),
  ];
  assertSame(documentedKeys, real);
});

/** A default as the page writes it, if the Rust expression is a plain value. */
function plainDefault(expression) {
  const number = /^([\d_.]+)(?: (\*|<<) ([\d_]+))?$/.exec(expression);
  if (!number) return /^(true|false)$/.exec(expression)?.[1] ?? /^"(.*)"\.into\(\)$/.exec(expression)?.[1];
  const [left, right] = [number[1], number[3] ?? "1"].map((digits) => Number(digits.replaceAll("_", "")));
  return String(number[2] === "<<" ? left * 2 ** right : left * right);
}

test("its defaults are those of the code", () => {
  const source = readdirSync(join(ROOT, "src/settings")).map((name) => read(`src/settings/${name}`)).join("");
  const real = new Map();
  for (const [, table, body] of source.matchAll(/^table!\((\w*)Settings \{(.*?)\}\);$/gms)) {
    for (const [, key, expression] of body.matchAll(/(\w+): [\w<>]+ = ([^,\n]+)/g)) {
      real.set(table ? `${table.toLowerCase()}.${key}` : key, plainDefault(expression.trim()));
    }
  }
  for (const [keys, defaults] of settingRows.filter(([, defaults]) => defaults !== "required")) {
    const values = defaults.replaceAll("`", "").split(", ");
    for (const [place, key] of codeSpans(keys).entries()) {
      const value = values[place] ?? values[0];
      if (real.get(key) !== undefined || /^(\d|true|false)/.test(value)) assert.equal(value, real.get(key), key);
    }
  }
});

test("it has each flag of the settings, with its variable", () => {
  const help = agentdex(["--help"]).split("\nSettings:")[1];
  const real = Array.from(help.matchAll(/^ {6}(--[\w-]+).*?\[env:\s+(\w+)/gms), ([, flag, variable]) => `${flag} ${variable}`);
  const introduced = codeSpans(read(SETTINGS)).slice(0, 2);
  assertSame([introduced, ...flagRows.map(([, , names]) => codeSpans(names))].map((names) => names.join(" ")), real);
});

test("the variables and their _FILE forms are as it says", () => {
  const readsFile = (variable) => agentdex(["status"], { [variable]: "missing" }).includes(`which ${variable} names`);
  const fileForm = (key) => {
    const label = LISTS_OF_TABLES.includes(key.split(".")[0]) ? "_1_" : "_";
    return `AGENTDEX_${key.replace(".", label).toUpperCase()}_FILE`;
  };
  const page = read(SETTINGS);
  const withoutFlag = documentedKeys.filter((key) => !keysWithFlag.includes(key) && !key.startsWith("static_agent."));
  assert.deepEqual([...withoutFlag, "static_agent"].filter((key) => !readsFile(fileForm(key))), []);
  const ofFlags = keysWithFlag.map(fileForm);
  assertSame(ofFlags.filter((variable) => codeSpans(page).includes(variable)), ofFlags.filter(readsFile));
});

/** Each command that does something, with the options of its own. */
function commandsUnder(words) {
  const help = agentdex([...words, "--help"]).split("\nSettings:")[0];
  const list = /^Commands:\n(.*?)\n\n/ms.exec(help)?.[1];
  if (!list) return [[words.join(" "), matches(help, /(?:^ {6}|alias: )(--[\w-]+)/gm).sort()]];
  const names = matches(list, /^ {2}(\w+)/gm).filter((name) => name !== "help");
  return names.flatMap((name) => commandsUnder([...words, name]));
}

test("the commands page has each command, with its options", () => {
  const searchOptions = tableRows(COMMANDS, ["Option"]).flatMap(([options]) => codeSpans(options));
  const documented = tableRows(COMMANDS, ["Command", "Options"]).flatMap(([usages, options]) =>
    codeSpans(usages).map((usage) => {
      const name = usage.replace(/ [A-Z].*/, "");
      return [name, [...codeSpans(options), ...(["search", "export"].includes(name) ? searchOptions : [])].sort()];
    }),
  );
  assert.deepEqual(Object.fromEntries(documented), Object.fromEntries(commandsUnder([])));
});

test("every GraphQL example fits the schema", () => {
  const schema = buildSchema(agentdex(["schema"]));
  const examples = allPages().flatMap(codeBlocks).filter(({ language }) => language === "graphql");
  assert.ok(examples.length > 0);
  for (const { text } of examples) assert.deepEqual(validate(schema, parse(text)), [], text);
});
