import { BY_OWNER } from "../dialects/world.js";
import type { Sighting } from "../engine/attempt.js";
import { replacement } from "../engine/gates.js";
import { withLaunches } from "../engine/launch.js";
import { awaitNews } from "../engine/pacing.js";
import { advance, attemptToSave, conclusion, type Refusal, refuse } from "../engine/progress.js";
import { cancellation } from "../engine/queued.js";
import type { Plan } from "../model/plan.js";
import type { Attempt, RunState } from "../model/run.js";
import { earliest, type Instant, SECOND } from "../model/time.js";
import type { OpenRun } from "./open-run.js";
import { guardOutputs, saveAndFinish } from "./save.js";
import {
  isWorkloadOf,
  launch,
  release,
  resourceOf,
  type Seen,
  see,
  settleAll,
  stopIfDue,
  type Workload,
} from "./workloads.js";
import { BOOKKEEPING } from "./writer.js";

/** The longest wait before looking again at what no watch reports on. */
const RECHECK_MS = 15 * SECOND;

/**
 * Takes a started run one step on. `given` is the stored one, or that of a run being admitted.
 * Every decision is stored before it is acted on, so that a crash in between repeats the act and not the decision.
 */
export async function proceed(open: OpenRun, given: RunState): Promise<Instant | undefined> {
  const { dialect, session, lines } = open.context;
  const { object, controls } = open;
  const state = withLaunches(given, open.unstored);
  const run = { ...open.run, state };
  const plan = await session.ask((world) => dialect.runs.plan(object, state.work, world));
  const { seen, gone, unwatched } = await survey(open, state, plan);

  const now = open.context.clock.now();
  const replaced = open.run.state.start && replacement(open.line("holding"), lines.in(object.metadata.namespace));
  const progress = advance(state, {
    now,
    plan,
    interrupt: cancellation(controls, open.deleted, now) ?? replaced,
    sighting: ({ name }): Sighting => (gone.has(name) ? "gone" : seen.get(name)?.observation),
    nameOf: (id) => dialect.runs.attemptName(object, run, state.work, id),
  });

  const ending = conclusion(progress.state);
  const toSave = attemptToSave(progress.state, plan);
  if (ending && !toSave) return open.finish(progress.state, ending).then(() => undefined);
  const source = toSave && seen.get(toSave.name);
  if (source) guardOutputs(open, source.workload);

  const unborn = progress.state.attempts.filter(({ name, uid, verdict }) => !uid && !verdict && !seen.has(name));
  const putOffUntil = plan.uidCanWait ? awaitNews(open.run.state, open.unstored, progress.state, now) : undefined;
  const urgent = unborn.length > 0 || progress.state.ending;
  if (!putOffUntil) await open.store(progress.state, urgent ? undefined : BOOKKEEPING);
  if (ending && toSave) return saveAndFinish(open, toSave, plan, ending).then(() => undefined);

  const retryAt = await launchAndAdopt(open, unborn, plan);
  const stops = await settleAll(
    progress.state.attempts.map((attempt) => tend(open, attempt, seen.get(attempt.name), plan, toSave)),
  );
  const cancelAt = controls.cancelAt !== undefined && controls.cancelAt > now ? controls.cancelAt : undefined;
  return earliest([
    progress.wakeAt,
    putOffUntil,
    retryAt,
    cancelAt,
    unwatched ? now + RECHECK_MS : undefined,
    ...stops,
  ]);
}

interface Survey {
  /** By attempt name. */
  readonly seen: ReadonlyMap<string, Seen>;
  readonly gone: ReadonlySet<string>;
  /** A workload exists that the watch does not show, as when its labels were removed. */
  readonly unwatched: boolean;
}

async function survey(
  { context: { session, cache }, object }: OpenRun,
  { attempts }: RunState,
  plan: Plan,
): Promise<Survey> {
  const resource = resourceOf(plan.workload);
  const { namespace, uid } = object.metadata;
  const look = (direct: ReadonlyMap<string, Workload | undefined>): Promise<Map<string, Seen>> =>
    session.ask((world) => {
      const owned = new Map(world.list(resource, BY_OWNER, uid).map((workload) => [workload.metadata.name, workload]));
      const seen = new Map<string, Seen>();
      for (const attempt of attempts) {
        const { name, endedAt } = attempt;
        const workload =
          owned.get(name) ??
          (endedAt === undefined ? (world.get(resource, { namespace, name }) ?? direct.get(name)) : undefined);
        if (workload && isWorkloadOf(attempt, object, workload))
          seen.set(name, see(workload, plan.taskContainers, world));
      }
      return seen;
    });

  const cached = await look(new Map());
  // An absence from the cache proves nothing. One that would end an attempt is confirmed by a direct read.
  const doubted = attempts.filter(
    ({ name, uid, verdict, endedAt }) => endedAt === undefined && (uid || verdict) && !cached.has(name),
  );
  if (doubted.length === 0) return { seen: cached, gone: new Set(), unwatched: false };
  const reads = doubted.map(async ({ name }) => [name, await cache.read(resource, { namespace, name })] as const);
  const seen = await look(new Map(await settleAll(reads)));
  const gone = new Set(doubted.flatMap(({ name }) => (seen.has(name) ? [] : name)));
  return { seen, gone, unwatched: gone.size < doubted.length };
}

/** Gives the time at which to look again, if a workload was refused or the watch does not show it. */
async function launchAndAdopt(open: OpenRun, attempts: readonly Attempt[], plan: Plan): Promise<Instant | undefined> {
  const { cache } = open.context;
  const { namespace } = open.object.metadata;
  const refusals = new Map<string, Refusal>();
  const launches = attempts.map(async (attempt) => {
    const result = await launch(open, attempt, plan);
    if (typeof result === "string") open.noteLaunch(attempt.name, result);
    else refusals.set(attempt.name, result);
  });
  // No pod waits for the run's finalizer: if the run is deleted first, its pods keep its gates until they are gone.
  await settleAll([...launches, open.adopt()]);
  const watched = attempts.every(({ name }) => cache.get(resourceOf(plan.workload), { namespace, name }));
  if (watched && refusals.size === 0) return undefined;

  await open.store(refuse(withLaunches(open.run.state, open.unstored), refusals));
  const now = open.context.clock.now();
  const waited = now - (earliest(attempts.map(({ createdAt }) => createdAt)) ?? now);
  return now + Math.min(Math.max(waited / 2, SECOND / 4), RECHECK_MS);
}

async function tend(
  open: OpenRun,
  attempt: Attempt,
  seen: Seen | undefined,
  plan: Plan,
  toSave: Attempt | undefined,
): Promise<Instant | undefined> {
  if (!seen) return undefined;
  const wakeAt = await stopIfDue(open, attempt, seen, plan);
  if (attempt.endedAt !== undefined && attempt !== toSave) await release(open, seen.workload);
  return wakeAt;
}
