/** Events, under quarks-job's reasons and sources where it had them. */

import type { QuarksJob } from "../../api/quarks/resources.js";
import { type Event, normal, warning } from "../../model/event.js";
import { sameJson } from "../../model/json.js";
import type { ReasonName } from "../../model/reasons.js";
import type { Run } from "../../model/run.js";
import { attemptsOf } from "../../model/run.js";
import { statusErrand } from "../../model/stored/status.js";
import type { TriggerOutcome } from "../contract/definitions.js";
import { reportedProblem } from "./status.js";

const WAITS_FOR_SOMEONE = ["MissingInput", "InvalidVersion"];

export function cleanupEvent(reason: ReasonName, message: string): Event {
  return { ...normal(reason, message), component: "job-recorder" };
}

function fromTriggering(events: readonly (Event | false | undefined)[]): Event[] {
  return events.flatMap((event) => (event ? { ...event, component: "errand-recorder" } : []));
}

export function runEvents({ state: before }: Run, { name, state }: Run): Event[] {
  const [was, attempt] = [attemptsOf(before)[0], attemptsOf(state)[0]];
  const why = sameJson(before.why, state.why) ? undefined : state.why;
  const refusal = attempt?.uid || sameJson(was?.why, attempt?.why) ? undefined : attempt?.why;
  const hasFailed = state.phase === "Failed" && !before.finish && attempt?.uid !== undefined;
  return fromTriggering([
    attempt?.uid !== undefined && !was?.uid && normal("CreateJob", `Created Job ${name}`),
    refusal && warning("CreateJobError", refusal.message),
    why && WAITS_FOR_SOMEONE.includes(why.reason) && warning(why.reason, why.message),
    hasFailed && warning("RunFailed", `The run of Job ${name} failed: ${state.why?.message}`),
  ]);
}

export function definitionEvents(before: QuarksJob, after: QuarksJob, outcomes: readonly TriggerOutcome[]): Event[] {
  const problem = reportedProblem(after);
  const stamp = statusErrand.decodeOrSkip(before)?.memory ? undefined : before.status?.lastReconcile;
  const { memory, run } = statusErrand.decodeOrSkip(after) ?? {};
  const willRun = memory?.pending || memory?.requests || run?.trigger.sequence !== undefined;
  const unclear = `quarks-job left lastReconcile at ${stamp}. Nothing was started for it; if a run is missing, set the strategy to now`;
  return fromTriggering([
    problem && !sameJson(problem, reportedProblem(before)) && warning("CreateJobError", problem.message),
    stamp && !willRun ? warning("UnclearTrigger", unclear) : undefined,
    outcomes.some(({ kind }) => kind === "keyLost") &&
      warning("KeyLost", "The operator's key was replaced. The present configuration is taken as already run"),
  ]);
}
