/** Promises that hold for every workload, and that only a history in one order, with its authors, can decide. */
import { isRun, outcomeOf, ownerOf } from "../faults/rig/kinds.js";
import type { Json } from "../support/cluster.js";
import type { Change } from "./cluster/etcd.js";
import { isA, JOBS, PODS, SECRETS } from "./cluster/resources.js";
import type { Judge, Tenant } from "./tenant.js";

export function isByOperator({ origin }: Change): boolean {
  return origin.sentAt !== undefined;
}

/** The outcome, if this change is the one that gave the run its outcome. */
export function endingOf({ before, after }: Change): string | undefined {
  return before && after && isRun(after) && !outcomeOf(before) ? outcomeOf(after) : undefined;
}

/** Whether this change is the one that let a run of the Errand start. */
export function isStartOf(errand: string, { before, after }: Change): boolean {
  return after?.spec?.errand === errand && after.status.work !== undefined && !before.status.work;
}

/** Why the operator made the ErrandRun, if this change is its creation and was not late. */
export function triggerOf(change: Change): Json {
  const { before, after, origin } = change;
  if (before || after.kind !== "ErrandRun" || !isByOperator(change) || origin.late || after.spec.parent)
    return undefined;
  return JSON.parse(after.metadata.annotations["errand.dev/trigger"]);
}

export function variableOf(pod: Json, variable: string): string | undefined {
  return pod.spec.containers[0].env.find(({ name }: Json) => name === variable)?.value;
}

/** A run succeeds only if its task did its work, and its output is stored by then. */
function noFalseSuccess(tenant: Tenant): Judge {
  const runOfJob = new Map<string, string>();
  return {
    observe(change) {
      const { before, object } = change;
      if (!before && isA(JOBS, object)) runOfJob.set(object.metadata.uid, ownerOf(object).uid);
      // A restart has no task, and a resume or an allowed failure may leave none. Their workloads judge them.
      if (endingOf(change) !== "Succeeded" || object.spec.resume || object.status.work?.restart) return;
      if (object.status.steps?.some((step: Json) => step.failureAllowed)) return;
      const done = tenant.executions.findLast(({ pod, completed }) => {
        const { uid } = ownerOf(pod);
        return completed && (runOfJob.get(uid) ?? uid) === object.metadata.uid;
      });
      if (!done) tenant.fail("P1", object, "succeeded, but no task of it did its work");
      else if (done.task.writes && !tenant.get(SECRETS, done.task.writes)) {
        tenant.fail("P5", object, "succeeded before its output was stored");
      }
    },
  };
}

/** Work that is done is not tried again, and no run has more attempts than it may. */
function noNeedlessAttempt(tenant: Tenant): Judge {
  const disturbed = new Set<string>();
  return {
    observe({ before, object: pod, origin }) {
      if (!isA(PODS, pod)) return;
      if (pod.metadata.deletionTimestamp) disturbed.add(pod.metadata.uid);
      const attempt = before || origin.late ? 0 : Number(variableOf(pod, "ERRAND_ATTEMPT") ?? 0);
      if (attempt < 2 || isA(JOBS, ownerOf(pod))) return;
      const { retry, timeouts } = tenant.get(ownerOf(pod), ownerOf(pod).name)?.status.work ?? {};
      const most = retry?.maxAttempts + (retry?.disruptions ?? 0);
      if (attempt > most) tenant.fail("P1", pod, `is attempt ${attempt} of ${most}`);
      // A timeout may be decided just before the task ends.
      if (!timeouts || timeouts.attempt || tenant.clockJumped) return;
      const done = tenant.executions.find(
        ({ pod: other, completed }) =>
          completed &&
          ownerOf(other).uid === ownerOf(pod).uid &&
          ["ERRAND_STEP", "ERRAND_INDEX"].every((name) => variableOf(other, name) === variableOf(pod, name)) &&
          !disturbed.has(other.metadata.uid),
      );
      if (done) tenant.fail("P1", pod, `repeats the work of ${done.pod.metadata.name}`);
    },
  };
}

function specsAreTheUsers(tenant: Tenant): Judge {
  const kinds = ["Errand", "ErrandRun", "JobConfig", "KeptnTask", "KeptnTaskDefinition"];
  return {
    observe(change) {
      const { before, after } = change;
      const isMember = before?.metadata.ownerReferences?.some(({ kind }: Json) => kind === "ErrandSet");
      if (
        before &&
        after &&
        !isMember &&
        before.spec !== after.spec &&
        isByOperator(change) &&
        kinds.includes(after.kind)
      ) {
        tenant.fail("P6", after, "had its spec written by the operator");
      }
    },
  };
}

/** "`suspend: true` stops every trigger", from when the Errand's status shows that the operator has read it. */
function suspensionStopsTriggers(tenant: Tenant): Judge {
  const suspendedAt = new Map<string, number>();
  return {
    observe(change) {
      const { before, object } = change;
      if (object.kind === "Errand" && !before?.spec.triggers.suspend) {
        suspendedAt.set(object.metadata.uid, object.metadata.generation);
      }
      const trigger = triggerOf(change);
      const errand = trigger && tenant.get(ownerOf(object), object.spec.errand);
      if (!errand?.spec.triggers.suspend || errand.metadata.uid !== ownerOf(object).uid) return;
      if (errand.status.observedGeneration >= Number(suspendedAt.get(errand.metadata.uid))) {
        tenant.fail(
          "Suspension",
          object,
          `was made while ${errand.metadata.name} was suspended (${trigger.cause.message})`,
        );
      }
    },
  };
}

export const INVARIANTS = [noFalseSuccess, noNeedlessAttempt, specsAreTheUsers, suspensionStopsTriggers];
