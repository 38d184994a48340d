import type { Frozen, Reading } from "../dialects/dialect.js";
import { basisOf, holdOf, situationOf } from "../dialects/situation.js";
import type { World } from "../dialects/world.js";
import { isNeedless } from "../engine/due.js";
import { admit, overflow } from "../engine/gates.js";
import { clip } from "../engine/progress.js";
import { cancellation, notYetDue, queueLimit } from "../engine/queued.js";
import { knownOnly } from "../engine/revision.js";
import type { Basis } from "../model/basis.js";
import type { Chore } from "../model/chore.js";
import type { Why } from "../model/result.js";
import type { Claim, Ending } from "../model/run.js";
import type { Ticket } from "../model/ticket.js";
import { earliest, type Instant, MINUTE } from "../model/time.js";
import type { OpenRun } from "./open-run.js";
import { faultsOf, isInvalid } from "./refusals.js";
import { proceed } from "./run-started.js";
import { BOOKKEEPING } from "./writer.js";

/** Longer than the API server works on any request. */
const RESERVATION_MS = 2 * MINUTE;

/** All of it is read at one instant, so that what a run claims to serve is what it froze. */
interface Prospects {
  readonly reading: Reading<Frozen<unknown>>;
  readonly basis?: Basis;
  readonly hold?: Why;
  readonly needless?: boolean;
}

/** Starts a queued run, ends it, or says what it waits for. */
export async function reconcileQueued(open: OpenRun): Promise<Instant | undefined> {
  const { session, lines, id } = open.context;
  if (!lines.entry(id)) open.line("unexamined");
  const cached = await session.ask((world) => prospectsOf(open, world));
  const prospects =
    cached.reading.kind === "invalid" ? await session.confirm((world) => prospectsOf(open, world)) : cached;
  const { reading, basis } = prospects;
  const now = open.context.clock.now();

  if (reading.kind === "patchFirst" && !open.deleted) return complete(open, reading.chore, basis);
  const canceled = cancellation(open.controls, open.deleted, now);
  if (canceled) return end(open, canceled, basis);
  if (reading.kind === "invalid") return end(open, { outcome: "Failed", why: reading.why }, basis);
  if (reading.kind === "ignore" || reading.kind === "patchFirst") {
    lines.leave(id);
    return undefined;
  }
  if (prospects.needless) {
    return end(open, {
      outcome: "Skipped",
      why: { reason: "AlreadyServed", message: "Its key no longer needs a run" },
    });
  }

  const early = notYetDue(open.run, now) ?? prospects.hold;
  if (reading.kind === "wait") return waitAside(open, early ?? reading.why, basis, reading.until);
  if (early) return waitAside(open, early, basis);

  if (!reservation(open)) {
    const admission = admit(open.line("ready"), lines.in(open.object.metadata.namespace), isNew(open));
    if (admission.kind === "skip") return end(open, { outcome: "Skipped", why: admission.why });
    if (admission.kind === "wait") return wait(open, admission.why, basis);
  }
  return start(open, reading.value, basis);
}

/** The write wakes the run again. One that the API server finds invalid would fail for ever. */
async function complete(open: OpenRun, chore: Chore, basis?: Basis): Promise<undefined> {
  try {
    await open.context.writer.perform(chore);
    return undefined;
  } catch (error) {
    if (!isInvalid(error)) throw error;
    return end(open, { outcome: "Failed", why: { reason: "InvalidSpec", message: faultsOf(error) } }, basis);
  }
}

function prospectsOf({ context: { dialect }, object, run }: OpenRun, world: World): Prospects {
  const reading = dialect.runs.freeze(object, run, world);
  const { definitions } = dialect;
  if (!definitions || run.definition === undefined) return { reading };
  const owner = world.specs.get(definitions.resource, { namespace: object.metadata.namespace, name: run.definition });
  const definition = owner && definitions.revision && definitions.read(owner, world.specs);
  if (!owner || !definition) return { reading };
  const basis = basisOf(definitions, owner, definition, definitions.memory(owner, world.specs), world.specs);
  if (run.trigger.sequence === undefined) return { reading, basis };
  const situation = situationOf(definitions, owner, world.specs);
  return { reading, basis, hold: holdOf(definitions, owner, world), needless: situation && isNeedless(run, situation) };
}

function isNew({ run }: OpenRun): boolean {
  return run.state.why === undefined;
}

/** Until when the run holds its gates on the strength of an admission whose fate is unknown. */
function reservation({ context: { lines, id, clock }, object }: OpenRun): Instant | undefined {
  const reserved = lines.entry(id)?.reserved;
  const open = reserved?.resourceVersion === object.metadata.resourceVersion && reserved.until > clock.now();
  return open ? reserved.until : undefined;
}

function claimOf(basis: Basis | undefined, ticket: Ticket): Claim | undefined {
  return basis && { ticket, basis: { ...basis, revision: knownOnly(basis.revision) } };
}

function start(open: OpenRun, { work, counts }: Frozen<unknown>, basis?: Basis): Promise<Instant | undefined> {
  const [at, ticket] = [open.context.clock.now(), open.context.tickets.next()];
  const { resourceVersion } = open.object.metadata;
  const { keys: gates, arrival } = open.line("holding", { resourceVersion, until: at + RESERVATION_MS });
  const claim = counts ? claimOf(basis, ticket) : undefined;
  return proceed(open, { ...open.run.state, arrival, start: { at, ticket, gates }, work, claim });
}

/** A run made for a trigger serves it even by ending unstarted; otherwise a canceled one would be made again at once. */
async function end(open: OpenRun, ending: Ending, basis?: Basis): Promise<undefined> {
  const serves = open.run.trigger.sequence !== undefined;
  await open.finish(
    { ...open.run.state, claim: serves ? claimOf(basis, open.context.tickets.next()) : undefined },
    ending,
  );
  return undefined;
}

/** Waits for something other than a gate, letting later runs pass. */
async function waitAside(open: OpenRun, why: Why, basis?: Basis, until?: Instant): Promise<Instant | undefined> {
  const reservedUntil = reservation(open);
  const lineOf = open.context.lines.in(open.object.metadata.namespace);
  const crowded = reservedUntil === undefined ? overflow(open.line("blocked"), lineOf) : undefined;
  if (crowded && isNew(open)) return end(open, { outcome: "Skipped", why: crowded });
  return earliest([await wait(open, why, basis), until, reservedUntil]);
}

async function wait(open: OpenRun, why: Why, basis?: Basis): Promise<Instant | undefined> {
  const now = open.context.clock.now();
  const limit = queueLimit(open.run, open.controls, why);
  if (limit && limit.at <= now) return end(open, limit.ending, basis);
  await open.store({ ...open.run.state, why: clip(why), arrival: open.arrival }, BOOKKEEPING);
  await open.adopt(BOOKKEEPING);
  const { startAfter = 0 } = open.run;
  return earliest([limit?.at, open.controls.cancelAt, startAfter > now ? startAfter : undefined]);
}
