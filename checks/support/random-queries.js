// Seeded random queries over a chosen part of a schema.

import { assertObjectType, getNamedType, isObjectType } from "graphql";

import { pick } from "../../benches/corpus/random.js";

/** @import { GraphQLObjectType, GraphQLSchema } from "graphql" */
/** @import { Random } from "../../benches/corpus/random.js" */

/**
 * The part of a schema to ask about. A call is a field with its arguments, such as `agents(first: 2)`.
 *
 * @typedef {object} Menu
 * @property {Record<string, string[]>} working The calls that succeed, by type.
 * @property {Record<string, string[]>} failing The calls that always fail, by type.
 * @property {Record<string, Variable>} variables Those that the calls use.
 */

/** @typedef {{ type: string, value: unknown }} Variable */
/** @typedef {{ query: string, variables: Record<string, unknown> }} Request */

/**
 * The variables of `@skip` and `@include`. Those without a default are required.
 *
 * @type {Record<string, string>}
 */
const CONDITIONS = { p: "Boolean!", q: "Boolean!", yes: "Boolean = true", no: "Boolean = false", sure: "Boolean! = true" };

/** @param {string} call */
export const fieldName = (call) => call.split("(")[0];

/**
 * The type whose fields are selected under a call, or undefined for a leaf.
 *
 * @param {GraphQLObjectType} parent
 * @param {string} call
 */
export function typeBelow(parent, call) {
  const type = call === "__typename" ? undefined : getNamedType(parent.getFields()[fieldName(call)].type);
  return isObjectType(type) ? type : undefined;
}

/**
 * Every chain of working calls from a type, each with one of `endings` added.
 *
 * @param {Menu} menu
 * @param {GraphQLObjectType} type
 * @param {(type: GraphQLObjectType) => string[]} endings
 * @returns {string[][]}
 */
export function pathsTo(menu, type, endings) {
  const longer = menu.working[type.name].flatMap((call) => {
    const below = typeBelow(type, call);
    return below ? pathsTo(menu, below, endings).map((path) => [call, ...path]) : [];
  });
  return [...endings(type).map((call) => [call]), ...longer];
}

/**
 * The declarations of the variables that a text uses, in brackets, and the values of the menu's own.
 *
 * @param {Menu} menu
 * @param {string} text
 */
export function variablesOf(menu, text) {
  const names = [...new Set(Array.from(text.matchAll(/\$(\w+)/g), ([, name]) => name))];
  const declared = names.map((name) => `$${name}: ${CONDITIONS[name] ?? menu.variables[name].type}`);
  return {
    declarations: names.length ? `(${declared.join(", ")})` : "",
    values: Object.fromEntries(names.filter((name) => name in menu.variables).map((name) => [name, menu.variables[name].value])),
    conditions: names.filter((name) => name in CONDITIONS).map((name) => ({ name, isRequired: !CONDITIONS[name].includes("=") })),
  };
}

export class RandomQuery {
  /** @type {Map<string, string>} The call under each `TYPE.KEY`. One for the whole document rules out chance conflicts. */
  #calls = new Map();
  /** @type {{ name: string, type: GraphQLObjectType, body: string }[]} */
  #fragments = [];
  #random;
  #menu;
  #variables;

  /**
   * @param {Random} random
   * @param {GraphQLSchema} schema
   * @param {Menu} menu
   * @param {{ hasConflict?: boolean }} [options] With a conflict, the query is invalid for that reason alone.
   */
  constructor(random, schema, menu, { hasConflict = false } = {}) {
    this.#random = random;
    this.#menu = menu;
    const root = assertObjectType(schema.getQueryType());
    const selections = hasConflict ? this.#conflict(root) : this.#operation(root);
    const fragments = this.#fragments.map(({ name, type, body }) => `fragment ${name} on ${type} { ${body} }`);
    const text = [`{ ${selections.join(" ")} }`, ...fragments].join("\n");
    this.#variables = variablesOf(menu, text);
    this.query = `query ${this.#variables.declarations} ${text}`;
    this.requiredVariables = this.#variables.conditions.filter(({ isRequired }) => isRequired).map(({ name }) => name);
  }

  /**
   * Draws new conditions each time, and leaves some to their defaults.
   *
   * @returns {Request}
   */
  request() {
    const { values, conditions } = this.#variables;
    const sent = conditions.filter(({ isRequired }) => isRequired || this.#chance(0.4));
    return { query: this.query, variables: { ...values, ...Object.fromEntries(sent.map(({ name }) => [name, this.#chance(0.5)])) } };
  }

  /** @param {number} probability */
  #chance(probability) {
    return this.#random() < probability;
  }

  /** @param {GraphQLObjectType} root */
  #operation(root) {
    const failingPaths = pathsTo(this.#menu, root, (type) => this.#menu.failing[type.name] ?? []);
    // Half have no failure, since one often nulls all of `data` and so hides any other difference.
    const length = pick(this.#random, [0, 0, 0, 1, 1, 2]);
    const failures = Array.from({ length }, () => this.#along(root, pick(this.#random, failingPaths), 0));
    return this.#mixed(this.#selections(root, 0), failures);
  }

  /**
   * Selects the calls of a path, each among random siblings.
   *
   * @type {(type: GraphQLObjectType, path: string[], depth: number) => string}
   */
  #along(type, [call, ...rest], depth) {
    const below = typeBelow(type, call);
    const key = this.#key(type, call);
    if (!below || rest.length === 0) return this.#field(type, key, call, depth);
    const inner = this.#mixed(this.#selections(below, depth + 1), [this.#along(below, rest, depth + 1)]);
    const field = `${key}: ${call} { ${inner.join(" ")} }`;
    return this.#chance(0.25) ? this.#fragment(type, field) : field;
  }

  /** @type {(first: string, others: string[]) => string[]} */
  #mixed(first, others) {
    return others.reduce((all, other) => (this.#chance(0.5) ? [other, ...all] : [...all, other]), [first]);
  }

  /** @type {(type: GraphQLObjectType, depth: number) => string} */
  #selections(type, depth) {
    const length = pick(this.#random, depth < 3 ? [1, 2, 3] : [1, 2]);
    return Array.from({ length }, () => this.#selection(type, depth)).join(" ");
  }

  /** @type {(type: GraphQLObjectType, depth: number) => string} */
  #selection(type, depth) {
    if (depth < 4 && this.#chance(0.25)) {
      const reusable = this.#fragments.filter((fragment) => fragment.type === type);
      if (reusable.length && this.#chance(0.3)) return `...${pick(this.#random, reusable).name}${this.#directives()}`;
      return this.#fragment(type, this.#selections(type, depth + 1));
    }
    const call = this.#chance(0.1) ? "__typename" : pick(this.#random, this.#menu.working[type.name]);
    const key = this.#key(type, call);
    const field = () => this.#field(type, key, call, depth);
    return this.#chance(0.12) ? `${field()} ${this.#fragment(type, field())}` : field();
  }

  /** @type {(type: GraphQLObjectType, body: string) => string} */
  #fragment(type, body) {
    if (this.#chance(0.5)) return `...${pick(this.#random, ["", ` on ${type}`])}${this.#directives()} { ${body} }`;
    const name = `F${this.#fragments.length}`;
    this.#fragments.push({ name, type, body });
    return `...${name}${this.#directives()}`;
  }

  /** @type {(type: GraphQLObjectType, key: string, call: string, depth: number) => string} */
  #field(type, key, call, depth) {
    const below = typeBelow(type, call);
    const alias = key === fieldName(call) ? "" : `${key}: `;
    return `${alias}${call}${this.#directives()}${below ? ` { ${this.#selections(below, depth + 1)} }` : ""}`;
  }

  /** @type {(type: GraphQLObjectType, call: string) => string} */
  #key(type, call) {
    // An alias may be the name of another field.
    const aliases = ["a", "b", "z", fieldName(pick(this.#random, this.#menu.working[type.name]))];
    const wanted = this.#chance(0.3) ? pick(this.#random, aliases) : fieldName(call);
    const isTaken = (this.#calls.get(`${type}.${wanted}`) ?? call) !== call;
    const key = isTaken ? `k${this.#calls.size}` : wanted;
    this.#calls.set(`${type}.${key}`, call);
    return key;
  }

  #directives() {
    const conditions = ["true", "false", ...Object.keys(CONDITIONS).map((name) => `$${name}`)];
    const names = this.#chance(0.25) ? pick(this.#random, [["skip"], ["include"], ["skip", "include"], ["include", "skip"]]) : [];
    return names.map((name) => ` @${name}(if: ${pick(this.#random, conditions)})`).join("");
  }

  /**
   * Two fragments that give one alias to different calls, here or under fields that merge.
   *
   * @param {GraphQLObjectType} type
   * @returns {string[]}
   */
  #conflict(type) {
    const calls = this.#menu.working[type.name];
    const call = pick(this.#random, calls);
    const below = typeBelow(type, call);
    if (below && this.#chance(0.6)) return this.#conflict(below).map((side) => this.#fragment(type, `outer: ${call} { ${side} }`));

    const others = [...calls, "__typename"].filter((other) => other !== call);
    const sameField = others.filter((other) => fieldName(other) === fieldName(call));
    const rival = pick(this.#random, sameField.length && this.#chance(0.7) ? sameField : others);
    return [call, rival].map((side) => this.#fragment(type, this.#field(type, "clash", side, 3)));
  }
}
