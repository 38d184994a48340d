/** Which buttons can work: the caller needs the verb, and the credentials that the server acts with the right. */
import { actorOf } from "../client/actor.js";
import { UserError } from "../client/errors.js";
import {
  type Offer,
  offerToApprove,
  offerToCancel,
  offerToReject,
  offerToResume,
  offerToStart,
  offerToSuspend,
} from "../client/permissions.js";
import { repetitionOf } from "../client/rerun.js";
import { summarizeRun } from "../client/runs.js";
import type { Ref, RunSummary } from "../client/types.js";
import { AWAITING_APPROVAL, awaitsApproval } from "../model/approval.js";
import type { Run } from "../model/run.js";
import { type Access, ownerOfFound, type RunName } from "./access.js";
import type { Verb } from "./caller.js";
import { earlierRunOf, locateRun } from "./locate-run.js";
import { type Offers, RUNS_LISTED } from "./protocol.js";

export async function offersOnDefinition(access: Access, ref: Ref): Promise<Offers> {
  const { cluster, backend } = access;
  const found = await access.definition(ref, "get");
  const [start, suspend] = await Promise.all([
    allowed(access, "start", ref, offerToStart(cluster, found)),
    backend.shared ? undefined : offerToSuspend(cluster, found),
  ]);
  return { start, suspend };
}

/** For the whole run, or for a step. */
export function waitsForApproval({ state }: Run): boolean {
  return !state.finish && (state.why?.reason === AWAITING_APPROVAL || state.steps.some(awaitsApproval));
}

/** The runs that wait for an approval which this caller can give, oldest first. */
export async function approvalsFor(access: Access): Promise<RunSummary[]> {
  const waiting = access.view.unfinishedRuns().filter(({ run }) => waitsForApproval(run));
  const visible = await access.visible(waiting, ownerOfFound);
  const cluster = visible.length > 0 ? { ...access.cluster, user: await actorOf(access.cluster) } : access.cluster;
  const runs: RunSummary[] = [];
  for (const found of visible) {
    if (runs.length === RUNS_LISTED) break;
    const isMine =
      (await access.may("approve", ownerOfFound(found))) && (await offerToApprove(cluster, found))?.possible;
    if (isMine) runs.push(summarizeRun(found.adapter, found.run));
  }
  return runs;
}

export async function offersOnRun(access: Access, at: RunName): Promise<Offers> {
  const { cluster } = access;
  const located = await locateRun(access, at);
  const again = repetitionOf(cluster, earlierRunOf(located)).then(
    ({ definition }) => offerToStart(cluster, definition),
    (error: unknown) => (error instanceof UserError ? undefined : Promise.reject(error)),
  );
  if (located.kind === "archived") return { start: await allowed(access, "start", located.owner, again) };
  const { found, owner } = located;
  const [start, cancel, approve, reject] = await Promise.all([
    allowed(access, "start", owner, again),
    allowed(access, "cancel", owner, offerToCancel(cluster, found)),
    allowed(access, "approve", owner, offerToApprove(cluster, found)),
    allowed(access, "approve", owner, offerToReject(cluster, found)),
  ]);
  const resume = start?.possible ? await offerToResume(cluster, found) : undefined;
  // One line says why neither can be done.
  return { start, resume, cancel, approve, reject: reject?.possible ? reject : undefined };
}

async function allowed(
  access: Access,
  verb: Verb,
  owner: Ref,
  offering: Promise<Offer | undefined>,
): Promise<Offer | undefined> {
  const [offer, why] = await Promise.all([offering, access.denial(verb, owner)]);
  return offer && why ? { possible: false, why } : offer;
}
