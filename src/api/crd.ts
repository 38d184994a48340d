/** Builds CustomResourceDefinitions from zod schemas. The operator must not load this at run time: zod is heavy. */
import { z } from "zod";

import type { Resource } from "../kube/objects.js";
import type { Notification } from "../model/outbox.js";

type JsonSchema = z.core.JSONSchema.JSONSchema;

export interface PrinterColumn {
  readonly name: string;
  readonly type: "string" | "integer" | "number" | "boolean" | "date";
  readonly jsonPath: string;
  readonly description?: string;
  /** Above 0, the column shows only with `-o wide`. */
  readonly priority?: number;
}

export const age: PrinterColumn = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };

interface VersionSource {
  readonly name: string;
  /** An object with `spec` and usually `status`; `apiVersion`, `kind` and `metadata` are added. */
  readonly schema: z.ZodType;
  readonly columns?: readonly PrinterColumn[];
}

interface OtherNames {
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
}

export interface Crd {
  readonly apiVersion: "apiextensions.k8s.io/v1";
  readonly kind: "CustomResourceDefinition";
  readonly metadata: { readonly name: string };
  readonly spec: {
    readonly group: string;
    readonly scope: "Namespaced" | "Cluster";
    readonly names: OtherNames & Readonly<Record<"kind" | "plural" | "listKind" | "singular", string>>;
    readonly versions: readonly CrdVersion[];
  };
}

interface CrdVersion {
  readonly name: string;
  readonly served: true;
  readonly storage: boolean;
  readonly schema: { readonly openAPIV3Schema: JsonSchema };
  readonly subresources?: { readonly status: Record<string, never> };
  readonly additionalPrinterColumns?: readonly PrinterColumn[];
}

/** The first version is the one that is stored. */
export function buildCrd(resource: Resource, versions: readonly VersionSource[], others: OtherNames = {}): Crd {
  const { apiVersion, kind, plural, clusterScoped } = resource;
  const group = apiVersion.replace(/\/.*/, "");
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: clusterScoped ? "Cluster" : "Namespaced",
      names: { kind, plural, ...others, listKind: `${kind}List`, singular: kind.toLowerCase() },
      versions: versions.map((version, position) => buildVersion(version, position === 0)),
    },
  };
}

function buildVersion({ name, schema, columns }: VersionSource, storage: boolean): CrdVersion {
  const root = structural(z.toJSONSchema(schema, { target: "openapi-3.0", io: "input", unrepresentable: "any" }), "");
  root.properties = {
    apiVersion: { type: "string" },
    kind: { type: "string" },
    metadata: { type: "object" },
    ...root.properties,
  };
  return {
    name,
    served: true,
    storage,
    schema: { openAPIV3Schema: root },
    ...("status" in root.properties && { subresources: { status: {} } }),
    ...(columns && { additionalPrinterColumns: columns }),
  };
}

const OPEN = "x-kubernetes-preserve-unknown-fields";
const RULES = "x-kubernetes-validations";

/** Rewrites what zod emits into the subset of OpenAPI that Kubernetes calls structural. */
function structural(source: z.core.JSONSchema._JSONSchema | unknown[], path: string): JsonSchema {
  if (typeof source === "boolean" || Array.isArray(source) || source.$ref || source.oneOf || source.allOf) {
    throw new Error(`${path}: a CRD cannot hold a tuple, a reference or a union; use one object, or open()`);
  }
  const { properties, items, additionalProperties, anyOf, propertyNames: _, patternErrorMessage, ...node } = source;
  const schema: JsonSchema = node;
  if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
  if (patternErrorMessage) {
    // A failed `pattern` shows the user a regular expression; a rule can say what to write.
    const rule = { rule: `self.matches(r'${schema.pattern}')`, message: patternErrorMessage };
    schema[RULES] = [rule, schema[RULES] ?? []].flat();
    delete schema.pattern;
  }
  if (properties) {
    const fields = Object.entries(properties).map(([name, field]) => [name, structural(field, `${path}.${name}`)]);
    schema.properties = Object.fromEntries(fields);
  }
  if (items) schema.items = structural(items, `${path}[]`);
  if (additionalProperties) {
    const values = structural(additionalProperties, `${path}.*`);
    if (values[OPEN] && !values.type) schema[OPEN] = true;
    else schema.additionalProperties = values;
  }
  if (anyOf) return { ...schema, ...intOrStringOf(anyOf, path) };
  return schema.type ? schema : { ...schema, [OPEN]: true };
}

function intOrStringOf(options: readonly JsonSchema[], path: string): JsonSchema {
  const text = options.find((option) => option.type === "string");
  if (options.length !== 2 || !text || !options.some((option) => option.type === "integer")) {
    throw new Error(`${path}: the only union a CRD can hold is integer or string; use one object, or open()`);
  }
  const { type: _, ...limits } = text;
  return { ...limits, "x-kubernetes-int-or-string": true };
}

/** An object that the API server stores without looking inside. */
export function open<T extends object = Record<string, unknown>>(): z.ZodType<T, T> {
  return z
    .custom<T>((value) => typeof value === "object" && value !== null && !Array.isArray(value), "must be an object")
    .meta({ type: "object", [OPEN]: true });
}

/** An object with one writer. The API server then tracks no owner for each field, which makes every write cheaper. */
export function atomic<S extends z.ZodObject>(object: S): S {
  return object.meta({ "x-kubernetes-map-type": "atomic" });
}

export interface Rule<T> {
  /** CEL, checked by the API server. */
  readonly rule: string;
  readonly message: string;
  /** CEL that gives a more exact message. */
  readonly messageExpression?: string;
  /** The field that a refusal names, from the rule's own place. */
  readonly fieldPath?: string;
  /** The same rule for checks with no cluster. A rule about `oldSelf` has none. */
  readonly holds?: (self: T) => boolean;
}

/** Call it once for a schema, with all its rules. */
export function withRules<S extends z.ZodType>(schema: S, ...rules: readonly Rule<z.output<S>>[]): S {
  const refined = rules.reduce((all, { holds, message }) => (holds ? all.refine(holds, message) : all), schema);
  const validations = rules.map(({ rule, message, messageExpression, fieldPath }) => ({
    rule: escapeReservedFields(rule),
    message,
    ...(messageExpression && { messageExpression: escapeReservedFields(messageExpression) }),
    ...(fieldPath && { fieldPath }),
  }));
  return refined.meta({ ...schema.meta(), [RULES]: validations });
}

/**
 * Joins rules about edits into one that is passed over while `unedited` holds. The API server checks every rule at
 * each write of the status too, and pays for each field that one reads. A refusal has the first broken rule's message.
 */
export function onEdit(unedited: string, message: string, rules: readonly Rule<unknown>[]): Rule<unknown> {
  const choices = rules.map((each) => `!(${each.rule}) ? ${JSON.stringify(each.message)} : `);
  return {
    rule: `${unedited} || (${rules.map(({ rule }) => `(${rule})`).join(" && ")})`,
    message,
    messageExpression: `${choices.join("")}""`,
  };
}

/** A bounded string whose refusal is `message`. The pattern must suit RE2 and JavaScript, and hold no `'`. */
export function matching(pattern: string, maxLength: number, message: string): z.ZodString {
  // Editors show `patternErrorMessage`, and `structural` turns it into a rule.
  return z.string().max(maxLength).regex(new RegExp(pattern), message).meta({ pattern, patternErrorMessage: message });
}

/** A map with at most `max` keys. */
export function mapOf<V extends z.ZodType>(value: V, max: number): z.ZodRecord<z.ZodString, V> {
  return z
    .record(z.string(), value)
    .refine((self) => Object.keys(self).length <= max, `must have at most ${max} items`)
    .meta({ maxProperties: max });
}

/** A time that only the API server checks. */
export const dateTime = z.string().meta({ format: "date-time" });

/** CEL for how many of the fields are set. */
export function countOf(fields: readonly string[]): string {
  return fields.map((field) => `(has(self.${field}) ? 1 : 0)`).join(" + ");
}

/** A list of scalars with no repeats. */
export function listSet<S extends z.ZodArray>(list: S): S {
  return list
    .refine((items) => new Set(items).size === items.length, "must not hold a value twice")
    .meta({ "x-kubernetes-list-type": "set" });
}

/** A list of objects that differ in their required fields `keys`. */
export function listMap<S extends z.ZodType<Record<string, unknown>[]>>(list: S, ...keys: readonly string[]): S {
  const identity = (item: Record<string, unknown>): string => JSON.stringify(keys.map((key) => item[key]));
  return list
    .refine((items) => new Set(items.map(identity)).size === items.length, `must not hold a ${keys.at(-1)} twice`)
    .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys });
}

const RESERVED = new Set(
  "as break const continue else false for function if import in let loop namespace null package return true var void while".split(
    " ",
  ),
);

/** A raw string, any other string, or the selection of a field. */
const TOKEN = /\br'[^']*'|\br"[^"]*"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(\.\??)([a-z]\w*)/g;

/** Before Kubernetes 1.32, a CRD's rule can reach a field named `function` only as `__function__`. */
export function escapeReservedFields(rule: string): string {
  return rule.replace(TOKEN, (token, dot: string | undefined, field: string | undefined) =>
    field !== undefined && RESERVED.has(field) ? `${dot}__${field}__` : token,
  );
}

/** A kind that announces anything needs this field in its status. */
export const outbox = z.array(open<Notification>()).optional().describe("Notifications that are not delivered yet.");
