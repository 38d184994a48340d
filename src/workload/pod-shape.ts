import { isRecord } from "../model/json.js";
import { type FieldError, fieldError } from "../model/result.js";

/** `[type]` is a list, an object lists the fields that are looked at, and "map" has string values. */
type FieldType = "string" | "map" | readonly [FieldType] | { readonly [field: string]: FieldType };

const source: FieldType = { name: "string", secretName: "string", key: "string", items: [{ key: "string" }] };
const volumeMounts: FieldType = [{ name: "string", mountPath: "string" }];
const volumes: FieldType = [
  { secret: source, configMap: source, projected: { sources: [{ secret: source, configMap: source }] } },
];
const container: FieldType = {
  name: "string",
  image: "string",
  command: ["string"],
  args: ["string"],
  env: [{ name: "string", value: "string", valueFrom: { secretKeyRef: source, configMapKeyRef: source } }],
  envFrom: [{ secretRef: source, configMapRef: source }],
  volumeMounts,
  securityContext: {},
};
const podTemplate: FieldType = {
  metadata: { labels: "map", annotations: "map", finalizers: ["string"] },
  spec: {
    containers: [container],
    initContainers: [container],
    securityContext: {},
    volumes,
  },
};

function isList(shape: FieldType): shape is readonly [FieldType] {
  return Array.isArray(shape);
}

function mismatch(value: unknown, shape: FieldType, path: string): FieldError | undefined {
  if (shape === "string")
    return typeof value === "string" ? undefined : fieldError(path, "must be a string; put it in quotes", " ");
  if (isList(shape)) {
    if (!Array.isArray(value)) return fieldError(path, "must be a list", " ");
    return value.map((item, i) => mismatch(item, shape[0], `${path}[${i}]`)).find(Boolean);
  }
  if (!isRecord(value)) return fieldError(path, "must be an object", " ");
  return Object.entries(value)
    .map(([field, item]) => {
      const expected = shape === "map" ? "string" : Object.hasOwn(shape, field) && shape[field];
      return expected && item !== null && item !== undefined ? mismatch(item, expected, `${path}.${field}`) : undefined;
    })
    .find(Boolean);
}

/**
 * A CRD cannot check a pod template, so this checks the fields that we read before we trust their types.
 * The API server checks the rest when a pod is created.
 */
export function podTemplateProblem(template: unknown, path: string): FieldError | undefined {
  const problem = mismatch(template, podTemplate, path);
  if (problem) return problem;
  const containers = isRecord(template) && isRecord(template.spec) ? template.spec.containers : undefined;
  return Array.isArray(containers) && containers.length > 0
    ? undefined
    : fieldError(`${path}.spec.containers`, "is missing or empty; list at least one container", " ");
}

/** The same, for volumes and their mounts. */
export function volumesProblem(
  value: { volumes: unknown; volumeMounts: unknown },
  path: string,
): FieldError | undefined {
  return mismatch(value, { volumes, volumeMounts }, path);
}

/** The same, for one container. */
export function containerProblem(value: unknown, path: string): FieldError | undefined {
  return mismatch(value, container, path);
}
