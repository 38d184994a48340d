/** The definition controller: it makes the runs that are due, stores the status, and prunes what that has on record. */

import type { DefinitionDialect, OwnedRun, TriggerOutcome } from "../../dialects/contract/definitions.js";
import { APPROVAL_NOT_ENFORCED } from "../../engine/admission/approval.js";
import { awaitedBy, cooldownAfter, deferUntil, isDefinitionUpdateDroppable } from "../../engine/deferral.js";
import { whatOldestAwaits, withUnknownChannel } from "../../engine/triggers/alarms.js";
import { type DefinitionDecision, decideDefinition } from "../../engine/triggers/decide.js";
import { deletable, prune } from "../../engine/triggers/history.js";
import { definitionFactsOf, holdOf } from "../../facts/definition-facts.js";
import type { CallOptions } from "../../kube/api.js";
import { ApiError, hasStatus } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import type { WorkResult } from "../../kube/queue/work-queue.js";
import type { Definition, DefinitionStatus, Memory } from "../../model/definition.js";
import type { Event } from "../../model/event.js";
import { sameJson } from "../../model/json.js";
import { withOutbox } from "../../model/outbox.js";
import { clip, type Reason } from "../../model/result.js";
import { earliest, type Instant } from "../../model/time.js";
import type { ChannelNames } from "../../notify/channel-names.js";
import { settleAll } from "../../runtime/calls.js";
import { BOOKKEEPING } from "../../runtime/writer.js";
import { definitionGauges } from "../../telemetry/instruments.js";
import { VERDICT_MS } from "../approval-guard.js";
import type { ReconcileContext, Reconciler } from "../context.js";
import { RIGHTS_RECHECK_MS } from "../operator-rights.js";
import { withDryRun } from "./dry-run.js";
import { type Draft, spawn } from "./spawn.js";

/** Bounds one reconcile, so that status is written even when runs fall due faster than they can be made. */
const MAX_SPAWNS = 50;

interface DefinitionReview extends DefinitionDecision {
  readonly runs: readonly OwnedRun[];
  readonly definition: Definition;
}

interface DefinitionServices {
  readonly dialect: DefinitionDialect;
  readonly channels: ChannelNames;
  /** How each definition stood at its last reconcile, by UID. */
  readonly statuses: Map<string, DefinitionStatus>;
}

export function definitionReconciler(dialect: DefinitionDialect, channels: ChannelNames): Reconciler {
  const services: DefinitionServices = { dialect, channels, statuses: new Map() };
  return {
    resource: dialect.resource,
    restore({ admission }, object, cluster) {
      const { served, lastRun, successLogicalTime, after = {} } = dialect.memory(object, cluster);
      admission.logicalClock.observe(
        served?.logicalTime,
        lastRun?.logicalTime,
        successLogicalTime,
        ...Object.values(after),
      );
    },
    reconcile: (context, object, upSince) => reconcileDefinition(context, services, object, upSince),
    forget({ admission, id }, { metadata }) {
      services.statuses.delete(metadata.uid);
      admission.approvalGuard.forget(metadata.namespace, id);
    },
    gauges(object, cluster) {
      const standing = services.statuses.get(object.metadata.uid);
      return standing ? definitionGauges(object, dialect.memory(object, cluster), standing) : [];
    },
  };
}

async function reconcileDefinition(
  context: ReconcileContext,
  services: DefinitionServices,
  stored: KubeObject,
  upSince: Instant,
): Promise<WorkResult> {
  const { dialect } = services;
  if (stored.metadata.deletionTimestamp) return {};
  const remembered = await context.reader.ask((cluster) => dialect.memory(stored, cluster));
  const outcomes: TriggerOutcome[] = [];
  let draft: Draft = { object: stored, memory: await withDryRun(context, dialect, stored, remembered) };
  const lack = (await whyUnmet(context, dialect, stored)) ?? (await whyUnguarded(context, dialect, stored));
  let review = await reviewOf(context, services, draft, lack, upSince);
  let refusal: ApiError | undefined;
  while (review?.trigger && outcomes.length < MAX_SPAWNS) {
    try {
      const next = await spawn(context, dialect, { object: draft.object, memory: review.memory }, review.trigger);
      outcomes.push(next.outcome);
      draft = next;
    } catch (error) {
      if (!(error instanceof ApiError) || hasStatus(error, 409)) throw error;
      refusal = error;
      break;
    }
    review = await reviewOf(context, services, draft, lack, upSince);
  }
  if (!review) return {};

  outcomes.push(...losses(remembered, review, outcomes));
  const standing = refusal ? refused(review.standing, refusal) : review.standing;
  const deferredUntil = await storeStatus(
    context,
    services,
    stored,
    draft.object,
    { ...review, standing },
    outcomes,
    remembered,
  );
  const expiresAt = await pruneHistory(context, review);
  if (refusal) throw refusal;
  const recheckAt = lack && context.clock.now() + Math.max(VERDICT_MS, RIGHTS_RECHECK_MS);
  return {
    wakeAt: earliest([review.wakeAt, expiresAt, deferredUntil, recheckAt]),
    cooldownMs: cooldownAfter(review.runs.length),
  };
}

async function whyUnmet(
  { reader, admission: { rights } }: ReconcileContext,
  dialect: DefinitionDialect,
  object: KubeObject,
): Promise<Reason | undefined> {
  const requirements = await reader.ask((cluster) => dialect.requirements?.(object, cluster));
  return requirements && rights.whyUnmet(requirements);
}

async function whyUnguarded(
  { dialect: { runs }, reader, admission: { approvalGuard }, id }: ReconcileContext,
  dialect: DefinitionDialect,
  object: KubeObject,
): Promise<Reason | undefined> {
  if (!runs.approvals || !(await reader.ask((cluster) => dialect.read(object, cluster)?.needsApproval)))
    return undefined;
  return (await approvalGuard.recent(runs.approvals, object.metadata.namespace, id))
    ? undefined
    : APPROVAL_NOT_ENFORCED;
}

function reviewOf(
  { reader }: ReconcileContext,
  { dialect, channels }: DefinitionServices,
  draft: Draft,
  problem: Reason | undefined,
  upSince: Instant,
): Promise<DefinitionReview | undefined> {
  return reader.ask((cluster) => {
    const facts = definitionFactsOf(dialect, draft.object, cluster, draft.memory);
    if (!facts) return undefined;
    const definition = { ...facts.definition, problem: facts.definition.problem ?? problem };
    const decision = decideDefinition({ ...facts, definition }, { now: cluster.now, upSince }, () =>
      holdOf(dialect, draft.object, cluster),
    );
    const standing = withUnknownChannel(decision.standing, definition, channels);
    return { runs: facts.runs, definition, ...decision, standing };
  });
}

function refused(standing: DefinitionStatus, { message }: ApiError): DefinitionStatus {
  const why = clip({ reason: "CannotCreateRun", message });
  return { ...standing, readiness: { state: "reconciling", why }, refusal: why };
}

/** What the memory has given up on. */
function losses(
  before: Memory,
  { memory: after, runs }: DefinitionReview,
  outcomes: readonly TriggerOutcome[],
): TriggerOutcome[] {
  const skipped = outcomes.filter(({ kind }) => kind === "skipped").length;
  const count = (after.missed ?? 0) - (before.missed ?? 0) - skipped;
  const obstacle = after.lastCrowdedOut === before.lastCrowdedOut ? undefined : whatOldestAwaits(runs);
  const keyLost = before.served && after.served && before.served.revision.keyId !== after.served.revision.keyId;
  return [
    ...(count > 0 ? [{ kind: "missed", count, obstacle } as const] : []),
    ...(keyLost ? [{ kind: "keyLost" } as const] : []),
  ];
}

/** Gives the time to which the write was deferred, if it was. `draft` differs from `stored` if it holds a new run. */
async function storeStatus(
  { reader, writer, recorder, inFlight, clock }: ReconcileContext,
  { dialect, channels, statuses }: DefinitionServices,
  stored: KubeObject,
  draft: KubeObject,
  { memory, standing, runs, definition }: DefinitionReview,
  outcomes: readonly TriggerOutcome[],
  remembered: Memory,
): Promise<Instant | undefined> {
  statuses.set(stored.metadata.uid, standing);
  const next = await reader.ask((cluster) => {
    const view = { memory, standing, runs, channels };
    const rendered = dialect.render(draft, view, cluster);
    const news = dialect.reporting?.announce?.(stored, { ...stored, status: rendered }, outcomes, view, cluster) ?? [];
    return withOutbox(rendered, stored, news, cluster.now);
  });
  const eventsOf = (written: KubeObject): readonly Event[] =>
    dialect.reporting?.events(stored, written, outcomes) ?? [];
  const isDroppable = (): boolean =>
    eventsOf(stored).length === 0 && isDefinitionUpdateDroppable(remembered, { memory, runs, definition }, clock.now());
  const isSame = sameJson(stored.status, next);
  const awaited = isSame || draft !== stored ? [] : awaitedBy(definition, runs, isDroppable);
  const deferredUntil = deferUntil({ stored: stored.status, next, echoes: dialect.echoes, awaited }, clock.now());
  const send = (options?: CallOptions): Promise<KubeObject> =>
    writer.setStatus(dialect.resource, stored, next, options);
  const store = (): Promise<KubeObject | undefined> => {
    if (draft !== stored) return send();
    return isDroppable() ? inFlight.unlessOutdated(send) : send(BOOKKEEPING);
  };
  const written = isSame || deferredUntil ? stored : await store();
  if (written) recorder.record(written, eventsOf(written));
  return deferredUntil;
}

/** Gives the time at which the next run expires. */
async function pruneHistory(
  context: ReconcileContext,
  { runs, definition }: DefinitionReview,
): Promise<Instant | undefined> {
  const { writer, dialect, clock, archive } = context;
  const { expired, wakeAt } = prune(runs, definition.history, clock.now());
  const deletes = deletable(expired, runs, (run) =>
    archive?.holds("pruning", context, { object: run.object, run }),
  ).map(({ object: { metadata } }) =>
    writer.delete(dialect.runs.resource, metadata, { ...BOOKKEEPING, uid: metadata.uid }),
  );
  await settleAll(deletes);
  return wakeAt;
}
