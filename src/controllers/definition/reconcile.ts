/** The definition controller: it makes the runs that are due, stores the status, and prunes what that has on record. */
import type { DefinitionDialect, Happening, OwnedRun } from "../../dialects/dialect.js";
import { holdOf, situationOf } from "../../dialects/situation.js";
import { awaitedRuns, cooldownAfter, deferUntil } from "../../engine/deferral.js";
import { type Decision, decide } from "../../engine/definition.js";
import { prune } from "../../engine/history.js";
import { clip } from "../../engine/progress.js";
import { isRetained } from "../../engine/run/retention.js";
import { ApiError, hasStatus } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import { settleAll } from "../../kube/settle.js";
import type { WorkResult } from "../../kube/work-queue.js";
import type { History, Memory, Standing } from "../../model/definition.js";
import { post } from "../../model/outbox.js";
import { earliest, type Instant } from "../../model/time.js";
import type { Context } from "../../operator/context.js";
import { BOOKKEEPING } from "../../operator/writer.js";
import { withDryRun } from "./dry-run.js";
import { type Draft, spawn } from "./spawn.js";

/** Bounds one reconcile, so that status is written even when runs fall due faster than they can be made. */
const MAX_SPAWNS = 50;

interface Review extends Decision {
  readonly runs: readonly OwnedRun[];
  readonly history?: History;
}

export async function reconcileDefinition(
  context: Context,
  dialect: DefinitionDialect,
  stored: KubeObject,
): Promise<WorkResult> {
  if (stored.metadata.deletionTimestamp) return {};
  const remembered = await context.session.ask((world) => dialect.memory(stored, world));
  const happenings: Happening[] = [];
  let draft: Draft = { object: stored, memory: await withDryRun(context, dialect, stored, remembered) };
  let review = await reviewOf(context, dialect, draft);
  let refusal: ApiError | undefined;
  while (review?.trigger && happenings.length < MAX_SPAWNS) {
    try {
      const next = await spawn(context, dialect, { object: draft.object, memory: review.memory }, review.trigger);
      happenings.push(next.happening);
      draft = next;
    } catch (error) {
      if (!(error instanceof ApiError) || hasStatus(error, 409)) throw error;
      refusal = error;
      break;
    }
    review = await reviewOf(context, dialect, draft);
  }
  if (!review) return {};

  happenings.push(...losses(remembered, review.memory, happenings));
  const standing = refusal ? refused(review.standing, refusal) : review.standing;
  const deferredUntil = await storeStatus(context, dialect, stored, draft.object, { ...review, standing }, happenings);
  const expiresAt = await pruneHistory(context, review);
  if (refusal) throw refusal;
  return { wakeAt: earliest([review.wakeAt, expiresAt, deferredUntil]), cooldownMs: cooldownAfter(review.runs.length) };
}

/** Restores the logical times that a definition has stored. It writes nothing. */
export async function restoreDefinition(
  { session, tickets }: Context,
  dialect: DefinitionDialect,
  object: KubeObject,
): Promise<void> {
  const { served, lastRun, successTicket, after = {} } = await session.ask((world) => dialect.memory(object, world));
  tickets.witness(served?.ticket, lastRun?.ticket, successTicket, ...Object.values(after));
}

function reviewOf(
  { session, upSince }: Context,
  dialect: DefinitionDialect,
  draft: Draft,
): Promise<Review | undefined> {
  return session.ask((world) => {
    const situation = situationOf(dialect, draft.object, world, draft.memory);
    if (!situation) return undefined;
    const decision = decide(situation, { now: world.now, upSince }, () => holdOf(dialect, draft.object, world));
    return { ...decision, runs: situation.runs, history: situation.definition.history };
  });
}

function refused(standing: Standing, { message }: ApiError): Standing {
  const why = clip({ reason: "CannotCreateRun", message });
  return { ...standing, readiness: { state: "reconciling", why }, refusal: why };
}

/** What the memory has given up on. */
function losses(before: Memory, after: Memory, happenings: readonly Happening[]): Happening[] {
  const skipped = happenings.filter(({ kind }) => kind === "skipped").length;
  const count = (after.missed ?? 0) - (before.missed ?? 0) - skipped;
  const keyLost = before.served && after.served && before.served.revision.keyId !== after.served.revision.keyId;
  return [
    ...(count > 0 ? [{ kind: "missed", count } as const] : []),
    ...(keyLost ? [{ kind: "keyLost" } as const] : []),
  ];
}

/** Gives the time to which the write was deferred, if it was. `draft` differs from `stored` if it holds a new run. */
async function storeStatus(
  { session, writer, recorder, standings, clock }: Context,
  dialect: DefinitionDialect,
  stored: KubeObject,
  draft: KubeObject,
  { memory, standing, runs }: Review,
  happenings: readonly Happening[],
): Promise<Instant | undefined> {
  standings.set(stored.metadata.uid, standing);
  const next = await session.ask((world) => {
    const rendered = dialect.render(draft, { memory, standing, runs }, world);
    const news = dialect.announce?.(stored, { ...stored, status: rendered }, happenings) ?? [];
    return post(rendered, stored, news, world.now);
  });
  const write = { stored: stored.status, next, echoes: dialect.echoes, awaited: awaitedRuns(runs) };
  const deferredUntil = deferUntil(write, clock.now());
  const options = draft === stored ? BOOKKEEPING : undefined;
  const written = deferredUntil ? stored : await writer.setStatus(dialect.resource, stored, next, options);
  recorder.record(written, dialect.notices(stored, written, happenings));
  return deferredUntil;
}

/** Gives the time at which the next run expires. */
async function pruneHistory(
  { writer, dialect, clock }: Context,
  { runs, history }: Review,
): Promise<Instant | undefined> {
  const { expired, wakeAt } = prune(runs, history, clock.now());
  const deletes = expired
    .filter(({ object }) => !object.metadata.deletionTimestamp && !isRetained("pruning", { object }))
    .map(({ object: { metadata } }) =>
      writer.delete(dialect.runs.resource, metadata, { ...BOOKKEEPING, uid: metadata.uid }),
    );
  await settleAll(deletes);
  return wakeAt;
}
