/** Builds CustomResourceDefinitions from zod schemas. The operator must not load this at run time: zod is heavy. */
import { z } from "zod";
import { escapeReservedFields } from "./cel.js";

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

export interface VersionSource {
  readonly name: string;
  /** An object with `spec` and usually `status`; `apiVersion`, `kind` and `metadata` are added. */
  readonly schema: z.ZodType;
  readonly columns?: readonly PrinterColumn[];
  /** By default there is one whenever the schema has `status`. */
  readonly statusSubresource?: boolean;
}

export interface CrdSource {
  readonly group: string;
  readonly kind: string;
  readonly plural: string;
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  readonly versions: readonly VersionSource[];
  readonly clusterScoped?: true;
  /** The first version by default. */
  readonly storageVersion?: string;
}

export interface Crd {
  readonly apiVersion: "apiextensions.k8s.io/v1";
  readonly kind: "CustomResourceDefinition";
  readonly metadata: { readonly name: string };
  readonly spec: {
    readonly group: string;
    readonly scope: "Namespaced" | "Cluster";
    readonly names: Pick<CrdSource, "kind" | "plural" | "shortNames" | "categories"> & {
      readonly listKind: string;
      readonly singular: string;
    };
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

export function buildCrd(source: CrdSource): Crd {
  const { group, versions, clusterScoped, storageVersion = versions[0]?.name, ...names } = source;
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${names.plural}.${group}` },
    spec: {
      group,
      scope: clusterScoped ? "Cluster" : "Namespaced",
      names: { ...names, listKind: `${names.kind}List`, singular: names.kind.toLowerCase() },
      versions: versions.map((version) => buildVersion(version, version.name === storageVersion)),
    },
  };
}

function buildVersion({ name, schema, columns, statusSubresource }: VersionSource, storage: boolean): CrdVersion {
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
    ...((statusSubresource ?? "status" in root.properties) && { subresources: { status: {} } }),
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
