import type { Json } from "./cluster.js";

export const shellImage = "busybox:1.35";

/** A pod template that runs a shell script. `container` and `pod` add fields to the container and the pod's spec. */
export function shell(script: string, container: Json = {}, pod: Json = {}): Json {
  // As PID 1 of a container, a shell ignores SIGTERM unless it traps it.
  const command = ["sh", "-ec", `trap 'exit 143' TERM\n${script}`];
  return { spec: { containers: [{ name: "task", image: shellImage, command, ...container }], ...pod } };
}

/** Container fields that turn every key of a ConfigMap or Secret into a variable. */
export function envFrom(kind: "Secret" | "ConfigMap", ...names: string[]): Json {
  return { envFrom: names.map((name) => ({ [kind === "Secret" ? "secretRef" : "configMapRef"]: { name } })) };
}

export function errand(name: string, spec: Json, metadata: Json = {}): Json {
  return { apiVersion: "errand.dev/v1", kind: "Errand", metadata: { name, ...metadata }, spec };
}

export function configMap(name: string, data: Record<string, string>, metadata: Json = {}): Json {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name, ...metadata }, data };
}

export function secret(name: string, values: Record<string, string>, metadata: Json = {}): Json {
  const data = Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString("base64")]);
  return { apiVersion: "v1", kind: "Secret", metadata: { name, ...metadata }, data: Object.fromEntries(data) };
}

export function conditionOf(object: Json, type: string): Json {
  return object?.status?.conditions?.find((condition: Json) => condition.type === type);
}

export function isFinished(run: Json): boolean {
  return conditionOf(run, "Finished")?.status === "True";
}

/** A workload whose pods serve until they are told to stop. `pod` adds fields to their spec. */
export function workload(kind: string, name: string, spec: Json = {}, pod: Json = {}, script = ""): Json {
  const labels = { app: name };
  const template = { metadata: { labels }, ...shell(`${script}\nsleep 100000 & wait`, {}, pod) };
  return {
    apiVersion: "apps/v1",
    kind,
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}
