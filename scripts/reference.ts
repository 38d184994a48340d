/** What `npm run generate` writes: the field reference and the editors' JSON Schemas. */
import { z } from "zod";
import { errandCrds, errandRunSchema, errandSchema } from "../src/api/errand/crds.js";
import { DURATION_PATTERN } from "../src/model/duration.js";

type JsonSchema = z.core.JSONSchema.JSONSchema;

const INTRODUCTION = `# Field reference

<!-- Written by \`npm run generate\` from the schemas in src/api/errand. Change those, not this page. -->

Every field of \`errand.dev/v1\`; \`kubectl explain errand.spec\` gives the same text. A duration is a string such as
\`500ms\`, \`90s\`, \`1h30m\` or \`7d\`. A time is RFC 3339, such as \`"2027-01-01T00:00:00Z"\`. What breaks a limit or a rule
on this page is refused at \`kubectl apply\`. Other faults, such as a typo in a pod template, make the Errand \`Stalled\`.

For completion and checks in an editor, point it at [errand.json](../schema/errand.json) or
[errandrun.json](../schema/errandrun.json):

\`\`\`yaml
# yaml-language-server: $schema=path/to/schema/errand.json
\`\`\``;

/** Objects that have the same schema as another. */
const TWINS = new Map([
  ...["script", "outputs[]", "retry"].map((field) => [`spec.steps[].${field}`, `spec.${field}`] as const),
  ["status.installs[].exceptions[]", "status.exceptions[]"],
  ["status.steps[].attempts[]", "status.attempts[]"],
]);

export function referencePage(): string {
  const kinds = errandCrds().flatMap(({ spec: { names, versions } }) =>
    versions.flatMap(({ schema: { openAPIV3Schema: root } }) => [
      `## ${names.kind}`,
      prose(root.description),
      ...fieldsOf(root).flatMap(([name, field]) => sections(name, field)),
    ]),
  );
  return `${[INTRODUCTION, ...kinds].join("\n\n")}\n`;
}

/** By path. */
export function editorSchemas(): Record<string, JsonSchema> {
  const kinds = Object.entries({ Errand: errandSchema, ErrandRun: errandRunSchema }).map(([kind, schema]) => {
    const manifest = z.object({
      apiVersion: z.literal("errand.dev/v1"),
      kind: z.literal(kind),
      metadata: z.looseObject({}),
      spec: schema.shape.spec,
    });
    const json = z.toJSONSchema(manifest.meta({ title: kind, description: schema.description }), {
      target: "draft-7",
      io: "input",
      unrepresentable: "any",
    });
    const forEditors = JSON.stringify(json, (key, value) => (key.startsWith("x-kubernetes-") ? undefined : value));
    return [`schema/${kind.toLowerCase()}.json`, JSON.parse(forEditors)];
  });
  return Object.fromEntries(kinds);
}

function child(schema: JsonSchema["items"]): JsonSchema | undefined {
  return typeof schema === "object" && !Array.isArray(schema) ? schema : undefined;
}

function fieldsOf(schema: JsonSchema): [string, JsonSchema][] {
  return Object.entries(schema.properties ?? {}).map(([name, field]) => [name, child(field) ?? {}]);
}

/** A table for an object, then one for each object inside it. */
function sections(path: string, schema: JsonSchema): string[] {
  const items = child(schema.items);
  if (items) return sections(`${path}[]`, items);
  if (path === "spec.template.spec") return [];
  const twin = TWINS.get(path);
  if (twin) return [`### \`${path}\``, `The same as \`${twin}\`.`];
  // A field with no description is the operator's own bookkeeping.
  const fields = fieldsOf(schema).filter(([, field]) => field.description);
  if (fields.length === 0) return [];
  const rows = fields.map(([name, field]) => {
    const fallback = field.default === undefined ? "" : `\`${JSON.stringify(field.default)}\``;
    const cells = [`\`${name}\``, typeOf(field), schema.required?.includes(name) ? "required" : fallback];
    return `| ${[...cells, prose(field.description)].join(" | ")} |`;
  });
  const rules = [
    ...refusalsOf(schema),
    ...fields.flatMap(([name, field]) =>
      field.properties || isDuration(field) ? [] : refusalsOf(field).map((text) => `\`${name}\`: ${text}`),
    ),
  ];
  return [
    `### \`${path}\``,
    ["| Field | Type | Default | Meaning |", "| --- | --- | --- | --- |", ...rows].join("\n"),
    ...(rules.length > 0 ? ["Refusals:", rules.map((rule) => `- ${rule}`).join("\n")] : []),
    ...fields.flatMap(([name, field]) => sections(`${path}.${name}`, field)),
  ];
}

const rulesShape = z.array(z.object({ rule: z.string(), message: z.string() })).default([]);

function rulesOf(schema: JsonSchema): z.output<typeof rulesShape> {
  return rulesShape.parse(schema["x-kubernetes-validations"]);
}

function refusalsOf(schema: JsonSchema): string[] {
  return rulesOf(schema).map(({ message }) => prose(message));
}

function isDuration(schema: JsonSchema): boolean {
  return rulesOf(schema).some(({ rule }) => rule.includes(DURATION_PATTERN));
}

function typeOf(schema: JsonSchema): string {
  const { type, minimum, maximum, maxItems, maxProperties } = schema;
  const inner = child(schema.items) ?? child(schema.additionalProperties);
  if (inner) {
    const most = maxItems ?? maxProperties;
    return `${type === "array" ? "list" : "map"}${most ? ` (up to ${most})` : ""} of ${typeOf(inner)}`;
  }
  if (schema.enum) return schema.enum.map((value) => `\`${value}\``).join(", ");
  if (isDuration(schema)) return rulesOf(schema).length > 1 ? "duration above 0" : "duration";
  if (schema.format === "date-time") return "time";
  if (schema["x-kubernetes-int-or-string"]) return "string or integer";
  if (minimum === undefined) return String(type ?? "any");
  return `${type}, ${minimum} ${maximum === undefined ? "or more" : `to ${maximum}`}`;
}

/** Descriptions are plain text, for `kubectl explain`. */
function prose(text = ""): string {
  return text.replace(/[<*|$]/g, "\\$&");
}
