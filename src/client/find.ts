/** Finds one object by the name that a person gives, with direct reads: no cache, and no right to list, is needed. */

import { ERRAND_LABEL } from "../api/errand/resources.js";
import type { ClientAdapter } from "../dialects/contract/client-adapter.js";
import type { OwnedRun } from "../dialects/contract/definitions.js";
import { hasStatus } from "../kube/errors.js";
import type { Address, KubeObject, Resource } from "../kube/objects.js";
import { labelValue, startsObjectName } from "../model/names.js";
import { closest } from "../model/spelling.js";
import { type Cluster, embedsRuns } from "./cluster.js";
import { NotFound, UserError } from "./errors.js";
import { newestFirst, runIn } from "./runs.js";
import type { Ref } from "./types.js";
import { series } from "./words.js";

/** A `Ref` is one. Without a dialect, the name must be unique among them. */
export type Name = Address & { readonly dialect?: string };

export interface FoundDefinition {
  readonly adapter: ClientAdapter;
  readonly at: Address;
  /** Absent if the user may not read it, who may still be allowed to start it. */
  readonly object?: KubeObject;
  readonly forbidden?: unknown;
}

export interface FoundRun {
  readonly adapter: ClientAdapter;
  readonly run: OwnedRun;
}

export function refTo({ dialect }: ClientAdapter, { namespace, name }: Address): Ref {
  return { dialect: dialect.name, namespace, name };
}

export async function findDefinition(cluster: Cluster, name: Name): Promise<FoundDefinition> {
  const at = addressOf(name);
  const { found, refused } = await askEach(cluster, name, (adapter) => cluster.client.get(adapter.definitions, at));
  const only = theOnly(found, name, (adapter) => adapter.definitions);
  if (only) return { adapter: only.adapter, at, object: only.value };
  // Any other dialect is a guess only for someone who may read none.
  const [first] = refused;
  if (first && first.adapter === adaptersFor(cluster, name)[0])
    return { adapter: first.adapter, at, forbidden: first.error };
  throw await missing(cluster, name, "Errand", (adapter) => adapter.definitions);
}

/** The whole run, with its attempts. */
export async function findRun(cluster: Cluster, name: Name): Promise<FoundRun> {
  const { client } = cluster;
  const at = addressOf(name);
  const { found, refused } = await askEach(cluster, name, async (adapter) => {
    const { resource } = adapter.dialect.runs;
    const objects = embedsRuns(adapter) ? await client.list(resource, at) : [await client.get(resource, at)];
    return objects.map((object) => object && runIn(adapter, object)).find((run) => run?.name === at.name);
  });
  const only = theOnly(found, name, (adapter) => adapter.dialect.runs.resource);
  if (only) return { adapter: only.adapter, run: only.value };
  const [first] = refused;
  if (first && first.adapter === adaptersFor(cluster, name)[0]) throw first.error;
  throw await missing(cluster, name, "run", (adapter) => adapter.dialect.runs.resource);
}

/** The definition whose run of that name is due, if the operator has yet to make it. */
export async function findAwaited(cluster: Cluster, name: Name): Promise<FoundDefinition | undefined> {
  const { namespace } = name;
  const { found } = await askEach(cluster, name, async (adapter) => {
    const objects = adapter.awaitedRun ? await cluster.client.list(adapter.definitions, { namespace }) : [];
    return objects.find((object) => adapter.awaitedRun?.(object) === name.name);
  });
  const [first] = found;
  return first && { adapter: first.adapter, at: { namespace, name: first.value.metadata.name }, object: first.value };
}

/** The runs of a definition that still exist, whole, newest first. */
export async function runsOf(cluster: Cluster, found: FoundDefinition): Promise<FoundRun[]> {
  const { adapter, at } = found;
  const selection = { namespace: at.namespace, labelSelector: await selectorForRunsOf(cluster, found) };
  const runs: OwnedRun[] = [];
  for await (const { items } of cluster.client.pages(adapter.dialect.runs.resource, selection)) {
    runs.push(...items.flatMap((object) => runIn(adapter, object) ?? []).filter((run) => run.definition === at.name));
  }
  return runs.sort(newestFirst).map((run) => ({ adapter, run }));
}

/**
 * Spares reading the runs of all other errands. A run gets its errand's label when the operator adopts it, so there is
 * no selector while any run lacks that.
 */
export async function selectorForRunsOf(
  { client }: Cluster,
  { adapter, at }: FoundDefinition,
): Promise<string | undefined> {
  if (!adapter.isNative) return undefined;
  const unlabelled = { namespace: at.namespace, labelSelector: `!${ERRAND_LABEL}`, metadataOnly: true };
  const isAllLabelled = (await client.list(adapter.dialect.runs.resource, unlabelled)).length === 0;
  return isAllLabelled ? `${ERRAND_LABEL}=${labelValue(at.name)}` : undefined;
}

export function readable({ object, forbidden }: FoundDefinition): KubeObject {
  if (!object) throw forbidden;
  return object;
}

function addressOf({ namespace, name }: Name): Address {
  if (startsObjectName(name)) return { namespace, name };
  throw new UserError(`"${name.slice(0, 300)}" is not a name. Names have lower-case letters, digits, - and .`);
}

function adaptersFor({ adapters }: Cluster, { dialect }: Name): readonly ClientAdapter[] {
  return adapters.filter((adapter) => dialect === undefined || adapter.dialect.name === dialect);
}

interface Answers<T> {
  readonly found: { readonly adapter: ClientAdapter; readonly value: T }[];
  readonly refused: { readonly adapter: ClientAdapter; readonly error: unknown }[];
}

async function askEach<T>(
  cluster: Cluster,
  name: Name,
  ask: (adapter: ClientAdapter) => Promise<T | undefined>,
): Promise<Answers<T>> {
  const answers = await Promise.all(
    adaptersFor(cluster, name).map((adapter) =>
      ask(adapter).then(
        (value): Answers<T> => ({ found: value === undefined ? [] : [{ adapter, value }], refused: [] }),
        (error: unknown): Answers<T> => {
          if (!hasStatus(error, 403, 404)) throw error;
          return { found: [], refused: error.status === 403 ? [{ adapter, error }] : [] };
        },
      ),
    ),
  );
  return { found: answers.flatMap(({ found }) => found), refused: answers.flatMap(({ refused }) => refused) };
}

function theOnly<T extends { adapter: ClientAdapter }>(
  found: T[],
  { name }: Name,
  resourceOf: (adapter: ClientAdapter) => Resource,
): T | undefined {
  if (found.length < 2) return found[0];
  const names = found.map(({ adapter }) => `${resourceOf(adapter).kind.toLowerCase()}/${name}`);
  throw new UserError(`"${name}" names more than one object. Write ${series(names, "or")}`);
}

async function missing(
  cluster: Cluster,
  name: Name,
  noun: string,
  resourceOf: (adapter: ClientAdapter) => Resource,
): Promise<NotFound> {
  const { namespace } = name;
  const list = (adapter: ClientAdapter): Promise<KubeObject[]> =>
    cluster.client.list(resourceOf(adapter), { namespace, metadataOnly: true });
  const { found } = await askEach(cluster, name, list);
  const names = found.flatMap(({ value }) => value.map(({ metadata }) => metadata.name));
  const meant = closest(
    name.name,
    names.filter((other) => other !== name.name),
  );
  const cure = meant
    ? `Did you mean "${meant}"?`
    : `See what there is with "errand list${noun === "run" ? " --runs" : ""} -A"`;
  return new NotFound(`no ${noun} "${name.name}" in namespace "${namespace}". ${cure}`, meant);
}

/** Where a run is stored, or will be. */
export interface RunLocation {
  readonly adapter: ClientAdapter;
  readonly ref: Ref;
  /** The object that holds it. */
  readonly holder: Address;
  /** Of that object, if it exists. */
  readonly uid?: string;
}

export function locationOf({ adapter, run }: FoundRun): RunLocation {
  const { namespace, name, uid } = run.object.metadata;
  return { adapter, ref: refTo(adapter, { namespace, name: run.name }), holder: { namespace, name }, uid };
}

export async function definitionOf(cluster: Cluster, { adapter, run }: FoundRun): Promise<FoundDefinition> {
  if (!run.definition) throw new UserError(`run ${run.name} has no ${adapter.definitions.kind} to be made from again`);
  return findDefinition(cluster, refTo(adapter, { ...run.object.metadata, name: run.definition }));
}
