import type { EnvVarSource } from "kubernetes-types/core/v1.js";
import type { Container, Pod } from "../../kube/objects.js";
import { podField, resourceField } from "./fields.js";

export type SourceKind = "secret" | "configmap";
export type SourceData = ReadonlyMap<string, Buffer>;
/** The keys of a Secret or ConfigMap in the pod's namespace, or nothing if there is no such object. */
export type ReadSource = (kind: SourceKind, name: string) => Promise<SourceData | undefined>;

interface SourceReference {
  readonly name?: string;
  readonly optional?: boolean;
}

/** Replaces `$(NAME)` where the variable is known, and `$$` by `$`. What it puts in is not read again. */
export function expand(text: string, variables: ReadonlyMap<string, string>): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (match, name: string | undefined) =>
    name === undefined ? "$" : (variables.get(name) ?? match),
  );
}

/** Throws, in the words that tools know from the kubelet, when a required object is missing. */
export async function readReferenced(
  read: ReadSource,
  kind: SourceKind,
  reference: SourceReference,
): Promise<SourceData> {
  const data = await read(kind, reference.name ?? "");
  if (!data && !reference.optional) throw new Error(`${kind} "${reference.name}" not found`);
  return data ?? new Map();
}

/** The variables that a container's spec asks for. */
export async function resolveEnvironment(
  pod: Pod,
  container: Container,
  read: ReadSource,
): Promise<Map<string, string>> {
  const variables = new Map<string, string>();
  for (const { prefix = "", secretRef, configMapRef } of container.envFrom ?? []) {
    const data = await readReferenced(read, secretRef ? "secret" : "configmap", secretRef ?? configMapRef ?? {});
    for (const [key, value] of data) variables.set(prefix + key, value.toString());
  }
  for (const { name, value = "", valueFrom } of container.env ?? []) {
    const resolved = valueFrom ? await resolveSource(pod, container, valueFrom, read) : expand(value, variables);
    if (resolved !== undefined) variables.set(name, resolved);
  }
  for (const [name, value] of variables) {
    if (value.includes("\0")) throw new Error(`environment variable ${name} contains a NUL byte`);
  }
  return variables;
}

async function resolveSource(
  pod: Pod,
  container: Container,
  { fieldRef, resourceFieldRef, secretKeyRef, configMapKeyRef }: EnvVarSource,
  read: ReadSource,
): Promise<string | undefined> {
  if (fieldRef) return podField(pod, fieldRef.fieldPath);
  if (resourceFieldRef) return resourceField(container, resourceFieldRef);
  const reference = secretKeyRef ?? configMapKeyRef;
  if (!reference) throw new Error("the local node does not support this kind of valueFrom");
  const value = (await readReferenced(read, secretKeyRef ? "secret" : "configmap", reference)).get(reference.key);
  if (value || reference.optional) return value?.toString();
  const source = `${secretKeyRef ? "Secret" : "ConfigMap"} ${pod.metadata.namespace}/${reference.name}`;
  throw new Error(`couldn't find key ${reference.key} in ${source}`);
}
