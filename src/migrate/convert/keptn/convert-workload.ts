/** A workload's pre- and post-deployment tasks as two Errands: one that a gate waits for, and one after the rollout. */

import type { CheckContext } from "../../../check/manifest-kind.js";
import { contextJson } from "../../../dialects/keptn/run/variables.js";
import type { KubeObject } from "../../../kube/objects.js";
import { childName } from "../../../model/names.js";
import { fieldError, invalid, ok, type Result } from "../../../model/result.js";
import { gateKeyFor, gateName } from "../../../model/scheduling-gate.js";
import { type Conversion, NO_LIMIT } from "../converter.js";
import { fromSeconds, stepNameFor } from "../shared.js";
import { type ConvertedTask, convertTask, definitionNamed, NO_TASK } from "./convert.js";
import { type DeploymentPhase, type KeptnWorkload, readWorkload } from "./workload.js";

export function convertWorkload(object: KubeObject, context: CheckContext): Result<Conversion[]> | undefined {
  const read = readWorkload(object);
  if (read?.kind !== "ok") return read;
  const workload = read.value;
  const conversions: Conversion[] = [];
  for (const phase of ["pre", "post"] as const) {
    if (workload.tasks[phase].length === 0) continue;
    const taskNotes: string[] = [];
    const tasks = tasksOf(object, workload, phase, context, taskNotes);
    if (tasks.kind === "invalid") return tasks;
    const name = childName(object.metadata.name, `${phase}-deployment`);
    const { triggers, notes } = phase === "pre" ? before(object, name, workload) : after(object);
    conversions.push({
      metadata: { name, labels: {}, annotations: {} },
      spec: { triggers, ...workOf(tasks.value) },
      notes: [...notes, ...taskNotes, ...leftBehind(workload)],
    });
  }
  return ok(conversions);
}

type Timing = Pick<Conversion, "notes"> & Pick<Conversion["spec"], "triggers">;

function before({ kind }: KubeObject, errand: string, { version }: KeptnWorkload): Timing {
  const key = gateKeyFor(version);
  const notes = [
    `Add to the ${kind}'s spec.template.spec: schedulingGates: [{name: ${gateName({ errand, key })}}]`,
    "For each new version, change triggers.once.key, the gate's key and KEPTN_CONTEXT together",
    kind === "Deployment"
      ? "Set the Deployment's spec.strategy.rollingUpdate.maxUnavailable to 0, so that its old pods serve meanwhile"
      : `A ${kind} stops an old pod before its successor waits at the gate`,
    'Applying it runs the tasks. If Keptn has run them for this version, add the annotation errand.dev/baseline: "true"',
  ];
  return { triggers: { once: { key } }, notes };
}

function after({ kind, metadata: { name } }: KubeObject): Timing {
  const notes = [
    "It runs after each new pod template has rolled out, a rollback's too, where Keptn ran once for each version",
    `Apply it before the ${kind}: a rollout that is complete when the Errand is first seen starts no run`,
    "The version in KEPTN_CONTEXT is fixed text. Change it with each version",
  ];
  return { triggers: { afterRollout: [{ kind, name }] }, notes };
}

function leftBehind({ evaluations, hasIgnoredTasks }: KeptnWorkload): string[] {
  const named = evaluations.length > 0 ? ` (${evaluations.join(", ")})` : "";
  return [
    `Not converted: app-level tasks, evaluations${named} and promotion`,
    ...(hasIgnoredTasks ? ["The tasks on the workload itself are left out, since Keptn reads those of its pods"] : []),
    "While Keptn runs, it runs the tasks too. Remove their annotations from the workload",
  ];
}

function tasksOf(
  { metadata: { namespace } }: KubeObject,
  { name, app, version, metadata, tasks }: KeptnWorkload,
  phase: DeploymentPhase,
  context: CheckContext,
  notes: string[],
): Result<Map<string, ConvertedTask>> {
  const about = { workloadName: `${app}-${name}`, appName: app, workloadVersion: version, metadata };
  const keptnContext = contextJson({ ...NO_TASK, context: { ...about, taskType: phase, objectType: "Workload" } });
  const converted = new Map<string, ConvertedTask>();
  for (const task of tasks[phase]) {
    const definition = definitionNamed(task, namespace, context);
    if (!definition) {
      const cure = /\s/.test(task)
        ? "Remove the space, which Keptn takes as part of the name"
        : "Convert the file that holds it together with this one";
      return invalid(
        "CannotConvert",
        fieldError(
          "metadata",
          `keptn.sh/${phase}-deployment-tasks names ${JSON.stringify(task)}, which is no KeptnTaskDefinition here. ${cure}`,
        ),
      );
    }
    const result = convertTask(definition, context, notes, keptnContext);
    if (result.kind === "invalid") return result;
    converted.set(task, result.value);
  }
  return ok(converted);
}

/** Keptn runs the tasks of one phase side by side. */
function workOf(tasks: ReadonlyMap<string, ConvertedTask>): object {
  const all = [...tasks.values()];
  const longest = all.every(({ seconds }) => seconds) ? Math.max(...all.map(({ seconds = 0 }) => seconds)) : undefined;
  const timeouts = { pending: NO_LIMIT, run: fromSeconds(longest) };
  const [only] = all;
  if (only && all.length === 1) return { ...only.work, retry: only.retry, timeouts };
  const steps = [...tasks].map(([name, { work, retry, seconds }]) => ({
    name: stepNameFor(name),
    needs: [],
    ...work,
    retry,
    timeouts: seconds === longest ? undefined : seconds && { attempt: fromSeconds(seconds) },
  }));
  return { steps, timeouts };
}
