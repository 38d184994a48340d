/** What a user can do. Each is one write, made with the user's own credentials. */
import { randomBytes } from "node:crypto";
import type { ClientAdapter, StartRequest } from "../dialects/contract/client-adapter.js";
import type { Client } from "../kube/client/client.js";
import { hasStatus, NetworkError } from "../kube/errors.js";
import type { Address, KubeObject } from "../kube/objects.js";
import { isRecord } from "../model/json.js";
import { endedUnstarted } from "../model/run.js";
import type { Write } from "../model/write.js";
import { type Cluster, embedsRuns } from "./cluster.js";
import { NotFound, orRefuse, UserError } from "./errors.js";
import { type FoundDefinition, type FoundRun, findDefinition, findRun, readable, refTo } from "./find.js";
import type { Ref } from "./types.js";
import { series } from "./words.js";

export type Wishes = Pick<StartRequest, "parameters" | "startAfter" | "note" | "earlier" | "resume">;

/** Where a run is stored, or will be. */
export interface RunPlace {
  readonly adapter: ClientAdapter;
  readonly ref: Ref;
  /** The object that holds it. */
  readonly holder: Address;
}

export interface PreparedRun extends RunPlace {
  /** The results that it can give. Absent if its definition may not be read. */
  readonly results?: readonly string[];
  /** Resolves with a warning if the cluster stored less than was asked for. */
  submit(): Promise<string | undefined>;
}

export function placeOf({ adapter, run }: FoundRun): RunPlace {
  const { namespace, name } = run.object.metadata;
  return { adapter, ref: refTo(adapter, { namespace, name: run.name }), holder: { namespace, name } };
}

/** Checks the request and names the run. Nothing is written until `submit`, so a watch can come first. */
export async function prepareRun({ client }: Cluster, found: FoundDefinition, wishes: Wishes): Promise<PreparedRun> {
  const { adapter, at, object } = found;
  const { kind } = adapter.definitions;
  if (wishes.startAfter !== undefined && !adapter.can.startAfter)
    throw new UserError(`a ${kind} cannot be started later`);
  if (wishes.note && !adapter.can.note) throw new UserError(`the run of a ${kind} has no place for a note`);
  const request = { ...wishes, requestedBy: await whoAmI(client), suffix: randomBytes(4).toString("hex") };
  const { write, run } = orRefuse(adapter.start(at, object, request));
  const address = { namespace: at.namespace, name: run };
  const submit = async (): Promise<string | undefined> => {
    // If an older CRD dropped `resume`, the run would do all its work again.
    const stored = await perform(client, write, { strict: wishes.resume }).catch((error: unknown) => {
      if (!(error instanceof NetworkError)) throw error;
      const look = `errand get ${run} -n ${at.namespace}`;
      throw new Error(`${error.message}. The run may exist all the same: look with "${look}" before you ask again`);
    });
    // Another operator's webhook may rewrite its own kinds.
    return write.kind === "create" && !adapter.dialect.predecessor ? prunedFrom(write.manifest, stored) : undefined;
  };
  const results = object && (adapter.describe(object).results ?? []);
  return { adapter, ref: refTo(adapter, address), holder: embedsRuns(adapter) ? at : address, results, submit };
}

/** The API server silently drops the fields that an older CRD lacks. */
function prunedFrom(sent: unknown, stored: unknown): string | undefined {
  const fieldsOf = (object: unknown): string[] =>
    Object.entries(isRecord(object) && isRecord(object.spec) ? object.spec : {}).flatMap(([field, value]) =>
      value === undefined ? [] : `spec.${field}`,
    );
  const kept = fieldsOf(stored);
  const lost = fieldsOf(sent).filter((field) => !kept.includes(field));
  if (lost.length === 0) return undefined;
  return `The run goes ahead without ${series(lost, "and")}, which the cluster's CRD does not have. Upgrade the CRDs`;
}

/** A new run with the same parameters, of the definition as it is now. `changes` go over those. */
export async function prepareRerun(cluster: Cluster, found: FoundRun, changes: Wishes): Promise<PreparedRun> {
  const earlier = found.run.object;
  const parameters = { ...found.adapter.parametersOf(earlier), ...changes.parameters };
  return prepareRun(cluster, await definitionOf(cluster, found), { ...changes, parameters, earlier });
}

/** A new run that carries on from a failed one, with the definition as it is now. */
export async function prepareResume(cluster: Cluster, found: FoundRun, wishes: Wishes): Promise<PreparedRun> {
  const { adapter, run } = found;
  if (!adapter.resumerOf)
    throw new UserError(`the run of a ${adapter.definitions.kind} cannot be resumed. Run it again without --failed`);
  if (Object.keys(wishes.parameters).length > 0)
    throw new UserError("a run that resumes another has that run's parameters. To change them, leave out --failed");
  const name = adapter.resumerOf(run.object);
  if (name !== undefined) {
    const rival = await findRun(cluster, refTo(adapter, { ...run.object.metadata, name })).catch((error: unknown) =>
      error instanceof NotFound ? undefined : Promise.reject(error),
    );
    if (!rival || !endedUnstarted(rival.run))
      throw new UserError(`run ${name} has already resumed ${run.name}. Resume that one, or start a new run`);
  }
  return prepareRun(cluster, await definitionOf(cluster, found), { ...wishes, earlier: run.object, resume: true });
}

export async function definitionOf(cluster: Cluster, { adapter, run }: FoundRun): Promise<FoundDefinition> {
  if (!run.definition) throw new UserError(`run ${run.name} has no ${adapter.definitions.kind} to be made from again`);
  return findDefinition(cluster, refTo(adapter, { ...run.object.metadata, name: run.definition }));
}

/** False if the run had already finished. */
export async function cancelRun({ client }: Cluster, { adapter, run }: FoundRun): Promise<boolean> {
  if (run.state.finish) return false;
  let refusal: unknown;
  for (const write of orRefuse(adapter.cancel(run.object, run, Date.now()))) {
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

export async function setSuspended({ client }: Cluster, found: FoundDefinition, suspended: boolean): Promise<void> {
  await perform(client, orRefuse(found.adapter.suspend(readable(found), suspended)));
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

export async function whoAmI(client: Client): Promise<string | undefined> {
  try {
    const review = await client.request<{ status?: { userInfo?: { username?: string } } }>({
      method: "POST",
      path: "/apis/authentication.k8s.io/v1/selfsubjectreviews",
      body: { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" },
    });
    return review.status?.userInfo?.username;
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}
