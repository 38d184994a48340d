/** Makes one move. Each write is guarded by the version that it was decided from. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Errand, errands, RUN_LABEL, TAKEN_OVER_ANNOTATION } from "../../api/errand/resources.js";
import { slotsAfterAnnotation } from "../../errand/definition/slots-after.js";
import { takenSpecAnnotation } from "../../errand/definition/taken-over.js";
import type { Client } from "../../kube/client/client.js";
import { type Address, cronJobs, jobs, type KubeObject } from "../../kube/objects.js";
import { GATES_ANNOTATION } from "../../model/marks.js";
import { formatSeconds } from "../../model/time.js";
import type { ErrandManifest } from "../convert/converter.js";
import { titleOf } from "../takeover/resources.js";
import { type ScheduleStart, successorOf, updatedSpec } from "./errand.js";
import type { Move } from "./moves.js";
import {
  type CronJobPair,
  HANDED_BACK_ANNOTATION,
  isStandby,
  type Mark,
  newestSlot,
  TAKEN_FROM_ANNOTATION,
} from "./state.js";

const POLL_MS = 250;

export async function perform(client: Client, pair: CronJobPair, move: Move): Promise<unknown> {
  const { cronJob, errand } = pair;
  const { metadata } = cronJob;
  switch (move.kind) {
    case "suspendCronJob":
    case "forgetErrand":
    case "confirm":
      if (move.kind === "confirm") await disown(client, metadata);
      return client.patch(cronJobs, metadata, marked(cronJob, TAKEN_OVER_ANNOTATION, move.mark, { suspend: true }));
    case "resumeCronJob":
      return client.patch(
        cronJobs,
        metadata,
        marked(cronJob, TAKEN_OVER_ANNOTATION, undefined, { suspend: move.suspended }),
      );
    case "suspendErrand":
      return (
        errand &&
        client.patch(
          errands,
          metadata,
          marked(errand, HANDED_BACK_ANNOTATION, move.mark, { triggers: { suspend: true } }),
        )
      );
    case "recordSlot": {
      const patch = {
        metadata: { resourceVersion: metadata.resourceVersion },
        status: { lastScheduleTime: formatSeconds(move.slot) },
      };
      return client.patch(cronJobs, metadata, patch, { subresource: "status" });
    }
    case "countJob": {
      // The operator watches Jobs with this label, and counts a live one at the gates that it names.
      const { name, uid } = move.job.metadata;
      const marks = {
        uid,
        labels: { [RUN_LABEL]: name },
        annotations: { [GATES_ANNOTATION]: `errand/${metadata.name}` },
      };
      return client.patch(jobs, move.job.metadata, { metadata: marks });
    }
    case "deleteErrand":
      return client.delete(errands, metadata, { uid: errand?.metadata.uid });
    case "createErrand": {
      const standby = manifestOf(pair, { slotsAfter: newestSlot(pair), suspended: true });
      return client.create<KubeObject>(errands, standby, { strict: true });
    }
    case "startErrand": {
      if (!errand) return undefined;
      // The CronJob may have been edited since the standby was made, so the whole spec is set.
      const { spec } = manifestOf(pair, move);
      const { uid } = errand.metadata;
      // A suspended schedule has nothing to catch up, and no object has generation 0.
      const slotsAfter = slotsAfterAnnotation(move.slotsAfter, { uid, generation: move.suspended ? 0 : 2 });
      return replaceSpec(client, errand, spec, { ...slotsAfter, ...takenSpecAnnotation(cronJob, errand) });
    }
    case "updateErrand": {
      if (!errand) return undefined;
      const spec = updatedSpec(cronJob, errand);
      if (spec.kind === "invalid") throw new Error(`${titleOf(cronJob)}: ${spec.why.message}`);
      await replaceSpec(client, errand, spec.value, takenSpecAnnotation(cronJob, errand));
      return disown(client, metadata);
    }
    case "awaitAcceptance":
    case "awaitJob":
    case "awaitOperator":
    case "awaitDeletion":
      return sleep(POLL_MS);
  }
}

function replaceSpec(client: Client, { metadata }: Errand, spec: object, marks: object): Promise<unknown> {
  const patch = [
    { op: "replace", path: "/metadata/resourceVersion", value: metadata.resourceVersion },
    { op: "replace", path: "/metadata/annotations", value: { ...metadata.annotations, ...marks } },
    { op: "replace", path: "/spec", value: spec },
  ];
  return client.patch(errands, metadata, patch, { type: "json", strict: true });
}

/**
 * Gives up the Errand's fields, or each server-side apply that changed one would conflict with us, as Helm 4's does.
 * One entry stays: with none, the API server would give all fields to a manager of its own.
 */
function disown(client: Client, at: Address): Promise<unknown> {
  const fieldsV1 = { "f:metadata": { "f:annotations": { [`f:${TAKEN_FROM_ANNOTATION}`]: {} } } };
  const entry = {
    manager: "errand",
    operation: "Update",
    apiVersion: errands.apiVersion,
    fieldsType: "FieldsV1",
    fieldsV1,
  };
  return client.patch(errands, at, { metadata: { managedFields: [entry] } });
}

function manifestOf({ cronJob }: CronJobPair, start: ScheduleStart): ErrandManifest {
  const successor = successorOf(cronJob, start);
  if (successor.kind === "invalid") throw new Error(`${titleOf(cronJob)}: ${successor.why.message}`);
  return successor.value.errand;
}

function marked(
  { metadata: { resourceVersion } }: KubeObject,
  key: string,
  mark: Mark | undefined,
  spec: object,
): object {
  const labels = key === TAKEN_OVER_ANNOTATION ? { [key]: mark ? "true" : null } : undefined;
  return { metadata: { resourceVersion, labels, annotations: { [key]: mark ? JSON.stringify(mark) : null } }, spec };
}

export function describe(pair: CronJobPair, move: Move): string {
  const { cronJob } = pair;
  const title = titleOf(cronJob);
  const errand = titleOf({ ...cronJob, kind: errands.kind });
  switch (move.kind) {
    case "suspendCronJob":
      return `Suspend and mark ${title}`;
    case "awaitJob":
      return `Wait up to 10 s for a Job that ${title} may be about to make`;
    case "suspendErrand":
      return `Suspend and mark ${errand}`;
    case "awaitOperator":
      return `Wait until the operator has seen that ${errand} is suspended`;
    case "recordSlot":
      return `Record in ${title} that the slots up to ${formatSeconds(move.slot)} have run`;
    case "forgetErrand":
      return `Note on ${title} that its Errand is made anew`;
    case "deleteErrand":
      return pair.errand && isStandby(pair.errand)
        ? `Delete ${errand}, which was never given the schedule`
        : `Delete ${errand}, which was handed back, with its finished runs and any edits`;
    case "awaitDeletion":
      return `Wait until ${errand} is gone`;
    case "countJob":
      return `Label ${titleOf(move.job)}, so that it counts against the Errand's limit`;
    case "createErrand":
      return `Create ${errand}, suspended`;
    case "updateErrand":
      return `Give ${errand} the spec that ${title} has now`;
    case "awaitAcceptance":
      return `Wait until an operator has accepted ${errand}`;
    case "startErrand":
      return move.suspended
        ? `Give the schedule to ${errand}, which stays suspended as the schedule was`
        : `Resume ${errand}, which runs the slots that the CronJob has not`;
    case "confirm":
      return `Note on ${title} that its Errand exists`;
    case "resumeCronJob":
      return move.suspended
        ? `Unmark ${title}, which stays suspended as the schedule was`
        : `Resume and unmark ${title}`;
  }
}
