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

/** `isRun` is set if a kind was given. */
export type TypedName = Name & { readonly isRun?: boolean };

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

/** Reads `NAME` or `KIND/NAME`. */
export function nameIn(
  { adapters, namespace }: { readonly adapters: readonly ClientAdapter[]; readonly namespace: string },
  text: string,
): TypedName {
  const split = text.indexOf("/");
  if (split < 0) return { namespace, name: text };
  // kubectl's `-o name` prints the group too.
  const kind = text.slice(0, split).toLowerCase().replace(/\..*/s, "");
  const is = (resource: Resource): boolean => [resource.kind.toLowerCase(), resource.plural].includes(kind);
  const adapter = adapters.find(({ definitions, dialect }) => is(definitions) || is(dialect.runs.resource));
  if (adapter)
    return { namespace, name: text.slice(split + 1), dialect: adapter.dialect.name, isRun: !is(adapter.definitions) };
  const resources = adapters.flatMap(({ definitions, dialect }) => [definitions, dialect.runs.resource]);
  const kinds = new Set(resources.map(({ kind }) => kind.toLowerCase()));
  throw new UserError(`"${text}" is not an Errand's name. Before a / can only come ${series([...kinds], "or")}`);
}

export function refTo({ dialect }: ClientAdapter, { namespace, name }: Address): Ref {
  return { dialect: dialect.name, namespace, name };
}

export async function findDefinition(cluster: Cluster, name: Name): Promise<FoundDefinition> {
  return (await getDefinition(cluster, name)) ?? Promise.reject(await notFound(cluster, name, "Errand"));
}

/** The whole run, with its attempts. */
export async function findRun(cluster: Cluster, name: Name): Promise<FoundRun> {
  return (await getRun(cluster, name)) ?? Promise.reject(await notFound(cluster, name, "run"));
}

/** A definition of that name, or else a run. */
export async function findEither(cluster: Cluster, name: TypedName): Promise<FoundDefinition | FoundRun> {
  if (name.isRun) return findRun(cluster, name);
  const definition = await getDefinition(cluster, name);
  const found = definition?.object ? definition : await getRun(cluster, name);
  if (found) return found;
  if (definition) throw definition.forbidden;
  const [noErrand, noRun] = await Promise.all([notFound(cluster, name, "Errand"), notFound(cluster, name, "run")]);
  throw noRun.meant && !noErrand.meant ? noRun : noErrand;
}

export async function getDefinition(cluster: Cluster, name: Name): Promise<FoundDefinition | undefined> {
  const at = addressOf(name);
  const { found, refusal } = await askEach(cluster, name, (adapter) => cluster.client.get(adapter.definitions, at));
  const only = theOnly(found, name, "Errand");
  if (only) return { adapter: only.adapter, at, object: only.value };
  return refusal && { adapter: refusal.adapter, at, forbidden: refusal.error };
}

export async function getRun(cluster: Cluster, name: Name): Promise<FoundRun | undefined> {
  const { client } = cluster;
  const at = addressOf(name);
  const { found, refusal } = await askEach(cluster, name, async (adapter) => {
    const { resource } = adapter.dialect.runs;
    const objects = embedsRuns(adapter) ? await client.list(resource, at) : [await client.get(resource, at)];
    return objects.map((object) => object && runIn(adapter, object)).find((run) => run?.name === at.name);
  });
  const only = theOnly(found, name, "run");
  if (!only && refusal) throw refusal.error;
  return only && { adapter: only.adapter, run: only.value };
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
  const labelSelector = await selectorForRunsOf(cluster, found);
  // Without a selector, the runs may be too many for one page.
  const fromWatchCache = cluster.fromWatchCache && labelSelector !== undefined;
  const selection = { namespace: at.namespace, labelSelector, fromWatchCache };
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
  { client, fromWatchCache }: Cluster,
  { adapter, at }: FoundDefinition,
): Promise<string | undefined> {
  if (!adapter.isNative) return undefined;
  const unlabelled = { namespace: at.namespace, labelSelector: `!${ERRAND_LABEL}`, metadataOnly: true, fromWatchCache };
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

type Noun = "Errand" | "run";

function resourceOf({ definitions, dialect }: ClientAdapter, noun: Noun): Resource {
  return noun === "run" ? dialect.runs.resource : definitions;
}

interface DialectAnswers<T> {
  readonly found: { readonly adapter: ClientAdapter; readonly value: T }[];
  /** Only the first dialect's 403 counts: someone who may read that one has most likely made a typo. */
  readonly refusal?: { readonly adapter: ClientAdapter; readonly error: unknown };
}

async function askEach<T>(
  { adapters }: Cluster,
  { dialect }: Name,
  ask: (adapter: ClientAdapter) => Promise<T | undefined>,
): Promise<DialectAnswers<T>> {
  let refusal: DialectAnswers<T>["refusal"];
  const asked = adapters.filter((adapter) => dialect === undefined || adapter.dialect.name === dialect);
  const answers = asked.map(async (adapter) => {
    const value = await ask(adapter).catch((error: unknown) => {
      if (!hasStatus(error, 403, 404)) throw error;
      if (error.status === 403 && adapter === asked[0]) refusal = { adapter, error };
      return undefined;
    });
    return value === undefined ? [] : [{ adapter, value }];
  });
  const found = (await Promise.all(answers)).flat();
  return { found, refusal };
}

function theOnly<T extends { adapter: ClientAdapter }>(found: T[], { name }: Name, noun: Noun): T | undefined {
  if (found.length < 2) return found[0];
  const names = found.map(({ adapter }) => `${resourceOf(adapter, noun).kind.toLowerCase()}/${name}`);
  throw new UserError(`"${name}" names more than one object. Write ${series(names, "or")}`);
}

/** It lists every name to suggest one, so call it only for an error that will be shown. */
async function notFound(cluster: Cluster, name: Name, noun: Noun): Promise<NotFound> {
  const { namespace } = name;
  const { found } = await askEach(cluster, name, (adapter) =>
    cluster.client.list(resourceOf(adapter, noun), { namespace, metadataOnly: true }),
  );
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
