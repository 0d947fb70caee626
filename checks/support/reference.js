// graphql-js as the reference for execution, over data that was read from the server one field at a time.

import { assertObjectType, graphqlSync } from "graphql";

import { pathsTo, typeBelow, variablesOf } from "./random-queries.js";

/** @import { FieldNode, GraphQLObjectType, GraphQLResolveInfo, GraphQLSchema } from "graphql" */
/** @import { Menu, Request } from "./random-queries.js" */

/** @typedef {Record<string, any>} Snapshot An object's values, by call. */

/**
 * Reads every working call of the menu, at every path. Each query selects one field at each level, with no
 * alias, fragment or directive, so the snapshot owes nothing to what is being compared.
 *
 * @param {GraphQLSchema} schema
 * @param {Menu} menu
 * @param {(query: string, variables: object) => Promise<any>} ask Gives `data`, and throws on any error.
 */
export async function takeSnapshot(schema, menu, ask) {
  /** @type {Snapshot} */
  const snapshot = {};
  /** @param {GraphQLObjectType} type */
  const leaves = (type) => menu.working[type.name].filter((call) => !typeBelow(type, call));
  for (const path of pathsTo(menu, assertObjectType(schema.getQueryType()), leaves)) {
    const text = path.reduceRight((inner, call) => `{ ${call} ${inner} }`, "");
    const { declarations, values } = variablesOf(menu, text);
    graft(snapshot, path, await ask(`query ${declarations} ${text}`, values));
  }
  return snapshot;
}

/**
 * Adds the answer for one path to what is known of an object, or of each item of a list.
 *
 * @type {(known: any, path: string[], answer: any) => any}
 */
function graft(known, path, answer) {
  if (path.length === 0 || answer === null) return answer;
  if (Array.isArray(answer)) return answer.map((item, index) => graft(known?.[index], path, item));
  const [call, ...rest] = path;
  return Object.assign(known ?? {}, { [call]: graft(known?.[call], rest, Object.values(answer)[0]) });
}

/**
 * The field's text from its name to the end of its arguments, which is how the menu spells it.
 *
 * @param {FieldNode} field
 */
function callOf({ name, arguments: args = [] }) {
  const written = args.map(({ loc }) => loc?.source.body.slice(loc.start, loc.end));
  return written.length ? `${name.value}(${written.join(", ")})` : name.value;
}

/**
 * What graphql-js answers, and the fields that it resolved on the way.
 *
 * @param {GraphQLSchema} schema
 * @param {Menu} menu
 * @param {Snapshot} snapshot
 * @param {Request} request
 */
export function referenceAnswer(schema, menu, snapshot, { query, variables }) {
  /** @type {GraphQLResolveInfo[]} */
  const resolved = [];
  const answer = graphqlSync({
    schema,
    source: query,
    variableValues: variables,
    rootValue: snapshot,
    fieldResolver(object, _args, _context, info) {
      resolved.push(info);
      const call = callOf(info.fieldNodes[0]);
      if (menu.failing[info.parentType.name]?.includes(call)) throw new Error(`${call} fails`);
      if (!(call in object)) throw new Error(`the snapshot lacks ${call}`);
      return object[call];
    },
  });
  return { answer, resolved };
}
