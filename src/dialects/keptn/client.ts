import {
  DEFAULT_RETRIES,
  DEFAULT_TIMEOUT,
  definitions,
  JOB_LABEL,
  type KeptnTask,
  type KeptnTaskDefinition,
  type TaskWork,
  tasks,
} from "../../api/keptn/resources.js";
import { childName } from "../../model/names.js";
import { invalid, ok } from "../../model/result.js";
import { create } from "../../model/write.js";
import { type Reference, referencesOf } from "../../workload/inputs.js";
import { containerProblem } from "../../workload/pod-shape.js";
import type { ClientAdapter, Description } from "../contract/client-adapter.js";
import type { RunDialect } from "../contract/runs.js";
import { waysToCancel } from "../shared/cancel.js";
import { inputsOf } from "../shared/describe.js";
import { runtimeOf } from "./definition/lookup.js";
import { keptnDialect, taskRuns } from "./dialect.js";
import { RUNNER } from "./run/containers.js";
import { readTask } from "./run/status.js";
import { jobName } from "./run/work.js";
import { KEPTN_DEFAULTS } from "./settings.js";

// To the engine a task stands alone, but people look for it under its definition.
const runs: RunDialect<KeptnTask, TaskWork> = {
  ...taskRuns(KEPTN_DEFAULTS),
  read: (task, cluster) => ({ ...readTask(task, cluster), definition: task.spec?.taskDefinition }),
};

export const keptnAdapter: ClientAdapter<KeptnTaskDefinition, KeptnTask> = {
  dialect: { ...keptnDialect({}), runs },
  definitions,
  can: { cancel: true, suspend: false, startAfter: false, note: false },
  describe,
  start({ namespace, name }, definition, { parameters, earlier, suffix }) {
    const hasValues = Object.keys(parameters).length > 0;
    if (hasValues && definition?.spec?.container) {
      return invalid("InvalidParameter", `${name} runs a container, and parameters reach only scripts`);
    }
    const fixed = definition && runtimeOf(definition)?.spec.parameters?.map;
    const [taken] =
      Object.entries(fixed ?? {}).find(([key, value]) => value && (parameters[key] ?? value) !== value) ?? [];
    if (taken)
      return invalid("InvalidParameter", `parameter ${taken} is set by the definition, which wins. Edit it there`);
    // As Keptn's own controllers do, since a task does not inherit them.
    const { retries = DEFAULT_RETRIES, timeout = DEFAULT_TIMEOUT } = definition?.spec ?? {};
    const map = hasValues ? { map: parameters } : undefined;
    const spec = { retries, timeout, ...earlier?.spec, taskDefinition: name, parameters: map };
    const run = childName(name, suffix);
    const { apiVersion, kind } = tasks;
    return ok({ run, write: create(tasks, { apiVersion, kind, metadata: { namespace, name: run }, spec }) });
  },
  parametersOf: ({ spec }) => spec?.parameters?.map ?? {},
  renderedParametersOf({ status }) {
    const data = status?.errand?.work?.job?.template.spec?.containers[0]?.env?.find(({ name }) => name === "DATA");
    // Only a script's is ours. Each `$` in it is doubled.
    return data?.value && status?.errand?.work?.container === RUNNER
      ? JSON.parse(data.value.replaceAll("$$", "$"))
      : {};
  },
  cancel: (task, run) => ok(waysToCancel(tasks, task, run, jobName(task))),
  suspend: () => invalid("Unsupported", "a KeptnTaskDefinition has no triggers to suspend"),
  podsOf: (task) => (task ? `${JOB_LABEL}=${task.status?.jobName || jobName(task)}` : JOB_LABEL),
};

function describe(definition: KeptnTaskDefinition): Description {
  const { container } = definition.spec ?? {};
  const { parameters, secureParameters, configMapRef } = runtimeOf(definition)?.spec ?? {};
  const named = (kind: Reference["kind"], name: string | undefined): Reference[] =>
    name ? [{ kind, name, optional: false }] : [];
  const references = [
    ...(container && !containerProblem(container, "") ? referencesOf({ containers: [container] }) : []),
    ...named("ConfigMap", configMapRef?.name),
    ...named("Secret", secureParameters?.secret),
  ];
  // Only a key that the definition leaves empty can be set by a task.
  const open = Object.entries(parameters?.map ?? {}).filter(([, value]) => value === "");
  return {
    parameters: open.map(([name]) => ({ name, type: "string", required: false })),
    inputs: inputsOf(references, () => false),
    outputs: [],
  };
}
