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
import type { Access } from "./access.js";
import type { Verb } from "./caller.js";
import { locateRun } from "./locate-run.js";
import type { Offers } from "./protocol.js";

export async function offersOnDefinition(access: Access, ref: Ref): Promise<Offers> {
  const { cluster, backend } = access;
  const found = await access.definition(ref, "get");
  const [start, suspend] = await Promise.all([
    allowed(access, "start", ref, offerToStart(cluster, found)),
    backend.shared ? undefined : offerToSuspend(cluster, found),
  ]);
  const mayOverride = start?.possible && (await access.may("override", ref)) && (await isFrozen(cluster, found));
  return { start, suspend, override: mayOverride ? start : undefined };
}

async function isFrozen(cluster: Cluster, { adapter, at, object }: FoundDefinition): Promise<boolean> {
  if (!adapter.isNative) return false;
  const policies = await Policies.read(cluster);
  return freezeAt(await policies.applyingTo({ ...at, labels: object?.metadata.labels }), Date.now()) !== undefined;
}

export async function offersOnRun(access: Access, ref: Ref): Promise<Offers> {
  const { cluster } = access;
  const located = await locateRun(access, ref);
  if (located.kind === "archived") return {};
  const { found, owner } = located;
  const again = definitionOf(cluster, found).then(
    (definition) => offerToStart(cluster, definition),
    (error: unknown) => (error instanceof UserError ? undefined : Promise.reject(error)),
  );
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
