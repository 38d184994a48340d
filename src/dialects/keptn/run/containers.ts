/** The one container of a task's pod, with its volumes. */

import { SCRIPT_KEY } from "../../../api/keptn/resources.js";
import type { TaskSpec } from "../../../api/keptn/spec.js";
import type { Container, EnvVar, Volume } from "../../../kube/objects.js";
import { literal } from "../../../workload/container.js";
import { mirrored, scriptContainer } from "../../../workload/script.js";
import type { Script } from "../definition/lookup.js";
import type { KeptnSettings } from "../settings.js";
import { CURL_WRAPPER, CURL_WRAPPER_PATH } from "./curl-wrapper.js";
import { contextJson, mapJson, mergeParameters } from "./variables.js";

export const CONTEXT_VARIABLE = "KEPTN_CONTEXT";

export const RUNNER = "keptn-function-runner";
const SCRIPT_VOLUME = "function-mount";
const WRAPPER_VOLUME = "curl-wrapper";
export const RUNNER_IMAGES = {
  deno: "ghcr.io/keptn/deno-runtime:v3.0.1",
  python: "ghcr.io/keptn/python-runtime:v1.0.8",
};
const SCRIPT_PATHS = { deno: "/var/data/function.ts", python: "/var/data/function.py" };
const DENO_PERMISSIONS = [
  "--allow-net",
  "--allow-read",
  "--allow-write",
  `--allow-env=DATA,SECURE_DATA,${CONTEXT_VARIABLE},TRACEPARENT`,
];

export interface Contents {
  readonly container: Container;
  readonly volumes: readonly Volume[];
  /** What its ConfigMap volume must hold. */
  readonly script?: string;
}

/** A file that the container gets from a ConfigMap. */
interface Mounted {
  readonly text: string;
  readonly volume: string;
  readonly path: string;
  readonly mode?: number;
}

export function userContainer(container: Container, task: TaskSpec): Contents {
  const context: EnvVar = { name: CONTEXT_VARIABLE, value: literal(contextJson(task)) };
  const env = (container.env ?? []).map((variable) => (variable.name === CONTEXT_VARIABLE ? context : variable));
  const sizeLimit = container.resources?.limits?.memory ?? "1Gi";
  const names = new Set(container.volumeMounts?.map(({ name }) => name));
  return {
    container: { ...container, env: env.includes(context) ? env : [...env, context] },
    volumes: [...names].map((name) => ({ name, emptyDir: { medium: "Memory", sizeLimit } })),
  };
}

/** `configMap` names the task's own. */
export function runnerContainer(script: Script, task: TaskSpec, configMap: string, settings: KeptnSettings): Contents {
  const { runtime, source, layers } = script;
  const url = "url" in source ? source.url : undefined;
  const options = layers.find((layer) => layer.cmdParameters)?.cmdParameters ?? "";
  const env = scriptVariables(layers, task, options, url ?? SCRIPT_PATHS[runtime]);
  const file = mountedFile(script, settings);
  const mount = file && { name: file.volume, mountPath: file.path, subPath: SCRIPT_KEY, readOnly: true };
  const volume = file && { name: file.volume, configMap: { name: configMap, defaultMode: file.mode } };
  const launcher = launcherOf(script, options, settings);
  const volumeMounts = [...(mount ? [mount] : []), ...(launcher.container.volumeMounts ?? [])];
  return {
    container: {
      ...launcher.container,
      name: RUNNER,
      imagePullPolicy: "IfNotPresent",
      env: [...env, ...(launcher.container.env ?? [])],
      ...(volumeMounts.length > 0 && { volumeMounts }),
    },
    volumes: [...(volume ? [volume] : []), ...launcher.volumes],
    script: file?.text,
  };
}

function mountedFile(script: Script, { keptnImages }: KeptnSettings): Mounted | undefined {
  const { runtime, source } = script;
  if ("text" in source) return { text: source.text, volume: SCRIPT_VOLUME, path: SCRIPT_PATHS[runtime] };
  if (keptnImages === "stock" || !needsDownload(script)) return undefined;
  return { text: CURL_WRAPPER, volume: WRAPPER_VOLUME, path: CURL_WRAPPER_PATH, mode: 0o555 };
}

/** Deno takes a URL in place of a path, and Python does not. */
function needsDownload({ runtime, source }: Script): boolean {
  return runtime === "python" && "url" in source && /^(https?|ftp|file):\/\//.test(source.url);
}

function scriptVariables(layers: Script["layers"], task: TaskSpec, options: string, location: string): EnvVar[] {
  const data = mapJson(mergeParameters([...layers, task].map((layer) => layer.parameters?.map)));
  const secret = [task, ...layers].map((layer) => layer.secureParameters?.secret).find(Boolean);
  return [
    ...(data ? [{ name: "DATA", value: literal(data) }] : []),
    { name: CONTEXT_VARIABLE, value: literal(contextJson(task)) },
    { name: "CMD_ARGS", value: literal(options) },
    ...(secret ? [{ name: "SECURE_DATA", valueFrom: { secretKeyRef: { name: secret, key: "SECURE_DATA" } } }] : []),
    { name: "SCRIPT", value: literal(location) },
  ];
}

function launcherOf(script: Script, options: string, settings: KeptnSettings): Contents {
  const { runtime } = script;
  const image = runtime === "deno" ? settings.keptnDenoImage : settings.keptnPythonImage;
  if (settings.keptnImages === "runner") {
    const container = { name: RUNNER, image: image ?? mirrored(RUNNER_IMAGES[runtime], settings.imageMirror) };
    return { container, volumes: [] };
  }
  const location = { env: "SCRIPT" };
  return scriptContainer({
    runtime,
    source: needsDownload(script) ? { kind: "url", url: location } : { kind: "path", path: location },
    image,
    mirror: settings.imageMirror,
    interpreterArgs: runtime === "deno" ? DENO_PERMISSIONS : options.split(/\s+/).filter(Boolean),
  });
}
