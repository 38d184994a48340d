/** What a user can do. Each is one write, made with the user's own credentials. */

import { randomBytes } from "node:crypto";
import type { ClientAdapter, StartRequest } from "../dialects/contract/client-adapter.js";
import type { Client } from "../kube/client/client.js";
import { hasStatus, NetworkError } from "../kube/errors.js";
import type { KubeObject } from "../kube/objects.js";
import { SENDER_PREFIX } from "../model/sender.js";
import type { Instant } from "../model/time.js";
import type { Write } from "../model/write.js";
import { actorOf, serverTimeOf } from "./actor.js";
import { type Cluster, embedsRuns } from "./cluster.js";
import { orRefuse, UserError } from "./errors.js";
import {
  definitionOf,
  type FoundDefinition,
  type FoundRun,
  getRun,
  type RunLocation,
  readable,
  refTo,
} from "./find.js";
import { digestOf, prunedRunOf, refuseOtherRequest } from "./request-keys.js";
import { type EarlierRun, prunedRefusal, repetitionOf } from "./rerun.js";
import { detailOfRun, runIn, unstoredRun } from "./runs.js";
import type { RunDetail, Values } from "./types.js";

const MAX_KEY_LENGTH = 253;

export type RunRequest = Pick<
  StartRequest,
  | "parameters"
  | "startAfter"
  | "note"
  | "earlier"
  | "repeats"
  | "resume"
  | "redo"
  | "key"
  | "overrideFreeze"
  | "backfill"
  | "fromFile"
> & {
  /** `parameters` are all that the user was shown, so no other takes a default or an earlier run's value unseen. */
  readonly complete?: boolean;
};

export interface PreparedRun extends RunLocation {
  /** What is known of the run that its key made, if that is gone. There is then nothing to submit or to follow. */
  readonly pruned?: RunDetail;
  /** `isNew` is false if an earlier request with the same key made the run. */
  submit(): Promise<{ readonly run: RunDetail; readonly isNew: boolean }>;
}

/** Checks the request and names the run. Nothing is written until `submit`, so a watch can come first. */
export async function prepareRun(cluster: Cluster, found: FoundDefinition, request: RunRequest): Promise<PreparedRun> {
  const { client } = cluster;
  const { adapter, at, object } = found;
  refuseUnsupported(adapter, request);
  if (request.complete && !request.resume) refuseUnseen(found, request.parameters);
  const named = { ...request, requestedBy: await actorOf(cluster), suffix: randomBytes(4).toString("hex") };
  const start = orRefuse(adapter.start(at, object, named));
  const write = start.sealed ? orRefuse(await start.sealed(await serverTimeOf(cluster))) : start.write;
  const address = { namespace: at.namespace, name: start.run };
  const { key } = request;
  const pruned =
    key !== undefined && write.kind === "create" ? await prunedRunOf(cluster, found, key, write) : undefined;
  const detailIn = (stored: KubeObject | undefined): RunDetail => {
    const run = stored && runIn(adapter, stored);
    // In some dialects a request only edits the definition, and the operator makes the run later.
    return run?.name === start.run ? detailOfRun(adapter, run) : unstoredRun(adapter, address, at.name, Date.now());
  };
  const submit: PreparedRun["submit"] = async () => {
    if (pruned) return { run: pruned, isNew: false };
    try {
      // Without a field that the API server dropped, the run would do other work than was asked for.
      return { run: detailIn(await perform(client, write, { strict: adapter.isNative })), isNew: true };
    } catch (error) {
      if (key !== undefined && hasStatus(error, 409) && write.kind === "create") {
        const first = await client.get(write.resource, address);
        if (!first) return submit();
        refuseOtherRequest(start.run, digestOf(first), write);
        return { run: detailIn(first), isNew: false };
      }
      if (!(error instanceof NetworkError)) throw error;
      const look = cluster.user ? `for run ${start.run}` : `with "errand get ${start.run} -n ${at.namespace}"`;
      throw new Error(`${error.message}. The run may exist all the same: look ${look} before you ask again`);
    }
  };
  const holder = embedsRuns(adapter) ? at : address;
  return { adapter, ref: refTo(adapter, address), holder, pruned, submit };
}

function refuseUnseen({ adapter, object }: FoundDefinition, given: Values): void {
  const unseen = object && adapter.describe(object).parameters.find(({ name }) => !Object.hasOwn(given, name));
  if (unseen)
    throw new UserError(`parameter ${unseen.name} was added after this form was opened. Close it, and open it again`);
}

function refuseUnsupported({ definitions: { kind }, can, isNative }: ClientAdapter, request: RunRequest): void {
  if (request.startAfter !== undefined && !can.startAfter) throw new UserError(`a ${kind} cannot be started later`);
  if (request.note && !can.note) throw new UserError(`the run of a ${kind} has no place for a note`);
  if (request.key !== undefined && !isNative) throw new UserError(`the run of a ${kind} has no place for a key`);
  if (request.key === "" || (request.key?.length ?? 0) > MAX_KEY_LENGTH)
    throw new UserError(`a key has 1 to ${MAX_KEY_LENGTH} characters`);
  if (request.key?.startsWith(SENDER_PREFIX))
    throw new UserError(`keys that begin with ${SENDER_PREFIX} are kept for webhooks`);
  if (request.overrideFreeze && !isNative) throw new UserError(`the run of a ${kind} cannot override a freeze`);
}

/** A new run with the same values, of the definition as it is now. `changes` go over those. */
export async function prepareRerun(cluster: Cluster, earlier: EarlierRun, changes: RunRequest): Promise<PreparedRun> {
  if (changes.redo) throw new UserError("redo goes with resume. Without that, every step runs again");
  const { definition, request } = await repetitionOf(cluster, earlier);
  const parameters = { ...(changes.complete ? {} : request.parameters), ...changes.parameters };
  return prepareRun(cluster, definition, { ...changes, ...request, parameters });
}

/** A new run that carries on from a failed one, with the definition as it is now. */
export async function prepareResume(cluster: Cluster, found: EarlierRun, request: RunRequest): Promise<PreparedRun> {
  if ("archived" in found) throw prunedRefusal(found.archived);
  const { adapter, run } = found;
  if (!adapter.resumerOf)
    throw new UserError(`the run of a ${adapter.definitions.kind} cannot be resumed. Run it again without --failed`);
  const definition = await definitionOf(cluster, found);
  const declared = definition.object ? adapter.describe(definition.object).parameters : [];
  if (
    Object.keys(request.parameters).some(
      (given) => !declared.some(({ name, type }) => name === given && type === "secret"),
    )
  )
    throw new UserError("a run that resumes another has that run's parameters. To change them, leave out --failed");
  const name = adapter.resumerOf(run.object);
  if (name !== undefined) {
    const rival = await getRun(cluster, refTo(adapter, { ...run.object.metadata, name }));
    const isCalledOff =
      rival && !rival.run.state.start && (rival.run.state.finish || rival.run.object.metadata.deletionTimestamp);
    // A request that is repeated with its key finds its own run here.
    const isRepeat = request.key !== undefined && rival?.run.key === request.key;
    if (!isCalledOff && !isRepeat)
      throw new UserError(`run ${name} has already resumed ${run.name}. Resume that one, or start a new run`);
  }
  return prepareRun(cluster, definition, { ...request, earlier: run.object, resume: true });
}

/** False if the run had already finished. */
export async function cancelRun(cluster: Cluster, { adapter, run }: FoundRun): Promise<boolean> {
  if (run.state.finish) return false;
  const { client } = cluster;
  const by = adapter.isNative && (await actorOf(cluster));
  let refusal: unknown;
  for (const write of orRefuse(adapter.cancel(run.object, run, Date.now(), by))) {
    try {
      await perform(client, write);
      return true;
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      refusal ??= error;
    }
  }
  throw refusal;
}

export async function setSuspended(
  { client }: Cluster,
  found: FoundDefinition,
  suspended: boolean,
  until?: Instant,
): Promise<void> {
  const { adapter } = found;
  if (until !== undefined && !adapter.isNative)
    throw new UserError(`a ${adapter.definitions.kind} cannot be suspended until a time`);
  await perform(client, orRefuse(adapter.suspend(readable(found), suspended, until)), { strict: adapter.isNative });
}

/** Gives the object as stored. A deletion gives none, and has no dry run. */
export async function perform(
  client: Client,
  write: Write,
  options: { readonly dryRun?: boolean; readonly strict?: boolean } = {},
): Promise<KubeObject | undefined> {
  if (write.kind === "create") return client.create(write.resource, write.manifest, options);
  if (write.kind === "patch") return client.patch(write.resource, write.at, write.patch, options);
  if (!options.dryRun) await client.delete(write.resource, write.at, write);
  return undefined;
}
