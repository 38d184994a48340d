/** Approving and rejecting a run. An approval names the digest of what its approver was shown. */

import { hasStatus } from "../kube/errors.js";
import { configMaps } from "../kube/objects.js";
import { retryOnConflict } from "../kube/retry.js";
import { type ApprovalState, type ApprovedInput, awaitsApproval, isRequester } from "../model/approval.js";
import { isQueued, type Run } from "../model/run.js";
import type { Write } from "../model/write.js";
import { contentAt, inputLabel } from "../workload/inputs.js";
import { perform } from "./actions.js";
import { ANONYMOUS, actorOf } from "./actor.js";
import type { Cluster } from "./cluster.js";
import { Conflict, UserError } from "./errors.js";
import { definitionOf, type FoundRun, findRun, locationOf, readable } from "./find.js";
import type { Values } from "./types.js";

/** What will run. */
export interface ShownProposal {
  readonly digest: string;
  /** Absent if the whole run is to be approved. */
  readonly step?: string;
  /** For a step: what the steps that it needs have given. */
  readonly results?: Values;
  /** As the operator resolved them. Secret ones are left out. */
  readonly parameters: Values;
  /** Begins with what else was asked for: an override, a run to resume, the names of secret parameters. */
  readonly work: object;
  readonly inputs: readonly ShownInput[];
}

/** A ConfigMap is shown by its content, and a Secret by its writers. */
export interface ShownInput extends Pick<ApprovedInput, "kind" | "name" | "writers"> {
  readonly exists: boolean;
  /** By key. Absent for a Secret. */
  readonly data?: Values;
  /** In base64. */
  readonly binaryData?: Values;
}

/** The approver may not read a ConfigMap that is part of what they would approve. */
export class UnreadableInput extends UserError {}

export async function proposalOf(cluster: Cluster, found: FoundRun): Promise<ShownProposal> {
  const { adapter, run } = found;
  const { approving } = adapter;
  const { step, approval } = requirePending(found);
  const { digest, generation, inputs, calls } = approval;
  if (!approving || digest === undefined || !inputs)
    throw new UserError(`run ${run.name} cannot be approved yet: ${run.state.why?.message}`);
  const { namespace } = run.object.metadata;
  const ofRun = async (): Promise<{ work: object }> => {
    const definition = readable(await definitionOf(cluster, found));
    if (definition.metadata.generation !== generation) throw justEdited(definition.metadata.name);
    return { work: approving.workOf(definition, run.object) };
  };
  const subject = step === undefined ? await ofRun() : { step, ...approving.stepOf(run.object, step) };
  const called = Object.entries(calls ?? {}).map(async ([name, call]) => {
    const callee = await cluster.client.get(adapter.definitions, { namespace, name });
    if (!callee || callee.metadata.generation !== call.generation) throw justEdited(name);
    return [name, approving.calledWorkOf(callee)] as const;
  });
  return {
    ...subject,
    digest,
    parameters: run.state.parameters ?? {},
    work: calls ? { ...subject.work, calls: Object.fromEntries(await Promise.all(called)) } : subject.work,
    inputs: await Promise.all(inputs.map((input) => shown(cluster, namespace, input))),
  };
}

function justEdited(subject: string): Conflict {
  return new Conflict(`${subject} has just been edited. Try again in a moment`);
}

/** Content is shown only from the very version that the digest was taken from. */
async function shown({ client }: Cluster, namespace: string, input: ApprovedInput): Promise<ShownInput> {
  const { kind, name, writers, keys, resourceVersion } = input;
  const outline = { kind, name, writers, exists: resourceVersion !== undefined };
  if (kind === "Secret" || !outline.exists) return outline;
  const config = await client.get(configMaps, { namespace, name }).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    throw new UnreadableInput(
      `you may not read ConfigMap ${name}, which is part of what you would approve. Ask for the verb get on it`,
    );
  });
  if (config?.metadata.resourceVersion !== resourceVersion) throw justEdited(inputLabel(input));
  return { ...outline, ...contentAt(config, keys) };
}

export function approveRun(cluster: Cluster, found: FoundRun, digest: string): Promise<void> {
  return decide(cluster, found, (latest, by) => {
    const { run, adapter } = latest;
    const { step, approval } = requirePending(latest, digest);
    if (approval.digest !== digest) throw new Conflict(`what run ${run.name} would do has changed. Look at it again`);
    if (isRequester(run, by))
      throw new UserError("whoever asked for a run, or for one that led to it, cannot approve it");
    return approval.by.includes(by) ? undefined : adapter.approving?.approve(run.object, { by, digest, step });
  });
}

export function rejectRun(cluster: Cluster, found: FoundRun): Promise<void> {
  return decide(cluster, found, (latest, by) => {
    requirePending(latest);
    return latest.adapter.approving?.reject(latest.run.object, by);
  });
}

interface PendingApproval {
  readonly step?: string;
  readonly approval: ApprovalState;
}

/** A queued run's own approval. Of the steps that wait, the one with that digest, or the first. */
export function pendingApprovalOf(run: Run, digest?: string): PendingApproval | undefined {
  if (isQueued(run)) return run.state.approval && { approval: run.state.approval };
  const waiting = run.state.steps.filter(awaitsApproval);
  const step = waiting.find(({ approval }) => approval?.digest === digest) ?? waiting[0];
  return step?.approval && { step: step.name, approval: step.approval };
}

function requirePending({ run }: FoundRun, digest?: string): PendingApproval {
  const found = pendingApprovalOf(run, digest);
  if (found) return found;
  const { phase, why, finish } = run.state;
  if (isQueued(run))
    throw new UserError(why ? `run ${run.name} needs no approval` : `no operator has taken run ${run.name} up yet`);
  if (why?.reason === "WaitingForChild" && !finish)
    throw new UserError(`run ${run.name} waits for a child, which is approved by its own name: ${why.message}`);
  throw new UserError(`run ${run.name} no longer waits: it is ${phase}`);
}

/** Each write is guarded by the run's version, which the operator and other approvers change too. */
async function decide(
  cluster: Cluster,
  found: FoundRun,
  writeOf: (latest: FoundRun, by: string) => Write | undefined,
): Promise<void> {
  const by = await actorOf(cluster);
  if (by === undefined) throw new UserError(ANONYMOUS);
  const reread = (): Promise<FoundRun> => findRun(cluster, locationOf(found).ref);
  await retryOnConflict(found, reread, async (latest) => {
    const write = writeOf(latest, by);
    if (write) await perform(cluster.client, write);
  });
}
