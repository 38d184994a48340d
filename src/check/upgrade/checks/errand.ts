/** What the upgrade changes for an Errand as a whole. */
import { FORMER_DEFAULT_EVENTS } from "../../../api/errand/limits.js";
import { type Errand, hasTriggers } from "../../../api/errand/resources.js";
import { series } from "../../../client/words.js";
import { mayFollow } from "../../../errand/definition/adapter.js";
import { startsOnItsInputs } from "../../../errand/rollouts/first-inputs.js";
import { isSecret } from "../../../errand/run/parameters/secret.js";
import { tasksOf } from "../../../errand/run/tasks.js";
import { podInputs, targetsOf } from "../../../errand/run/work.js";
import { sameJson } from "../../../model/json.js";
import { inputLabel } from "../../../workload/inputs.js";
import { checkTask, type Warn } from "./task.js";

/** `neighbors` are the Errands of its namespace. */
export function checkErrand(errand: Errand, neighbors: readonly Errand[], warn: Warn): void {
  const { spec } = errand;
  for (const task of tasksOf(spec)) checkTask(task, spec, warn);
  checkRollouts(errand, warn);
  checkAlarms(errand, warn);
  if (spec.approval) checkApproval(errand, neighbors, warn);
  for (const [position, parameter] of spec.parameters?.entries() ?? []) {
    if (isSecret(parameter))
      warn(
        `spec.parameters[${position}]`,
        "a new run now fails if a client of release 1 sealed this value. Upgrade each command line and library that starts this errand",
      );
  }
}

function checkRollouts({ spec, status }: Errand, warn: Warn): void {
  if (spec.triggers.afterRollout)
    warn(
      "spec.triggers.afterRollout",
      "it now waits for an available pod, and fires for a workload that is made again. With rollouts.afterRollout off, the errand is Stalled and nothing runs it. Then set that, or remove the trigger",
    );
  // One that is in the cluster is past its creation.
  if (startsOnItsInputs(spec) && !status?.memory)
    warn(
      "spec.triggers.onChange",
      "an errand that only restarts no longer runs when it is created. Add once: {} if it must",
    );
}

function checkAlarms({ spec: { triggers, parameters, notify = [] }, status }: Errand, warn: Warn): void {
  for (const [position, { events }] of notify.entries()) {
    const field = `spec.notify[${position}].events`;
    if (!events) warn(field, "the default now adds Stalled and Missed. List the events if you do not want those");
    if (sameJson(events, FORMER_DEFAULT_EVENTS))
      warn(
        field,
        "this is the former default, which the cluster has stored. Remove it from the live object to be told of Stalled and Missed too",
      );
  }
  if (parameters?.length && hasTriggers(triggers))
    warn(
      "spec.parameters",
      "a run with other than the default values no longer clears Overdue, sends Recovered, or moves lastSuccessTime and the failure metrics. Ask for a run with the defaults to do that",
    );
  const followsState = triggers.once ?? triggers.onChange;
  if (followsState && status?.lastRun?.phase === "Pending")
    warn(
      "",
      `run ${status.lastRun.name} has not started. If it is stuck, your next edit now cancels it. Mend what it waits for first if it must run`,
    );
  const warning = status?.conditions?.find(({ type }) => type === "Warning");
  if (!followsState && warning?.message?.includes("has no channel"))
    warn(
      "spec.notify",
      "a channel that the operator lacks now makes the Errand Stalled. Correct the name, or add the channel",
    );
}

function checkApproval(errand: Errand, neighbors: readonly Errand[], warn: Warn): void {
  const change = (detail: string): void => warn("spec.approval", detail);
  const mounted = podInputs(errand.spec).filter(({ unmounted }) => !unmounted);
  const labelsOf = (kind: string): string[] => [...new Set(mounted.filter((it) => it.kind === kind).map(inputLabel))];
  const configMaps = series(labelsOf("ConfigMap"), "and");
  if (configMaps)
    change(`it now covers ${configMaps}, and a change asks for approval again. Give approvers the verb get there`);
  const writers = neighbors.filter(({ metadata }) => metadata.name !== errand.metadata.name);
  const written = new Set(writers.flatMap(({ spec }) => targetsOf(spec).map(inputLabel)));
  for (const label of labelsOf("Secret").filter((each) => written.has(each)))
    change(
      `it now covers ${label}, which an errand writes, so each write asks for approval again. Approve after that errand has run`,
    );
  if (mayFollow(errand))
    change(
      "whoever asks for a run that sets this errand off can no longer approve it, and a request without requestedBy fails it. Have another approver at hand",
    );
}
