/** Which actions can work: those that the API has, that fit the object as it is, and that the user may take. */
import type { ClientAdapter, RedoChoice } from "../dialects/contract/client-adapter.js";
import { hasRight } from "../kube/access-review.js";
import { hasStatus } from "../kube/errors.js";
import type { Address, Right } from "../kube/objects.js";
import { isRequester } from "../model/approval.js";
import type { Result } from "../model/result.js";
import type { Write } from "../model/write.js";
import { perform, prepareResume } from "./actions.js";
import { actorOf } from "./actor.js";
import { pendingApprovalOf } from "./approval.js";
import type { Cluster } from "./cluster.js";
import { InvalidParameter, UserError } from "./errors.js";
import { definitionOf, type FoundDefinition, type FoundRun } from "./find.js";
import { detailOfRun } from "./runs.js";

/** `why` is a clause for the user. */
export type Offer =
  { readonly possible: true; readonly redo?: RedoChoice } | { readonly possible: false; readonly why: string };

const POSSIBLE: Offer = { possible: true };

export async function offerToStart(cluster: Cluster, { adapter, at, object }: FoundDefinition): Promise<Offer> {
  const request = { parameters: {}, suffix: "trial", requestedBy: await actorOf(cluster) };
  const checked = adapter.start(at, object, request);
  // Missing parameters are for a form to fill in. Without the definition they are not checked.
  const lacksValues = checked.kind === "invalid" && checked.why.reason !== "Unsupported";
  const start = lacksValues ? adapter.start(at, undefined, request) : checked;
  if (start.kind === "invalid") return refusal(start);
  return offerOf(cluster, start.value.write, policyRight(adapter, "start", at));
}

/** For someone who may start a run. Undefined unless this one has failed, and has parts that need not be run again. */
export async function offerToResume(cluster: Cluster, found: FoundRun): Promise<Offer | undefined> {
  const { phase, steps, indexes = 1 } = detailOfRun(found.adapter, found.run);
  if (!found.adapter.resumerOf || !["Failed", "Canceled"].includes(phase) || (!steps && indexes <= 1)) return undefined;
  try {
    const { object } = await definitionOf(cluster, found);
    await prepareResume(cluster, found, { parameters: {}, redo: [] }).catch((error: unknown) => {
      // Secret parameters are for a form to fill in.
      if (!(error instanceof InvalidParameter)) throw error;
    });
    return { possible: true, redo: object && found.adapter.redoChoiceOf?.(object, found.run.object) };
  } catch (error) {
    if (error instanceof UserError) return { possible: false, why: error.message };
    throw error;
  }
}

/** Undefined if there is nothing to suspend. */
export async function offerToSuspend(cluster: Cluster, found: FoundDefinition): Promise<Offer | undefined> {
  const write = found.object && found.adapter.suspend(found.object, true);
  return write?.kind === "ok" ? offerOf(cluster, write.value) : undefined;
}

/** Undefined once the run's outcome is decided. */
export async function offerToCancel(cluster: Cluster, { adapter, run }: FoundRun): Promise<Offer | undefined> {
  if (run.state.finish || run.state.ending) return undefined;
  const ways = adapter.cancel(run.object, run, Date.now());
  if (ways.kind === "invalid") return refusal(ways);
  const right = policyRight(adapter, "cancel", { namespace: run.object.metadata.namespace, name: run.definition });
  const offers = await Promise.all(ways.value.map((write) => offerOf(cluster, write, right)));
  return offers.find(({ possible }) => possible) ?? offers[0];
}

/** Undefined unless the run waits for approval. */
export async function offerToReject(cluster: Cluster, { adapter, run }: FoundRun): Promise<Offer | undefined> {
  const { approval } = pendingApprovalOf(run) ?? {};
  if (!approval || approval.by.length >= approval.count) return undefined;
  const { namespace } = run.object.metadata;
  const rights: Right[] = [
    { verb: "approve", resource: adapter.definitions, at: { namespace, name: run.definition } },
    { verb: "patch", resource: adapter.dialect.runs.resource, at: run.object.metadata },
  ];
  for (const right of rights) if (!(await isAllowed(cluster, right))) return lacking(right);
  return POSSIBLE;
}

export async function offerToApprove(cluster: Cluster, found: FoundRun): Promise<Offer | undefined> {
  const offer = await offerToReject(cluster, found);
  const { approval } = pendingApprovalOf(found.run) ?? {};
  if (!offer?.possible) return offer;
  if (approval?.digest === undefined) return undefined;
  const by = await actorOf(cluster);
  if (by === undefined) return offer;
  if (isRequester(found.run, by))
    return { possible: false, why: "you asked for it, or for a run that led to it, so someone else must" };
  return approval.by.includes(by) ? { possible: false, why: "you already have" } : offer;
}

function refusal({ why }: Extract<Result<unknown>, { kind: "invalid" }>): Offer {
  return { possible: false, why: why.message };
}

function policyRight(adapter: ClientAdapter, verb: "start" | "cancel", at: Partial<Address>): Right | undefined {
  return adapter.isNative ? { verb, resource: adapter.definitions, at } : undefined;
}

async function offerOf(cluster: Cluster, write: Write, byPolicy?: Right): Promise<Offer> {
  const at = write.kind === "create" ? { namespace: write.manifest.metadata.namespace } : write.at;
  const right = { verb: write.kind, resource: write.resource, at };
  if (!(await isAllowed(cluster, right))) return lacking(right);
  if (!byPolicy || (await isAllowed(cluster, byPolicy))) return POSSIBLE;
  // The admission policy is optional, and only a dry run shows whether it applies here.
  try {
    await perform(cluster.client, write, { dryRun: true });
    return POSSIBLE;
  } catch (error) {
    if (hasStatus(error, 403)) return lacking(byPolicy);
    throw error;
  }
}

function lacking({ verb, resource }: Right): Offer {
  return { possible: false, why: `you lack the verb ${verb} on ${resource.plural} here. Ask an administrator` };
}

function isAllowed({ client, signal }: Cluster, right: Right): Promise<boolean> {
  return hasRight(client, right, signal);
}
