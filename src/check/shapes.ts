/** Finds unknown fields and wrong types, where a CRD's schema says nothing and where the API server would drop them. */

import { z } from "zod";
import { isRecord, own } from "../model/json.js";
import { closest } from "../model/spelling.js";
import { cureFor } from "./cures.js";
import type { Path } from "./documents.js";
import TYPES from "./kubernetes-fields.json" with { type: "json" };
import type { ManifestKind } from "./manifest-kind.js";

export type FieldShape =
  | { readonly is: "string" | "integer" | "boolean" | "scalar" | "any" }
  | { readonly is: "list" | "map"; readonly of: FieldShape }
  | ObjectShape;

interface ObjectShape {
  readonly is: "object";
  readonly fields: ReadonlyMap<string, FieldShape>;
  readonly required: readonly string[];
  readonly lenient?: boolean;
  /** It is one of Kubernetes' own types, which a later release may add to. */
  readonly builtIn?: boolean;
}

export type Report = (path: Path, message: string, severity?: "error" | "warning") => void;

/** The newest release whose fields are in kubernetes-fields.json. */
const KUBERNETES_VERSION = "1.38";

const ANY: FieldShape = { is: "any" };
const SCALARS = ["string", "integer", "boolean", "scalar", "any"] as const;

/** `type` is written as in kubernetes-fields.json. */
function kubernetesShape(type: string, lenient = false): FieldShape {
  if (/(\[\]|\{\})$/.test(type))
    return { is: type.endsWith("[]") ? "list" : "map", of: kubernetesShape(type.slice(0, -2), lenient) };
  const scalar = SCALARS.find((name) => name === type);
  if (scalar) return { is: scalar };
  const fields = (own(TYPES, type) ?? "").split(" ").map((field) => field.split(/[:!]/));
  return {
    is: "object",
    lenient,
    builtIn: true,
    fields: new Map(fields.map(([name = "", of = ""]) => [name, kubernetesShape(of, lenient)])),
    required: fields.filter((parts) => parts.length > 2).map(([name = ""]) => name),
  };
}

/** The schema's own fields are only looked at by name: it checks their values itself. */
export function shapeOf({ schema, embedded, lenient }: ManifestKind): FieldShape {
  const convert = (node: unknown, path: string): FieldShape => {
    const type = own(embedded, path);
    if (type) return kubernetesShape(type, lenient);
    if (!isRecord(node) || node["x-kubernetes-preserve-unknown-fields"]) return ANY;
    if (node.items) return { is: "list", of: convert(node.items, `${path}[]`) };
    if (!isRecord(node.properties)) return ANY;
    const fields = Object.entries(node.properties).map(
      ([name, field]) => [name, convert(field, path ? `${path}.${name}` : name)] as const,
    );
    return { is: "object", fields: new Map(fields), required: [] };
  };
  const root = schema && z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  const fields = new Map([
    ["apiVersion", ANY],
    ["kind", ANY],
    ["metadata", kubernetesShape("ObjectMeta")],
    ["spec", convert(root?.properties?.spec, "spec")],
    ["status", ANY],
  ]);
  return { is: "object", fields, required: ["metadata", "spec"] };
}

/** The value without its nulls and unknown fields, as the API server would store it. A misspelt field is read as what was meant. */
export function conform(value: unknown, shape: FieldShape, path: Path, report: Report): unknown {
  const problem = mismatch(value, shape);
  if (problem) report(path, problem);
  if (Array.isArray(value))
    return value.map((item, i) => conform(item, shape.is === "list" ? shape.of : ANY, [...path, i], report));
  if (!isRecord(value)) return value;
  const kept = new Map<string, unknown>();
  for (const [key, item] of Object.entries(value)) {
    const name =
      shape.is === "object" && !shape.fields.has(key) ? unknownField(key, shape, [...path, key], report) : key;
    const inner = shape.is === "object" ? shape.fields.get(name ?? "") : shape.is === "map" ? shape.of : ANY;
    if (name === undefined || item === null || (name !== key && Object.hasOwn(value, name))) continue;
    kept.set(name, conform(item, inner ?? ANY, [...path, key], report));
  }
  for (const name of shape.is === "object" ? shape.required : [])
    if (!kept.has(name)) report([...path, name], "is missing");
  return Object.fromEntries(kept);
}

/** Reports it, and gives the name to read it under, if any. */
function unknownField(
  key: string,
  { fields, lenient, builtIn }: ObjectShape,
  path: Path,
  report: Report,
): string | undefined {
  const names = [...fields.keys()];
  const [parent] = [...fields].find(([, shape]) => holds(shape, key)) ?? [];
  const close = closest(key, names);
  // A field one level too high is wrongly indented, unless it is all but the name of one here.
  const meant = parent && close?.toLowerCase().replace(/s$/, "") !== key.toLowerCase() ? undefined : close;
  const rest = names.length <= 12 ? `The fields here are ${names.join(", ")}` : "Remove it";
  const known = builtIn ? `. This check knows the fields of Kubernetes up to ${KUBERNETES_VERSION}` : "";
  const cure = meant ? `Did you mean ${meant}?` : parent ? `Does it belong under ${parent}?` : rest + known;
  report(path, `unknown field${lenient ? ", which is ignored" : ""}. ${cure}`, lenient ? "warning" : "error");
  return lenient ? undefined : meant;
}

function holds(shape: FieldShape, key: string): boolean {
  return shape.is === "list" ? holds(shape.of, key) : shape.is === "object" && shape.fields.has(key);
}

function mismatch(value: unknown, { is }: FieldShape): string | undefined {
  switch (is) {
    case "any":
      return undefined;
    case "list":
      return Array.isArray(value) ? undefined : cureFor("array", value);
    case "map":
    case "object":
      return isRecord(value) ? undefined : cureFor("object", value);
    case "integer":
      return Number.isInteger(value) ? undefined : cureFor("int", value);
    case "scalar":
      return ["string", "number"].includes(typeof value) ? undefined : "must be text or a number";
    default:
      return typeof value === is ? undefined : cureFor(is, value);
  }
}
