/** The fields of a task where `$(NAME)` may stand, and what a value must look like in each. */

import type { Task } from "../../../api/errand/frozen-work.js";
import { isRecord } from "../../../model/json.js";
import { perObject } from "../../../model/memoize.js";
import { isObjectName } from "../../../model/names.js";
import { invalid, ok, type Result } from "../../../model/result.js";
import type { Results } from "../../../model/run.js";
import { expand, variablesIn } from "../../../model/variables.js";
import { parseQuantity } from "../../../workload/quantity.js";

export type NamedKind = "Secret" | "ConfigMap" | "PersistentVolumeClaim";
/** `unsupported` are places where people may expect it to work. */
type FieldKind = "image" | "nodeSelector" | "amount" | NamedKind | "unsupported";
/** By their paths, in which `*` is each item of a list or a map. */
type Places = Readonly<Record<string, FieldKind>>;

export interface VariableField {
  readonly kind: FieldKind;
  readonly path: readonly string[];
  /** The path from `spec`, for messages. */
  readonly field: string;
  readonly text: string;
}

function under(prefix: string, places: Places): Places {
  return Object.fromEntries(Object.entries(places).map(([path, kind]) => [`${prefix}.${path}`, kind]));
}

const AMOUNTS: Places = { "resources.requests.*": "amount", "resources.limits.*": "amount" };
const CONTAINER: Places = {
  ...AMOUNTS,
  image: "image",
  "env.*.valueFrom.secretKeyRef.name": "Secret",
  "env.*.valueFrom.configMapKeyRef.name": "ConfigMap",
  "envFrom.*.secretRef.name": "Secret",
  "envFrom.*.configMapRef.name": "ConfigMap",
};
const POD: Places = {
  "nodeSelector.*": "nodeSelector",
  "imagePullSecrets.*.name": "Secret",
  "volumes.*.secret.secretName": "Secret",
  "volumes.*.configMap.name": "ConfigMap",
  "volumes.*.projected.sources.*.secret.name": "Secret",
  "volumes.*.projected.sources.*.configMap.name": "ConfigMap",
  "volumes.*.persistentVolumeClaim.claimName": "PersistentVolumeClaim",
  "tolerations.*.value": "unsupported",
  "affinity.nodeAffinity.*.nodeSelectorTerms.*.*.*.values.*": "unsupported",
  nodeName: "unsupported",
  serviceAccountName: "unsupported",
  priorityClassName: "unsupported",
};
const TEMPLATE: Places = {
  "metadata.labels.*": "unsupported",
  ...under("spec", {
    ...POD,
    ...AMOUNTS,
    ...under("containers.*", CONTAINER),
    ...under("initContainers.*", CONTAINER),
  }),
};
const PLACES = Object.entries({
  ...under("template", TEMPLATE),
  ...under("jobTemplate.spec.template", TEMPLATE),
  ...under("script", { ...CONTAINER, ...under("pod", { ...POD, "labels.*": "unsupported" }) }),
}).map(([path, kind]) => ({ pattern: path.split("."), kind }));

/** Those that hold a variable. A template may have any shape here. */
export const variableFieldsOf = perObject((task: Task): VariableField[] => {
  const found: VariableField[] = [];
  for (const { pattern, kind } of PLACES) {
    const visit = (value: unknown, path: readonly string[], field: string): void => {
      const step = pattern[path.length];
      if (step === undefined) {
        if (typeof value === "string" && variablesIn(value).length > 0) found.push({ kind, path, field, text: value });
      } else if (Array.isArray(value) && step === "*") {
        for (const [index, item] of value.entries()) visit(item, [...path, `${index}`], `${field}[${index}]`);
      } else if (isRecord(value)) {
        for (const key of step === "*" ? Object.keys(value) : [step])
          visit(value[key], [...path, key], `${field}.${key}`);
      }
    };
    visit(task, [], task.field);
  }
  return found;
});

export function isNamedKind(kind: FieldKind): kind is NamedKind {
  return kind === "Secret" || kind === "ConfigMap" || kind === "PersistentVolumeClaim";
}

/** As written. A variable has no `/`, `:` or `@` in it, so it lies within one part. */
export function partsOfImage(image: string): { repository: string; tag?: string; digest?: string } {
  const [, repository = image, tag, digest] = /^([^@]*?)(?::([^/:@]*))?(?:@([^/]*))?$/.exec(image) ?? [];
  return { repository, tag, digest };
}

const TAG = {
  fits: (text: string) => /^\w[\w.-]{0,127}$/.test(text),
  rule: "an image's tag: up to 128 letters, digits, underscores, dots and dashes, with no dot or dash first",
};
const DIGEST = {
  fits: (text: string) => /^sha(256:[0-9a-f]{64}|384:[0-9a-f]{96}|512:[0-9a-f]{128})$/.test(text),
  rule: "an image's digest, such as sha256: and 64 hexadecimal digits",
};
const LABEL_VALUE = {
  fits: (text: string) => /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i.test(text),
  rule: "a label's value: up to 63 letters, digits, underscores, dots and dashes, with a letter or digit at each end",
};
const AMOUNT = {
  fits: (text: string) => text === text.trim() && text.length < 64 && parseQuantity(text, 0) !== undefined,
  rule: "an amount such as 500m, 2 or 512Mi",
};
const NAME = {
  fits: isObjectName,
  rule: "a name: lower-case letters, digits, dashes and dots, with a letter or digit at each end",
};

const LONGEST_VALUE_SHOWN = 80;

/** The field's text for these values. Each part of an image is checked alone, so a value cannot reach into another. */
export function valueOfField({ kind, field, text }: VariableField, values: Results): Result<string> {
  const { tag = "", digest = "" } = kind === "image" ? partsOfImage(text) : {};
  const parts =
    kind === "image"
      ? [[tag, TAG] as const, [digest, DIGEST] as const]
      : [[text, kind === "amount" ? AMOUNT : kind === "nodeSelector" ? LABEL_VALUE : NAME] as const];
  for (const [part, { fits, rule }] of parts.filter(([part]) => variablesIn(part).length > 0)) {
    const value = expand(part, values, field);
    if (value.kind === "invalid") return value;
    const shown = JSON.stringify(value.value.slice(0, LONGEST_VALUE_SHOWN));
    if (!fits(value.value)) return invalid("InvalidVariable", `${field}: ${part} is ${shown}, and must be ${rule}`);
  }
  return expand(text, values, field);
}

/** The task as one index runs it. */
export function withValues(task: Task, values: Results): Result<Task> {
  const texts = new Map<VariableField, string>();
  for (const field of variableFieldsOf(task)) {
    const text = valueOfField(field, values);
    if (text.kind === "invalid") return text;
    texts.set(field, text.value);
  }
  return ok(
    replaced(
      task,
      [...texts].map(([{ path }, text]) => [path, text]),
    ),
  );
}

/** The task for a dry run, where no value is known: an amount is left out, and any other field gets a valid text. */
export function withPlaceholders(task: Task): Task {
  const changes = variableFieldsOf(task).flatMap(({ kind, path, text }): Change[] => {
    if (kind !== "amount") return [[path, kind === "image" ? partsOfImage(text).repository : "placeholder"]];
    // Some resources must have their request and their limit together.
    return ["requests", "limits"].map((list) => [path.with(-2, list), undefined]);
  });
  return replaced(task, changes);
}

type Change = readonly [path: readonly string[], text: string | undefined];

function replaced(task: Task, changes: readonly Change[]): Task {
  if (changes.length === 0) return task;
  const copy = structuredClone(task);
  for (const [path, text] of changes) {
    const parent = path.slice(0, -1).reduce<unknown>((value, key) => Reflect.get(Object(value), key), copy);
    if (isRecord(parent)) Reflect.set(parent, path.at(-1) ?? "", text);
  }
  return copy;
}
