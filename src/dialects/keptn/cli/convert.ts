/** A KeptnTaskDefinition as an Errand that runs when asked. What a task gave it becomes parameters. */
import type { KubeObject } from "../../../kube/objects.js";
import { invalid, ok, type Result } from "../../../model/result.js";
import { type CheckContext, type Conversion, NO_LIMIT } from "../../contract/manifest.js";
import { fromSeconds, retryLikeJob } from "../../shared/cli/convert.js";
import { definitions, type KeptnTaskDefinition, SCRIPT_KEY } from "../api.js";
import { runtimeOf } from "../definition/lookup.js";
import { CONTEXT_VARIABLE, RUNNER_IMAGES, userContainer } from "../run/containers.js";
import { timeoutSeconds } from "../run/timeout.js";
import { contextJson, mapJson, mergeParameters } from "../run/variables.js";
import type { DefinitionSpec, TaskSpec } from "../schema/spec.js";

type Runtime = NonNullable<ReturnType<typeof runtimeOf>>;

const NO_TASK: TaskSpec = { taskDefinition: "", retries: 0, timeout: "0" };
const CONTEXT = { name: CONTEXT_VARIABLE, default: contextJson(NO_TASK), description: "What the run is for, as JSON" };

export function convertDefinition(definition: KeptnTaskDefinition, context: CheckContext): Result<Conversion> {
  const spec: Partial<DefinitionSpec> = definition.spec ?? {};
  const seconds = timeoutSeconds(spec.timeout ?? "5m");
  if (seconds.kind === "invalid") return seconds;
  const notes = [
    "Keptn's pre- and post-deployment checks do not start an Errand. Give it a trigger, or create ErrandRuns",
  ];
  const work = spec.container ? ok(containerWork(spec)) : scriptWork(definition, context, notes);
  if (work.kind === "invalid") return work;
  return ok({
    spec: {
      concurrency: { policy: "Allow" },
      ...work.value,
      retry: retryLikeJob(spec.retries ?? 10, notes),
      timeouts: { pending: NO_LIMIT, run: fromSeconds(seconds.value || undefined) },
    },
    notes,
  });
}

function containerWork(spec: Partial<DefinitionSpec>): object {
  const { container, volumes } = userContainer(spec.container ?? { name: "" }, NO_TASK);
  const env = container.env?.filter(({ name }) => name !== CONTEXT_VARIABLE);
  const { resources: _, containerSecurityContext: __, ...placement } = spec.pod ?? {};
  const pod = {
    ...placement,
    serviceAccountName: spec.serviceAccount?.name,
    automountServiceAccountToken: spec.automountServiceAccountToken?.type,
    imagePullSecrets: spec.imagePullSecrets,
    containers: [{ ...container, env: env?.length ? env : undefined }],
    volumes: volumes.length > 0 ? volumes : undefined,
  };
  return { parameters: [CONTEXT], template: { spec: pod } };
}

function isDefinition(object: KubeObject): object is KeptnTaskDefinition {
  return object.kind === definitions.kind;
}

/** The definition's own settings, then those of each parent. */
function layersOf(definition: KeptnTaskDefinition, { objects }: CheckContext): Result<Runtime[]> {
  const layers: Runtime[] = [];
  for (let runtime = runtimeOf(definition); runtime && layers.length <= objects.length; ) {
    layers.push(runtime);
    const name = runtime.spec.functionRef?.name;
    if (!name) return ok(layers);
    const named = objects.filter(isDefinition).filter(({ metadata }) => metadata.name === name);
    const parent = named.find(({ metadata }) => metadata.namespace === definition.metadata.namespace) ?? named[0];
    if (!parent)
      return invalid(
        "CannotConvert",
        `spec: functionRef names ${name}. Convert the file that holds it together with this one`,
      );
    runtime = runtimeOf(parent);
  }
  return invalid("CannotConvert", "spec: it leads to no script. Check functionRef");
}

function scriptWork(definition: KeptnTaskDefinition, context: CheckContext, notes: string[]): Result<object> {
  const layers = layersOf(definition, context);
  if (layers.kind === "invalid") return layers;
  const specs = layers.value.map(({ spec }) => spec);
  const { name: runtime = "deno", spec: { inline, configMapRef, httpRef } = {} } = layers.value.at(-1) ?? {};
  const configMap = configMapRef?.name && { name: configMapRef.name, key: SCRIPT_KEY };
  const source = inline?.code ? { source: inline.code } : configMap ? { configMap } : { url: httpRef?.url };
  const secret = specs.map(({ secureParameters }) => secureParameters?.secret).find(Boolean);
  const data = mapJson(mergeParameters(specs.map(({ parameters }) => parameters?.map)));

  const {
    serviceAccount,
    automountServiceAccountToken,
    imagePullSecrets,
    pod = {},
  }: Partial<DefinitionSpec> = definition.spec ?? {};
  const { resources, priorityClassName, ...others } = pod;
  const placement = { ...others, ...(priorityClassName && { priorityClassName }) };
  const pullSecrets = imagePullSecrets?.filter(({ name }) => name);
  const cmdParameters = runtime === "python" ? specs.find((it) => it.cmdParameters)?.cmdParameters : undefined;
  const lost = Object.entries({ cmdParameters, automountServiceAccountToken }).filter(([, value]) => value);
  if (lost.length > 0)
    notes.push(`Not carried over, since only a pod template has them: ${lost.map(([field]) => field).join(", ")}`);
  if (runtime === "deno") notes.push("Deno now runs the script with every permission");
  if (runtime === "deno" && "url" in source)
    notes.push("The script is downloaded before it runs, so its relative imports no longer resolve");
  if (data) notes.push("A run's DATA replaces the default whole; it is no longer merged key by key");
  return ok({
    parameters: [{ name: "DATA", default: data, description: "The script's parameters, as JSON" }, CONTEXT],
    script: {
      runtime,
      ...source,
      image: RUNNER_IMAGES[runtime],
      env: secret
        ? [{ name: "SECURE_DATA", valueFrom: { secretKeyRef: { name: secret, key: "SECURE_DATA" } } }]
        : undefined,
      resources,
      serviceAccountName: serviceAccount?.name,
      pod:
        pullSecrets?.length || Object.keys(placement).length > 0
          ? { ...placement, imagePullSecrets: pullSecrets }
          : undefined,
    },
  });
}
