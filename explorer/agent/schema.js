// Reads a tool's JSON Schema. It comes from a stranger, so any part may be missing, of another type or circular.

/** @typedef {Record<string, any>} Schema */
/** @typedef {{ name: string, type: string, isRequired: boolean, description: string }} Parameter */

const MOST_STEPS = 8;
/** References can make a small schema describe an enormous value. */
const MOST_SAMPLE_VALUES = 200;

/** @type {(value: unknown) => Schema} */
export const asObject = (value) => (value instanceof Object && !Array.isArray(value) ? value : {});

/** @type {(value: unknown) => any[]} */
const asList = (value) => (Array.isArray(value) ? value : []);

/** @type {(schema: Schema) => string[]} */
const requiredNames = (schema) => asList(schema.required).filter((name) => typeof name === "string");

/** @type {(schema: Schema) => string[]} */
const typesOf = (schema) => [schema.type].flat().filter((type) => typeof type === "string" && type !== "null");

/**
 * Follows references within `root`, and takes the first of several alternatives.
 * @type {(part: unknown, root: Schema) => Schema}
 */
function resolved(part, root) {
  let schema = asObject(part);
  for (let step = 0; step < MOST_STEPS; step++) {
    const { $ref, anyOf, oneOf, allOf, ...own } = schema;
    const path = typeof $ref === "string" && $ref.startsWith("#/") ? $ref.split("/").slice(1) : undefined;
    const alternatives = asList(anyOf ?? oneOf ?? allOf);
    const next = path
      ? path.reduce((holder, name) => asObject(holder[name]), root)
      : alternatives.find((alternative) => alternative?.type !== "null");
    if (!next) break;
    schema = { ...asObject(next), ...own };
  }
  return schema;
}

/** @type {(schema: Schema, root: Schema) => string} */
function typeName(schema, root) {
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  const itemType = typesOf(resolved(schema.items, root)).join(" or ");
  return itemType ? `array of ${itemType}` : typesOf(schema).join(" or ");
}

/**
 * The top level of a schema, the required parameters first.
 * @type {(declared: unknown) => Parameter[]}
 */
export function parametersOf(declared) {
  const root = asObject(declared);
  const top = resolved(root, root);
  const required = new Set(requiredNames(top));
  const parameters = Object.entries(asObject(top.properties)).map(([name, part]) => {
    const schema = resolved(part, root);
    const description = typeof schema.description === "string" ? schema.description : "";
    return { name, type: typeName(schema, root), isRequired: required.has(name), description };
  });
  return parameters.sort((one, other) => Number(other.isRequired) - Number(one.isRequired));
}

/**
 * A value for each required argument: the schema's own where it has one, or else a stand-in of the right type.
 * @param {unknown} declared
 */
export function sampleArguments(declared) {
  const root = asObject(declared);
  let valuesLeft = MOST_SAMPLE_VALUES;

  /** @type {(schema: Schema, depth: number) => object} */
  function members(schema, depth) {
    const properties = asObject(schema.properties);
    const names = requiredNames(schema).slice(0, depth < MOST_STEPS ? Math.max(valuesLeft, 0) : 0);
    valuesLeft -= names.length;
    return Object.fromEntries(names.map((name) => [name, sample(name, properties[name], depth + 1)]));
  }

  /** @type {(name: string, part: unknown, depth: number) => unknown} */
  function sample(name, part, depth) {
    const schema = resolved(part, root);
    const given = schema.const ?? schema.default ?? asList(schema.examples)[0] ?? asList(schema.enum)[0];
    if (given !== undefined) return given;
    const [type = schema.properties ? "object" : "string"] = typesOf(schema);
    if (type === "object") return members(schema, depth);
    if (type === "array") return depth < MOST_STEPS ? [sample(name, schema.items, depth + 1)] : [];
    if (type === "boolean") return false;
    if (type === "integer" || type === "number") return typeof schema.minimum === "number" ? schema.minimum : 1;
    return `<${name}>`;
  }

  return members(resolved(root, root), 0);
}
