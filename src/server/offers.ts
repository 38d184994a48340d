/** Which buttons can work: the caller needs the verb, and the credentials that the server acts with the right. */
import { definitionOf } from "../client/actions.js";
import type { Cluster } from "../client/cluster.js";
import { UserError } from "../client/errors.js";
import type { FoundDefinition } from "../client/find.js";
import {
  type Offer,
  offerToApprove,
  offerToCancel,
  offerToReject,
  offerToResume,
  offerToStart,
  offerToSuspend,
} from "../client/permissions.js";
import { Policies } from "../client/policies.js";
import type { Ref } from "../client/types.js";
import { freezeAt } from "../engine/admission/policies.js";
import type { Verb } from "./caller.js";
import { locateRun } from "./locate-run.js";
import type { Offers } from "./protocol.js";
import type { Owned, Visit } from "./visit.js";

export async function offersOnDefinition(visit: Visit, ref: Ref): Promise<Offers> {
  const { cluster, backend } = visit;
  const found = await visit.definition(ref, "get");
  const [start, suspend] = await Promise.all([
    allowed(visit, "start", ref, offerToStart(cluster, found)),
    backend.shared ? undefined : offerToSuspend(cluster, found),
  ]);
  const mayOverride = start?.possible && (await visit.may("override", ref)) && (await isFrozen(cluster, found));
  return { start, suspend, override: mayOverride ? start : undefined };
}

async function isFrozen(cluster: Cluster, { adapter, at, object }: FoundDefinition): Promise<boolean> {
  if (!adapter.isNative) return false;
  const policies = await Policies.read(cluster);
  return freezeAt(await policies.applyingTo({ ...at, labels: object?.metadata.labels }), Date.now()) !== undefined;
}

export async function offersOnRun(visit: Visit, ref: Ref): Promise<Offers> {
  const { cluster } = visit;
  const located = await locateRun(visit, ref);
  if (located.kind === "archived") return {};
  const { found, owner } = located;
  const again = definitionOf(cluster, found).then(
    (definition) => offerToStart(cluster, definition),
    (error: unknown) => (error instanceof UserError ? undefined : Promise.reject(error)),
  );
  const [start, cancel, approve, reject] = await Promise.all([
    allowed(visit, "start", owner, again),
    allowed(visit, "cancel", owner, offerToCancel(cluster, found)),
    allowed(visit, "approve", owner, offerToApprove(cluster, found)),
    allowed(visit, "approve", owner, offerToReject(cluster, found)),
  ]);
  const resume = start?.possible ? await offerToResume(cluster, found) : undefined;
  // One line says why neither can be done.
  return { start, resume, cancel, approve, reject: reject?.possible ? reject : undefined };
}

async function allowed(
  visit: Visit,
  verb: Verb,
  owned: Owned,
  offering: Promise<Offer | undefined>,
): Promise<Offer | undefined> {
  const [offer, why] = await Promise.all([offering, visit.objection(verb, owned)]);
  return offer && why ? { possible: false, why } : offer;
}
