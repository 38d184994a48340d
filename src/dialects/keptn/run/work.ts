/** Turns a task and what it names into the Job that it will run. */

import type { KeptnTask, KeptnTaskDefinition, TaskWork } from "../../../api/keptn/resources.js";
import { DEFAULT_RETRIES, DEFAULT_TIMEOUT } from "../../../api/keptn/resources.js";
import type { DefinitionSpec, TaskSpec } from "../../../api/keptn/spec.js";
import type { JobSpec, PodSpec } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { parseGoDuration } from "../../../model/duration.js";
import type { Freeze } from "../../../model/freeze.js";
import { childName, shortHash } from "../../../model/names.js";
import { fieldError, invalid, ok, type Result } from "../../../model/result.js";
import { parseTime, SECOND } from "../../../model/time.js";
import { type NamespacePolicy, policyOf } from "../../../workload/namespace-policy.js";
import { containerProblem } from "../../../workload/pod-shape.js";
import { withScriptResources } from "../../../workload/resources.js";
import { scriptSecurityContext } from "../../../workload/security-context.js";
import { type Found, findDefinition, findScript } from "../definition/lookup.js";
import { isStored, sharedScriptAt } from "../definition/shared-script.js";
import type { KeptnSettings } from "../settings.js";
import { type Contents, runnerContainer, userContainer } from "./containers.js";

/** The work is kept in the task's status, which must stay under 1 MiB. */
export const MAX_WORK_KIB = 900;
/** How long a task waits for its definition's ConfigMap to be written, before it takes a copy of the script. */
const SHARED_SCRIPT_WAIT_MS = 30 * SECOND;

/** Also the name of the task's copy of its script. */
export function jobName({ metadata }: KeptnTask): string {
  return childName(metadata.name, shortHash(metadata.uid));
}

export function workOf(task: KeptnTask, settings: KeptnSettings, cluster: ClusterReader): Freeze<TaskWork> {
  const { spec } = task;
  if (!spec?.taskDefinition) return invalid("InvalidTask", "spec.taskDefinition is empty. Name a KeptnTaskDefinition");
  if (spec.retries < 0) return invalid("InvalidTask", `spec.retries is ${spec.retries}. It must be 0 or more`);
  const seconds = timeoutSeconds(spec.timeout);
  if (seconds.kind !== "ok") return seconds;

  const namespaces = [...new Set([task.metadata.namespace, settings.keptnNamespace || task.metadata.namespace])];
  const definition = findDefinition(spec.taskDefinition, namespaces, cluster);
  if (definition.kind !== "ok") return definition;
  const policy = policyOf(task.metadata.namespace, settings, cluster);
  const contents = contentsOf(task, spec, definition.value, namespaces, settings, policy, cluster);
  if (contents.kind !== "ok") return contents;

  const shared: Partial<DefinitionSpec> = definition.value.spec ?? {};
  const pod = podSpec(shared, contents.value);
  const job: JobSpec = {
    backoffLimit: spec.retries,
    ...(seconds.value > 0 && { activeDeadlineSeconds: seconds.value }),
    ttlSecondsAfterFinished: shared.ttlSecondsAfterFinished,
    template: { spec: shared.container ? pod : withScriptResources(pod, policy) },
  };
  const ignored = ignoredSettings(spec, shared);
  const { container, script, from } = contents.value;
  const work: TaskWork = { container: container.name, job, script, ...(ignored.length > 0 && { ignored }) };
  if (Buffer.byteLength(JSON.stringify(work)) > MAX_WORK_KIB * 1024) {
    return invalid("TaskTooLarge", `Script and parameters are over ${MAX_WORK_KIB} KiB. Serve the script with httpRef`);
  }
  return from?.metadata.namespace === task.metadata.namespace ? sharing(from, task, work, settings, cluster) : ok(work);
}

/** As under Keptn, a task mounts the ConfigMap of the definition that has its script, if it can. */
function sharing(
  definition: KeptnTaskDefinition,
  task: KeptnTask,
  work: TaskWork,
  { keptnWait }: KeptnSettings,
  cluster: ClusterReader,
): Freeze<TaskWork> {
  const stored = isStored(definition, cluster);
  if (stored === "yes") return ok({ ...work, sharedWith: definition.metadata.name });
  const [askedAt = 0, definedAt = 0] = [task, definition].map(({ metadata }) => parseTime(metadata.creationTimestamp));
  const until = Math.min(Math.max(askedAt, definedAt) + SHARED_SCRIPT_WAIT_MS, askedAt + keptnWait);
  if (stored === "no" || until <= cluster.now) return ok(work);
  const message = `Waiting for the script to be stored in ConfigMap ${sharedScriptAt(definition.metadata).name}`;
  return { kind: "wait", why: { reason: "StoringScript", message }, until };
}

function contentsOf(
  task: KeptnTask,
  spec: TaskSpec,
  definition: KeptnTaskDefinition,
  namespaces: readonly string[],
  settings: KeptnSettings,
  policy: NamespacePolicy,
  cluster: ClusterReader,
): Found<Contents & { readonly from?: KeptnTaskDefinition }> {
  const { container, pod } = definition.spec ?? {};
  if (container) {
    const problem = containerProblem(container, "spec.container");
    return problem
      ? invalid("InvalidDefinition", `KeptnTaskDefinition ${definition.metadata.name}: ${problem.message}`)
      : ok(userContainer(container, spec));
  }
  const script = findScript(definition, namespaces, cluster);
  if (script.kind !== "ok") return script;
  const runner = runnerContainer(script.value, spec, jobName(task), settings);
  const own = pod?.containerSecurityContext;
  // An image that starts the script by itself is left as under Keptn, unless the namespace would refuse it so.
  const isRefused = policy.restricted && own?.allowPrivilegeEscalation === undefined;
  const isConfined = runner.container.command !== undefined || isRefused;
  const securityContext = isConfined ? scriptSecurityContext(policy, pod?.securityContext, own) : own;
  return ok({
    container: {
      ...runner.container,
      resources: pod?.resources,
      ...(securityContext && { securityContext }),
    },
    volumes: runner.volumes,
    script: runner.script,
    from: script.value.from,
  });
}

export function podSpec(definition: Partial<DefinitionSpec>, { container, volumes }: Contents): PodSpec {
  const { resources: _, containerSecurityContext: __, ...placement } = definition.pod ?? {};
  return {
    ...placement,
    restartPolicy: "OnFailure",
    serviceAccountName: definition.serviceAccount?.name,
    automountServiceAccountToken: definition.automountServiceAccountToken?.type,
    imagePullSecrets: definition.imagePullSecrets,
    containers: [container],
    ...(volumes.length > 0 && { volumes: [...volumes] }),
  };
}

/** A definition's value that equals the default cannot be told from none, so it draws no warning. */
function ignoredSettings(task: TaskSpec, definition: Partial<DefinitionSpec>): string[] {
  const { retries = DEFAULT_RETRIES, timeout = DEFAULT_TIMEOUT, container } = definition;
  const limit = (text: string): number | undefined => {
    const seconds = timeoutSeconds(text);
    return seconds.kind === "ok" ? seconds.value : undefined;
  };
  return [
    retries !== DEFAULT_RETRIES &&
      retries !== task.retries &&
      `the definition's retries (${retries}) do not apply, the task's (${task.retries}) do`,
    limit(timeout) !== limit(DEFAULT_TIMEOUT) &&
      limit(timeout) !== limit(task.timeout) &&
      `the definition's timeout (${timeout.slice(0, 64)}) does not apply, the task's (${task.timeout}) does`,
    container && Object.keys(task.parameters?.map ?? {}).length > 0 && "parameters do not reach a container",
    container && task.secureParameters?.secret && "secureParameters do not reach a container",
  ].filter((warning): warning is string => Boolean(warning));
}

const MAX_LENGTH = 64;
const MAX_SECONDS = 2 ** 31 - 1;

/** The whole seconds in a Go duration, rounded up. */
export function timeoutSeconds(text: string): Result<number> {
  const ms = text.length > MAX_LENGTH ? undefined : parseGoDuration(text);
  if (ms !== undefined) return ok(Math.min(Math.ceil(ms / SECOND), MAX_SECONDS));
  const shown = JSON.stringify(text.slice(0, MAX_LENGTH));
  return invalid(
    "InvalidTimeout",
    fieldError("spec.timeout", `${shown} is not a duration. Write one such as 90s, 5m or 29h`, " "),
  );
}
