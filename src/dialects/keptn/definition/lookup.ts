/** Finds what a task names: its definition, that definition's parents, and the script. */

import { definitions, type KeptnTaskDefinition, SCRIPT_KEY } from "../../../api/keptn/resources.js";
import type { RuntimeSpec } from "../../../api/keptn/spec.js";
import { configMaps } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { own } from "../../../model/json.js";
import { invalid, ok, type Reason, type Result } from "../../../model/result.js";

export type Found<T> = Result<T> | { readonly kind: "wait"; readonly why: Reason };

export const DEFINITION_NOT_FOUND = "DefinitionNotFound";
export const SCRIPT_NOT_FOUND = "ScriptNotFound";

export interface Script {
  readonly runtime: "deno" | "python";
  readonly source: { readonly text: string } | { readonly url: string };
  /** The last of the chain, which names the source. */
  readonly from: KeptnTaskDefinition;
  /** The definition's settings, then its parent's, and so on. */
  readonly layers: readonly RuntimeSpec[];
}

/** Looks in each namespace in turn. */
export function findDefinition(
  name: string,
  namespaces: readonly string[],
  cluster: ClusterReader,
): Found<KeptnTaskDefinition> {
  for (const namespace of namespaces) {
    const found = cluster.specs.get(definitions, { namespace, name });
    if (found) return ok(found);
  }
  const message = `KeptnTaskDefinition ${name} does not exist in namespace ${namespaces.join(" or ")}`;
  return { kind: "wait", why: { reason: DEFINITION_NOT_FOUND, message } };
}

export function runtimeOf({ spec }: KeptnTaskDefinition): { name: Script["runtime"]; spec: RuntimeSpec } | undefined {
  const deno = spec?.deno ?? spec?.function;
  return deno ? { name: "deno", spec: deno } : spec?.python && { name: "python", spec: spec.python };
}

/** Follows `functionRef` to the definition that has the script. Each parent is sought from the task's namespace. */
export function findScript(
  definition: KeptnTaskDefinition,
  namespaces: readonly string[],
  cluster: ClusterReader,
): Found<Script> {
  const chain = [definition];
  const layers: RuntimeSpec[] = [];
  for (let current = definition; ; ) {
    const runtime = runtimeOf(current);
    if (!runtime) return withoutScript(current);
    layers.push(runtime.spec);
    const parentName = runtime.spec.functionRef?.name;
    if (!parentName) {
      const source = findSource(current, runtime.spec, cluster);
      return source.kind === "ok" ? ok({ runtime: runtime.name, source: source.value, from: current, layers }) : source;
    }
    const parent = findDefinition(parentName, namespaces, cluster);
    if (parent.kind !== "ok") return parent;
    current = parent.value;
    const isCycle = chain.some(({ metadata }) => metadata.name === parentName);
    chain.push(current);
    if (isCycle) {
      const names = chain.map(({ metadata }) => metadata.name).join(" -> ");
      return invalid("FunctionRefCycle", `functionRef goes in a circle: ${names}. Give one of them a script`);
    }
  }
}

function withoutScript({ metadata, spec }: KeptnTaskDefinition): Found<never> {
  if (spec?.container) {
    const cure = "functionRef can only name a deno or python definition";
    return invalid("InvalidFunctionRef", `KeptnTaskDefinition ${metadata.name} runs a container. ${cure}`);
  }
  return noScript(`KeptnTaskDefinition ${metadata.name} has nothing to run. Set container, deno or python`);
}

function findSource(
  { metadata }: KeptnTaskDefinition,
  runtime: RuntimeSpec,
  cluster: ClusterReader,
): Found<Script["source"]> {
  if (runtime.inline?.code) return ok({ text: runtime.inline.code });
  const name = runtime.configMapRef?.name;
  if (name) {
    const configMap = cluster.get(configMaps, { namespace: metadata.namespace, name });
    const binary = own(configMap?.binaryData, SCRIPT_KEY);
    const text = binary === undefined ? own(configMap?.data, SCRIPT_KEY) : Buffer.from(binary, "base64").toString();
    if (text !== undefined) return ok({ text });
    const lack = configMap ? `has no key ${SCRIPT_KEY}` : "does not exist";
    return noScript(`ConfigMap ${name} in namespace ${metadata.namespace} ${lack}`);
  }
  if (runtime.httpRef?.url) return ok({ url: runtime.httpRef.url });
  return noScript(
    `KeptnTaskDefinition ${metadata.name} has no script. Set inline, configMapRef, httpRef or functionRef`,
  );
}

function noScript(message: string): Found<never> {
  return { kind: "wait", why: { reason: SCRIPT_NOT_FOUND, message } };
}
