// How a package is started: as a command, and as the settings of an MCP host.
//
// The publisher chooses only the package and the arguments that it gets. The program, its options and the values in
// its environment are never the publisher's: with `sh`, `--privileged` or `NODE_OPTIONS`, the command would do
// something else than start that package.

import { command, isPlainName, word } from "../ui/shell.js";
import { visibleJson } from "../ui/snippet.js";
import { Inputs } from "./inputs.js";
import { kindOf, valueParts } from "./remote.js";

/** @import { Input } from "./inputs.js" */
/** @import { NeededValue, Package } from "./query.js" */
/** @typedef {(string | Input)[]} Word */

/**
 * @typedef {object} Runner
 * @property {string[]} start The program and its options.
 * @property {RegExp} name What its registry allows. Any other name might be read as an option, a path or a URL.
 * @property {(name: string, version?: string) => string[]} target
 */

/** @type {Runner["target"]} */
const atVersion = (name, version) => [version ? `${name}@${version}` : name];

/** @type {Runner} */
const DOCKER = {
  start: ["docker", "run", "-i", "--rm"],
  name: /^[a-z\d][\w./:@-]*$/i,
  target: (name, version) => [version && !/[:@][^/]*$/.test(name) ? `${name}:${version}` : name],
};

/** @type {Map<string, Runner>} By the type of registry. */
const RUNNERS = new Map([
  ["npm", { start: ["npx", "-y"], name: /^(@\w[\w.-]*\/)?\w[\w.-]*$/, target: atVersion }],
  ["pypi", { start: ["uvx"], name: /^\w[\w.-]*(\[[\w,-]+\])?$/, target: atVersion }],
  ["nuget", { start: ["dnx", "--yes"], name: /^\w[\w.-]*$/, target: (...spec) => [...atVersion(...spec), "--"] }],
  ["oci", DOCKER],
  ["docker", DOCKER],
]);

/**
 * @param {Package} offered
 * @returns {(import("./request.js").Command & { settings?: string }) | { whyNone: string }}
 */
export function launchOf(offered) {
  const { registryType, identifier, version, transport, environmentVariables, packageArguments } = offered;
  const runner = RUNNERS.get(registryType.toLowerCase());
  if (!runner)
    return { whyNone: "No command is known for this kind of package. Its publisher may say how to install it." };
  if (!runner.name.test(identifier)) return { whyNone: "That is no name of such a package, so there is no command." };

  const inputs = new Inputs();
  const variables = environmentVariables.filter(({ isRequired, isSecret, value }) => isRequired || isSecret || value);
  const settable = variables.filter(({ name }) => isPlainName(name));
  const assignments = settable.map((needed) => [
    `${needed.name}=`,
    inputs.ask(kindOf(needed), `the value of ${needed.name}`),
  ]);
  const wanted = packageArguments.filter(({ isRequired, value }) => isRequired || value);
  const writable = wanted.filter(({ isPositional, name }) => isPositional || /^-{0,2}\w[\w.-]*$/.test(name));
  const plainVersion = version?.match(/^\w[\w.+!-]*$/)?.[0];
  const ending = [
    ...runner.target(identifier, plainVersion).map((text) => [text]),
    ...writable.flatMap((needed, index) => argumentWords(needed, index, inputs)),
  ];

  const start = runner.start.join(" ");
  // A container does not inherit the environment.
  const opening =
    runner === DOCKER
      ? [start, ...assignments.map((assignment) => `-e ${word(assignment)}`), ""]
      : [...assignments.map((assignment, index) => `${index === 0 ? "env " : ""}${word(assignment)}`), `${start} `];
  const isWhole =
    offered.runtimeArguments.length === 0 && settable.length === variables.length && writable.length === wanted.length;
  const isStdio = (transport ?? "stdio") === "stdio";
  const sentences = [
    "It downloads the publisher's code and runs it on your machine.",
    !isStdio && "The server then listens there, and your MCP host connects to it.",
    version && !plainVersion && "The version is not a plain one, so it takes the newest.",
    !isWhole && "Options for the runner, and names that are not plain, are left out: add those that you trust.",
  ];
  return {
    command: command(opening) + ending.map(word).join(" "),
    purpose: sentences.filter(Boolean).join(" "),
    inputs: inputs.all,
    settings: isStdio ? hostSettings(identifier, runner, settable, ending) : undefined,
  };
}

/** @type {(needed: NeededValue, index: number, inputs: Inputs) => Word[]} */
function argumentWords(needed, index, inputs) {
  const value = valueParts(needed, `{${needed.name || `argument ${index + 1}`}}`, inputs);
  return needed.isPositional ? [value] : [[needed.name], value];
}

/** @type {(identifier: string, runner: Runner, environment: { name: string }[], ending: Word[]) => string} */
function hostSettings(identifier, runner, environment, ending) {
  const [program, ...options] = runner.start;
  /** @param {string | Input} part */
  const shown = (part) => (typeof part === "string" ? part : `<${part.meaning.replace(/[^\w .-]/g, "")}>`);
  // A host may fill in `$NAME` or `%NAME%` from the user's own environment.
  const filled = ending.map((parts) =>
    parts
      .map(shown)
      .join("")
      .replace(/\$[{\w].*|%\w+%.*/s, "<value>"),
  );
  const passed = runner === DOCKER ? environment.flatMap(({ name }) => ["-e", name]) : [];
  const env = Object.fromEntries(environment.map(({ name }) => [name, `<${name}>`]));
  const server = { command: program, args: [...options, ...passed, ...filled], ...(environment.length > 0 && { env }) };
  const name = identifier.replace(/^.*\/|[:@[].*$/g, "");
  return visibleJson({ mcpServers: { [name]: server } }, 2);
}
