// Values as GraphQL writes them. A query with its arguments inline can be copied and run as it is.

const ENUM_ARGUMENTS = new Set(["textMode", "orderBy", "orderDirection", "origin_in", "health_in", "checks_passed"]);

/**
 * @param {object} object
 * @returns {string[]} `name: value` for each value that is defined.
 */
export function fields(object) {
  const defined = Object.entries(object).filter(([, value]) => value !== undefined);
  return defined.map(([name, value]) => `${name}: ${literal(value, ENUM_ARGUMENTS.has(name))}`);
}

/** @type {(value: unknown, isEnum?: boolean) => string} */
export function literal(value, isEnum = false) {
  if (Array.isArray(value)) return `[${value.map((item) => literal(item, isEnum)).join(", ")}]`;
  if (value instanceof Object) return `{ ${fields(value).join(", ")} }`;
  return isEnum || typeof value === "bigint" ? String(value) : JSON.stringify(value);
}
