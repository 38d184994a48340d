/** An Errand as a definition. */

import { FORMER_DEFAULT_EVENTS } from "../../api/errand/limits.js";
import {
  BY_ERRAND,
  BY_OUTPUT,
  ERRAND_LABEL,
  ERRAND_UID_ANNOTATION,
  type Errand,
  type ErrandRun,
  errandRuns,
  errands,
  FOLLOWERS,
  hasTriggers,
  TRIGGER_ANNOTATION,
} from "../../api/errand/resources.js";
import type { DefinitionDialect, OwnedRun, TrialWorkload } from "../../dialects/contract/definitions.js";
import { controlledBy } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Definition, Schedule } from "../../model/definition.js";
import { FINALIZER } from "../../model/marks.js";
import { perObject } from "../../model/memoize.js";
import { labelValue, shortHash } from "../../model/names.js";
import { ok, type Result } from "../../model/result.js";
import { workloadLabel } from "../../model/rollout.js";
import { storedMemoryOf } from "../../model/stored/status.js";
import { parseTime } from "../../model/time.js";
import type { Revision } from "../../model/trigger-inputs.js";
import { create } from "../../model/write.js";
import { inputDigests, inputLabel } from "../../workload/inputs.js";
import type { PodSettings } from "../../workload/pod-settings.js";
import { isKeptInSync } from "../deploy-marks.js";
import { labelsForRuns } from "../labels.js";
import { rolloutsOf } from "../rollouts/after-rollout.js";
import { firstInputsOf } from "../rollouts/first-inputs.js";
import { needsApproval } from "../run/children/calls.js";
import { bareWorkload } from "../run/pod/workload.js";
import { workProblem } from "../run/problems.js";
import { readRun } from "../run/status.js";
import { hasPods, tasksOf } from "../run/tasks.js";
import { runName } from "../run/trigger.js";
import { fieldOf, millisecondsOf, revisionInputs } from "../run/work.js";
import { errandAnnouncements } from "./alarm-channels.js";
import { calendarOf, intervalOf } from "./calendar.js";
import { EDIT_FIELDS, SCHEDULE_FIELDS, textOf, WORK_FIELDS } from "./hashed-fields.js";
import { requirementsOf } from "./requirements.js";
import { takesBaseline, whyHeldAfterRestore } from "./restored.js";
import { slotsAfter } from "./slots-after.js";
import { errandEvents, renderErrand } from "./status.js";

const MAX_DEBOUNCE_FACTOR = 10;

export const problemOf = perObject(({ spec }: Errand) => workProblem(spec));
export const definitionOf = perObject(readErrand);
const ownedRun = perObject((object: ErrandRun): OwnedRun => {
  const run = readRun(object);
  return { ...run, object, isKeptInSync: run.trigger.cause.type === "Manual" && isKeptInSync(object.metadata) };
});
// Refused errands may name any number of inputs, and none of those is fetched.
const inputsOf = perObject((errand: Errand) => (problemOf(errand) ? [] : revisionInputs(errand.spec)));

export const errandDefinitions: DefinitionDialect<Errand> = {
  resource: errands,
  read(errand, cluster) {
    const written = definitionOf(errand);
    const first = written.problem || written.baseline ? undefined : firstInputsOf(errand, cluster);
    const definition = first ? { ...written, ...first } : written;
    return cluster.now < (definition.resumesAt ?? 0) ? { ...definition, suspended: true } : definition;
  },
  memory: (errand) => storedMemoryOf(errand),
  runs: (errand, cluster) =>
    cluster
      .list(errandRuns, BY_ERRAND, `${errand.metadata.namespace}/${errand.metadata.name}`)
      .filter((run) => belongsTo(errand, run))
      .map(ownedRun),
  spawn: (errand, trigger) => {
    const { name, namespace, uid } = errand.metadata;
    const metadata = {
      namespace,
      name: runName(name, uid, trigger),
      labels: { ...labelsForRuns(errand), [ERRAND_LABEL]: labelValue(name) },
      annotations: { [ERRAND_UID_ANNOTATION]: uid, [TRIGGER_ANNOTATION]: JSON.stringify(trigger) },
      ownerReferences: [controlledBy(errand)],
      finalizers: [FINALIZER],
    };
    const { apiVersion, kind } = errandRuns;
    return {
      kind: "create",
      run: create(errandRuns, { apiVersion, kind, metadata, spec: { errand: name, cancel: false } }),
    };
  },
  render: renderErrand,
  requirements: (errand, cluster) => (problemOf(errand) ? undefined : requirementsOf(errand, cluster, problemOf)),
  echoes: {
    queued: true,
    lastScheduleTime: true,
    nextScheduleTime: true,
    memory: { lastSlot: true, lastCreatedAt: true },
  },
  stateTriggers: {
    revision: revisionOf,
    rollouts: rolloutsOf,
    chains: { upstreams: upstreamsOf, followers: (namespace, cluster) => cluster.list(errands, FOLLOWERS, namespace) },
  },
  reporting: {
    events: errandEvents,
    announce: (before, after, outcomes, view, cluster) =>
      errandAnnouncements(before, after, errandEvents(before, after, outcomes), view, cluster),
  },
};

export function probesOf(errand: Errand, settings: PodSettings, cluster: ClusterReader): TrialWorkload[] | undefined {
  if (problemOf(errand)) return undefined;
  const { spec, metadata } = errand;
  return tasksOf(spec)
    .filter(hasPods)
    .map((task) => ({
      workload: bareWorkload(task, metadata.namespace, settings, cluster),
      field: fieldOf(task),
    }));
}

/** A run that is tied to no Errand yet belongs to the one that has the name. */
export function belongsTo({ metadata: { uid } }: Errand, { metadata, status }: ErrandRun): boolean {
  return (metadata.annotations?.[ERRAND_UID_ANNOTATION] ?? status?.work?.errandUid ?? uid) === uid;
}

function readErrand(errand: Errand): Definition {
  const { metadata, spec } = errand;
  const { suspend, suspendUntil, once, onChange, after, afterRollout } = spec.triggers;
  const schedule = scheduleOf(errand);
  const quietMs = millisecondsOf(onChange?.debounce) ?? 0;
  const { ttl, logTail: _, ...kept } = spec.history;
  return {
    createdAt: parseTime(metadata.creationTimestamp) ?? 0,
    unedited: metadata.generation === 1,
    problem: problemOf(errand) ?? (schedule.kind === "invalid" ? schedule.why : whyHeldAfterRestore(errand)),
    suspended: suspend,
    resumesAt: suspend ? undefined : parseTime(suspendUntil),
    once: once && { key: once.key, edit: editOf(spec), until: "succeeded" },
    onChange: onChange && {},
    baseline: takesBaseline(errand),
    after: after?.map(({ errand }) => errand),
    afterRollout: afterRollout?.map(workloadLabel),
    debounce: { quietMs, maxMs: quietMs * MAX_DEBOUNCE_FACTOR, of: "changes" },
    schedule: schedule.kind === "ok" ? schedule.value : undefined,
    replacesStuckRuns: true,
    isResumable: true,
    needsApproval: needsApproval(spec),
    history: { ...kept, ttlMs: millisecondsOf(ttl) },
    overdueMs: millisecondsOf(spec.overdueAfter),
    alarmsFollowTriggers: hasTriggers(spec.triggers),
    channels: spec.notify?.map(({ channel }) => channel),
  };
}

/** A manifest that leaves `events` out hashes as it did when they were filled in, so applying it again is no edit. */
function editOf(spec: Errand["spec"]): string {
  const notify = spec.notify?.map((entry) => ({ ...entry, events: entry.events ?? FORMER_DEFAULT_EVENTS }));
  return shortHash(textOf({ ...spec, notify }, EDIT_FIELDS));
}

function scheduleOf({ metadata, spec }: Errand): Result<Schedule | undefined> {
  if (!spec.triggers.schedule) return ok(undefined);
  const { catchUp, ...times } = spec.triggers.schedule;
  const createdAt = parseTime(metadata.creationTimestamp);
  const calendar = calendarOf(times, `${metadata.namespace}/${metadata.name}`, createdAt);
  if (calendar.kind === "invalid") return calendar;
  const isUnedited = metadata.generation === 1;
  return ok({
    calendar: calendar.value,
    fingerprint: shortHash(textOf(times, SCHEDULE_FIELDS)),
    pattern: shortHash(JSON.stringify([times.cron, times.timeZone, intervalOf(times.cron) && times.notBefore])),
    since: slotsAfter(metadata) ?? (isUnedited ? createdAt : undefined),
    catchUp: { limit: catchUp.limit, withinMs: millisecondsOf(catchUp.within) ?? 0, keep: "newest" },
  });
}

const workText = perObject(({ spec }: Errand) => {
  const defaults = Object.fromEntries(
    (spec.parameters ?? []).map((parameter) => [parameter.name, parameter.default ?? null]),
  );
  return textOf({ ...spec, defaults }, { ...WORK_FIELDS, defaults: true });
});

/** The name of the revision's part that is no input. */
export const WORK_PART = "The work";

export function workDigest(errand: Errand, cluster: ClusterReader): string {
  return cluster.digest(workText(errand));
}

function revisionOf(errand: Errand, cluster: ClusterReader): Revision {
  const inputs = inputDigests(inputsOf(errand), errand.metadata.namespace, cluster);
  return { keyId: cluster.keyId, parts: { [WORK_PART]: workDigest(errand, cluster), ...inputs } };
}

/** An errand that no input and no other errand can trigger waits for nobody, and so closes no cycle. */
export function mayFollow({ spec: { triggers } }: Errand): boolean {
  return Boolean(triggers.onChange || triggers.after?.length);
}

function upstreamsOf(errand: Errand, cluster: ClusterReader): Errand[] {
  if (!mayFollow(errand)) return [];
  const { namespace } = errand.metadata;
  const { after = [] } = errand.spec.triggers;
  return [
    ...after.flatMap(({ errand: name }) => cluster.get(errands, { namespace, name }) ?? []),
    ...inputsOf(errand).flatMap((input) => cluster.list(errands, BY_OUTPUT, `${namespace}/${inputLabel(input)}`)),
  ];
}
