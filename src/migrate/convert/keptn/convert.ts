/** A KeptnTaskDefinition as an Errand that runs when asked. What a task gave it becomes parameters. */

import {
  DEFAULT_RETRIES,
  DEFAULT_TIMEOUT,
  definitions,
  type KeptnTaskDefinition,
  SCRIPT_KEY,
} from "../../../api/keptn/resources.js";
import type { DefinitionSpec, TaskSpec } from "../../../api/keptn/spec.js";
import type { CheckContext } from "../../../check/manifest-kind.js";
import { runtimeOf } from "../../../dialects/keptn/definition/lookup.js";
import { CONTEXT_VARIABLE, RUNNER_IMAGES, userContainer } from "../../../dialects/keptn/run/containers.js";
import { contextJson, mapJson, mergeParameters } from "../../../dialects/keptn/run/variables.js";
import { podSpec, timeoutSeconds } from "../../../dialects/keptn/run/work.js";
import type { KubeObject } from "../../../kube/objects.js";
import { fieldError, invalid, ok, type Result } from "../../../model/result.js";
import { literal } from "../../../workload/container.js";
import { type Conversion, NO_LIMIT } from "../converter.js";
import { fromSeconds, retryLikeJob } from "../shared.js";

type Runtime = NonNullable<ReturnType<typeof runtimeOf>>;

export const NO_TASK: TaskSpec = { taskDefinition: "", retries: 0, timeout: "0" };
const CONTEXT = { name: CONTEXT_VARIABLE, default: contextJson(NO_TASK), description: "What the run is for, as JSON" };

export interface ConvertedTask {
  /** `template` or `script`, and any parameters. */
  readonly work: object;
  readonly retry: object;
  /** Absent for no limit. */
  readonly seconds?: number;
}

export function convertDefinition(definition: KeptnTaskDefinition, context: CheckContext): Result<Conversion> {
  const notes = [
    "It runs when asked. For pre- and post-deployment tasks, convert the workload that names it together with it",
  ];
  const task = convertTask(definition, context, notes);
  if (task.kind === "invalid") return task;
  const { work, retry, seconds } = task.value;
  const timeouts = { pending: NO_LIMIT, run: fromSeconds(seconds) };
  return ok({ spec: { concurrency: { policy: "Allow" }, ...work, retry, timeouts }, notes });
}

/** With a `keptnContext`, its values are fixed variables and no parameters, which the steps of an Errand would share. */
export function convertTask(
  definition: KeptnTaskDefinition,
  context: CheckContext,
  notes: string[],
  keptnContext?: string,
): Result<ConvertedTask> {
  const spec: Partial<DefinitionSpec> = definition.spec ?? {};
  const seconds = timeoutSeconds(spec.timeout ?? DEFAULT_TIMEOUT);
  if (seconds.kind === "invalid") return seconds;
  const work = spec.container
    ? ok(containerWork(spec, keptnContext))
    : scriptWork(definition, context, notes, keptnContext);
  if (work.kind === "invalid") return work;
  return ok({
    work: work.value,
    retry: retryLikeJob(spec.retries ?? DEFAULT_RETRIES, notes),
    seconds: seconds.value || undefined,
  });
}

function variable(name: string, value: string | undefined): { name: string; value: string }[] {
  return value === undefined ? [] : [{ name, value: literal(value) }];
}

function containerWork(spec: Partial<DefinitionSpec>, keptnContext: string | undefined): object {
  const { container, volumes } = userContainer(spec.container ?? { name: "" }, NO_TASK);
  const own = container.env?.filter(({ name }) => name !== CONTEXT_VARIABLE) ?? [];
  const env = [...variable(CONTEXT_VARIABLE, keptnContext), ...own];
  const contents = { container: { ...container, env: env.length > 0 ? env : undefined }, volumes };
  const { restartPolicy: _, ...pod } = podSpec(spec, contents);
  return { parameters: keptnContext ? undefined : [CONTEXT], template: { spec: pod } };
}

function isDefinition(object: KubeObject): object is KeptnTaskDefinition {
  return object.kind === definitions.kind;
}

/** One in another namespace stands for the one that Keptn falls back to. */
export function definitionNamed(
  name: string,
  namespace: string,
  { objects }: CheckContext,
): KeptnTaskDefinition | undefined {
  const named = objects.filter(isDefinition).filter(({ metadata }) => metadata.name === name);
  return named.find(({ metadata }) => metadata.namespace === namespace) ?? named[0];
}

/** The definition's own settings, then those of each parent. */
function layersOf(definition: KeptnTaskDefinition, context: CheckContext): Result<Runtime[]> {
  const layers: Runtime[] = [];
  for (let runtime = runtimeOf(definition); runtime && layers.length <= context.objects.length; ) {
    layers.push(runtime);
    const name = runtime.spec.functionRef?.name;
    if (!name) return ok(layers);
    const parent = definitionNamed(name, definition.metadata.namespace, context);
    if (!parent)
      return invalid(
        "CannotConvert",
        fieldError("spec", `functionRef names ${name}. Convert the file that holds it together with this one`),
      );
    runtime = runtimeOf(parent);
  }
  return invalid("CannotConvert", fieldError("spec", "it leads to no script. Check functionRef"));
}

function scriptWork(
  definition: KeptnTaskDefinition,
  context: CheckContext,
  notes: string[],
  keptnContext: string | undefined,
): Result<object> {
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
  if (data && !keptnContext) notes.push("A run's DATA replaces the default whole; it is no longer merged key by key");
  const env = [
    ...(keptnContext ? [...variable("DATA", data), ...variable(CONTEXT_VARIABLE, keptnContext)] : []),
    ...(secret ? [{ name: "SECURE_DATA", valueFrom: { secretKeyRef: { name: secret, key: "SECURE_DATA" } } }] : []),
  ];
  const parameters = [{ name: "DATA", default: data, description: "The script's parameters, as JSON" }, CONTEXT];
  return ok({
    parameters: keptnContext ? undefined : parameters,
    script: {
      runtime,
      ...source,
      image: RUNNER_IMAGES[runtime],
      env: env.length > 0 ? env : undefined,
      resources,
      serviceAccountName: serviceAccount?.name,
      pod:
        pullSecrets?.length || Object.keys(placement).length > 0
          ? { ...placement, imagePullSecrets: pullSecrets }
          : undefined,
    },
  });
}
