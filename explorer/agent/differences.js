// Where two definitions of a skill differ, down to the single field of a schema.

/** @typedef {{ path: string, before: unknown, after: unknown }} ChangedField A side that lacks it is undefined. */

/**
 * Each is JSON, or null where there was no skill.
 * @type {(before: string | null, after: string | null) => ChangedField[]}
 */
export function changedFields(before, after) {
  try {
    return differences([], JSON.parse(before ?? "{}"), JSON.parse(after ?? "{}"));
  } catch {
    // The server may have cut a long definition.
    return [{ path: "definition", before: before ?? undefined, after: after ?? undefined }];
  }
}

/** @type {(path: string[], before: any, after: any) => ChangedField[]} */
function differences(path, before, after) {
  const areAlike =
    before instanceof Object && after instanceof Object && Array.isArray(before) === Array.isArray(after);
  if (!areAlike) return before === after ? [] : [{ path: path.join(" › "), before, after }];
  const [earlier, later] = [before, after].map((side) => new Map(Object.entries(side)));
  const names = new Set([...earlier.keys(), ...later.keys()]);
  const inner = [...names].flatMap((name) => differences([...path, name], earlier.get(name), later.get(name)));
  // One new item shifts all those after it, so a list is shown whole.
  return Array.isArray(before) && inner.length > 0 ? [{ path: path.join(" › "), before, after }] : inner;
}
