import type { DefinitionDialect, Happening, OwnedRun } from "../dialects/dialect.js";
import { holdOf, situationOf } from "../dialects/situation.js";
import { noteHandled, noteSkipped } from "../engine/absorb.js";
import { type Decision, decide } from "../engine/definition.js";
import { prune } from "../engine/history.js";
import { awaitFirstLook, restAfter } from "../engine/pacing.js";
import { clip } from "../engine/progress.js";
import { ApiError, hasStatus } from "../kube/errors.js";
import { controllerOf, type KubeObject } from "../kube/objects.js";
import type { History, Memory } from "../model/definition.js";
import { outboxOf, post } from "../model/outbox.js";
import type { Why } from "../model/result.js";
import type { Trigger } from "../model/run.js";
import { earliest, type Instant } from "../model/time.js";
import type { Context } from "./context.js";
import { faultsOf, isInvalid } from "./refusals.js";
import { settleAll } from "./workloads.js";
import { BOOKKEEPING } from "./writer.js";

/** Bounds one reconcile, so that status is written even when runs fall due faster than they can be made. */
const MAX_SPAWNS = 50;

/** The definition and its memory as they will be stored. */
interface Draft {
  readonly object: KubeObject;
  readonly memory: Memory;
}

interface Review extends Decision {
  readonly runs: readonly OwnedRun[];
  readonly history?: History;
}

/** Makes the runs that are due, then stores the status, then prunes what that status has on record. */
export async function reconcileDefinition(
  context: Context,
  dialect: DefinitionDialect,
  stored: KubeObject,
): Promise<Instant | undefined> {
  if (stored.metadata.deletionTimestamp) return undefined;
  const { session, writer, recorder } = context;
  const remembered = await session.ask((world) => dialect.memory(stored, world));
  const happenings: Happening[] = [];
  let draft: Draft = { object: stored, memory: await check(context, dialect, stored, remembered) };
  let review = await reviewOf(context, dialect, draft);
  let refusal: ApiError | undefined;
  while (review?.trigger && happenings.length < MAX_SPAWNS) {
    try {
      draft = await spawn(
        context,
        dialect,
        { object: draft.object, memory: review.memory },
        review.trigger,
        happenings,
      );
    } catch (error) {
      if (!(error instanceof ApiError) || hasStatus(error, 409)) throw error;
      refusal = error;
      break;
    }
    review = await reviewOf(context, dialect, draft);
  }
  if (!review) return undefined;

  const { memory, runs } = review;
  const why = refusal && clip({ reason: "CannotCreateRun", message: refusal.message });
  const standing = why ? { ...review.standing, readiness: { state: "reconciling", why } as const } : review.standing;
  context.standings.set(stored.metadata.uid, standing);
  happenings.push(...losses(remembered, memory, happenings));
  const status = await session.ask((world) => {
    const rendered = dialect.render(draft.object, { memory, standing, runs }, world);
    const news = dialect.announce?.(stored, { ...stored, status: rendered }, happenings) ?? [];
    return post(rendered, stored, news, world.now);
  });
  const canWait = dialect.onlyCountsRuns?.(stored, { ...stored, status });
  const putOffUntil = canWait ? awaitFirstLook(runs, context.clock.now()) : undefined;
  const options = draft.object === stored ? BOOKKEEPING : undefined;
  const written = putOffUntil ? stored : await writer.setStatus(dialect.resource, stored, status, options);
  recorder.record(written, dialect.notices(stored, written, happenings));

  const { expired, wakeAt } = prune(runs, review.history, context.clock.now());
  const told = expired.filter(({ object }) => outboxOf(object).length === 0);
  await settleAll(told.map(({ object }) => remove(context, object)));
  if (refusal) throw refusal;
  const restMs = restAfter(runs.length);
  if (restMs > 0) await new Promise<void>((resolve) => context.clock.after(restMs, resolve));
  return earliest([review.wakeAt, wakeAt, putOffUntil]);
}

export async function recallDefinition(
  context: Context,
  dialect: DefinitionDialect,
  object: KubeObject,
): Promise<void> {
  const { served, lastRun, successTicket } = await context.session.ask((world) => dialect.memory(object, world));
  context.tickets.witness(served?.ticket, lastRun?.ticket, successTicket);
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

/** Has the API server look at the workload, which a CRD cannot. Its answer is remembered, so a restart asks nothing. */
async function check(
  context: Context,
  dialect: DefinitionDialect,
  object: KubeObject,
  memory: Memory,
): Promise<Memory> {
  const { generation = 0 } = object.metadata;
  if (memory.checked?.generation === generation) return memory;
  const probe = await context.session.ask((world) => dialect.probe?.(object, world));
  if (!probe) return memory;
  try {
    await context.client.create(probe.workload.resource, probe.workload.manifest, {
      dryRun: true,
      strict: !probe.lenient,
    });
  } catch (error) {
    if (isInvalid(error)) {
      const problem = clip({ reason: "InvalidTemplate", message: `In ${probe.field}: ${faultsOf(error)}` });
      return { ...memory, checked: { generation, problem } };
    }
    // A quota or a webhook that is down says nothing about the workload, and a run reports it.
    if (!hasStatus(error, 403, 500)) throw error;
  }
  return { ...memory, checked: { generation } };
}

async function spawn(
  { session, writer }: Context,
  dialect: DefinitionDialect,
  { object, memory }: Draft,
  trigger: Trigger,
  happenings: Happening[],
): Promise<Draft> {
  const answer = await session.ask((world) => dialect.spawn(object, trigger, world));
  if (answer.kind === "embed") {
    happenings.push({ kind: "spawned", trigger, name: object.metadata.name });
    return { object: answer.object, memory: noteHandled(memory, trigger) };
  }
  const skip = (why: Why): Draft => {
    happenings.push({ kind: "skipped", trigger, why });
    return { object, memory: noteSkipped(memory, trigger) };
  };
  if (answer.kind === "skip") return skip(answer.why);
  let run: KubeObject;
  try {
    run = (await writer.ensure(answer.run.resource, answer.run.manifest)).object;
  } catch (error) {
    // Asking again cannot make it valid, and a slot, unlike a change, does not wait for an edit.
    if (trigger.slot === undefined || !isInvalid(error)) throw error;
    return skip({ reason: "InvalidRun", message: faultsOf(error) });
  }
  const { name } = run.metadata;
  if (controllerOf(run)?.uid === object.metadata.uid) {
    happenings.push({ kind: "spawned", trigger, name });
    return { object, memory: noteHandled(memory, trigger) };
  }
  const why = { reason: "NameTaken", message: `${run.kind} ${name} already exists and belongs to something else` };
  happenings.push({ kind: "skipped", trigger, why });
  // A trigger that follows from state is still due, and takes the next name.
  return { object, memory: trigger.slot === undefined ? noteHandled(memory, trigger) : noteSkipped(memory, trigger) };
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

async function remove({ writer, dialect }: Context, { metadata }: KubeObject): Promise<void> {
  if (!metadata.deletionTimestamp)
    await writer.delete(dialect.runs.resource, metadata, { ...BOOKKEEPING, uid: metadata.uid });
}
