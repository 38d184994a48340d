/** Stored objects are frozen, and share every part that a write leaves as it was. */
import jsonPatch from "fast-json-patch";
import type { Json } from "../../support/cluster.js";

/**
 * `value` as it would be stored: without what JSON or the CRD's schema drops, and with the schema's defaults.
 * Any part that equals that of `previous` is that very part, so `===` tells whether something changed.
 */
export function stored(value: Json, previous?: Json, schema?: Json): Json {
  if (value === previous || typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((item, place) => stored(item ?? null, previous?.[place], schema?.items));
    const same = Array.isArray(previous) && previous.length === items.length;
    return same && items.every((item, place) => item === previous[place]) ? previous : Object.freeze(items);
  }
  if (!schema && previous === undefined && Object.isFrozen(value)) return value;
  const { properties, additionalProperties } = schema ?? {};
  const prunes = properties && !schema["x-kubernetes-preserve-unknown-fields"];
  const fields: Json = {};
  for (const key in value) {
    const field = value[key];
    const rule = properties?.[key] ?? additionalProperties;
    if (field === undefined || (prunes && !rule) || (field === null && rule && !rule.nullable)) continue;
    fields[key] = stored(field, previous?.[key], rule);
  }
  for (const key of properties ? defaultedKeys(properties) : []) {
    if (fields[key] === undefined) fields[key] = stored(properties[key].default, previous?.[key], properties[key]);
  }
  return hasSameFields(fields, previous) ? previous : Object.freeze(fields);
}

const defaulted = new WeakMap<object, string[]>();

function defaultedKeys(properties: Json): string[] {
  const known = defaulted.get(properties);
  if (known) return known;
  const keys = Object.keys(properties).filter((key) => properties[key].default !== undefined);
  defaulted.set(properties, keys);
  return keys;
}

function hasSameFields(fields: Json, previous: Json): boolean {
  if (typeof previous !== "object" || previous === null || Array.isArray(previous)) return false;
  for (const key in fields) if (fields[key] !== previous[key]) return false;
  for (const key in previous) if (fields[key] === undefined) return false;
  return true;
}

/** RFC 7386. A removed field is left `undefined`, which `stored` drops. */
export function mergePatched(target: Json, patch: Json): Json {
  if (typeof patch !== "object" || patch === null || Array.isArray(patch)) return patch;
  const merged = typeof target === "object" && !Array.isArray(target) ? { ...target } : {};
  for (const key in patch) {
    if (patch[key] !== undefined) merged[key] = patch[key] === null ? undefined : mergePatched(merged[key], patch[key]);
  }
  return merged;
}

/** RFC 6902. Only the objects along each path are copied. Throws if an operation does not apply. */
export function jsonPatched(target: Json, operations: readonly Json[]): Json {
  const document = { ...target };
  for (const operation of operations) {
    let parent = document;
    for (const step of operation.path.split("/").slice(1, -1).map(jsonPatch.unescapePathComponent)) {
      if (parent[step] === undefined) throw new Error(`${operation.path} does not exist`);
      parent[step] = Array.isArray(parent[step]) ? [...parent[step]] : { ...parent[step] };
      parent = parent[step];
    }
    // Validation refuses a value with `undefined` in it, which the wire would have dropped.
    jsonPatch.applyOperation(document, operation, operation.op === "remove");
  }
  return document;
}
