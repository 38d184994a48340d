/** From flags and a name to what they mean in the cluster. */

import { type Cluster, discover } from "../client/cluster.js";
import { NotFound, UserError } from "../client/errors.js";
import {
  type FoundDefinition,
  type FoundRun,
  findDefinition,
  findRun,
  type Name,
  readable,
  refTo,
  runsOf,
} from "../client/find.js";
import type { DefinitionSummary, Ref } from "../client/types.js";
import { View } from "../client/view.js";
import { series } from "../client/words.js";
import type { Resource } from "../kube/objects.js";
import { parseSelector, selects } from "../model/selector.js";
import type { LookFlags } from "./commands/flags.js";
import { type ClusterFlags, inSession } from "./session.js";
import { say, styled } from "./terminal.js";

export interface Place extends Cluster {
  readonly namespace: string;
}

export function inCluster<T>(flags: ClusterFlags, work: (place: Place) => Promise<T>): Promise<T> {
  return inSession(flags, async ({ client, namespace, signal }) =>
    work({ ...(await discover(client, signal)), namespace }),
  );
}

/** Reads `NAME` or `KIND/NAME`. `isRun` is set if the kind leaves no doubt. */
export function nameIn({ adapters, namespace }: Place, text: string): Name & { readonly isRun?: boolean } {
  const split = text.indexOf("/");
  if (split < 0) return { namespace, name: text };
  // kubectl's `-o name` prints the group too.
  const kind = text.slice(0, split).toLowerCase().replace(/\..*/s, "");
  const is = (resource: Resource): boolean => [resource.kind.toLowerCase(), resource.plural].includes(kind);
  const adapter = adapters.find(({ definitions, dialect }) => is(definitions) || is(dialect.runs.resource));
  if (adapter)
    return { namespace, name: text.slice(split + 1), dialect: adapter.dialect.name, isRun: !is(adapter.definitions) };
  const kinds = adapters.flatMap(({ definitions, dialect }) => [definitions.kind, dialect.runs.resource.kind]);
  const known = series(
    [...new Set(kinds)].map((it) => it.toLowerCase()),
    "or",
  );
  throw new UserError(`"${text}" is not an Errand's name. Before a / can only come ${known}`);
}

/** A definition of that name, or else a run. */
export async function findEither(place: Place, text: string): Promise<FoundDefinition | FoundRun> {
  const name = nameIn(place, text);
  if (name.isRun) return findRun(place, name);
  const unless = (error: unknown): NotFound => {
    if (error instanceof NotFound) return error;
    throw error;
  };
  const definition = await findDefinition(place, name).catch(unless);
  if (!(definition instanceof NotFound) && definition.object) return definition;
  const run = await findRun(place, name).catch(unless);
  if (!(run instanceof NotFound)) return run;
  if (!(definition instanceof NotFound)) throw definition.forbidden;
  throw run.meant && !definition.meant ? run : definition;
}

/** The run of that name, or the one of that definition that started last. */
export async function findLatestRun(place: Place, text: string): Promise<FoundRun> {
  const found = await findEither(place, text);
  if ("run" in found) return found;
  const runs = await runsOf(place, found);
  const started = ({ run }: FoundRun): number => run.state.start?.at ?? 0;
  const [latest] = runs.sort((a, b) => started(b) - started(a));
  if (latest) return latest;
  throw new UserError(`${found.at.name} has no runs: it never ran, or they were deleted. See "errand why ${text}"`);
}

export async function viewOf(place: Place, { allNamespaces }: Pick<LookFlags, "allNamespaces">): Promise<View> {
  const view = await View.open(place, allNamespaces ? undefined : place.namespace);
  if (view.forbidden.length > 0)
    say(styled("dim", `Left out, since you may not list them: ${view.forbidden.join(", ")}`));
  return view;
}

/** Whether a definition has the labels that `-l` asks for. */
export function selectedBy({
  selector,
}: Pick<LookFlags, "selector">): (item: DefinitionSummary | undefined) => boolean {
  if (selector === undefined) return () => true;
  const parsed = parseSelector(selector);
  if (!parsed)
    throw new UserError(`-l "${selector}" is no selector. Write it like tier=backup or "team in (a,b),!canary"`);
  return (item) => item !== undefined && selects(parsed, item.labels);
}

/** A view of just the definition's dialect and namespace. */
export async function viewAround(place: Place, found: FoundDefinition): Promise<{ view: View; ref: Ref }> {
  readable(found);
  const view = await View.around({ ...place, adapters: [found.adapter] }, found.at);
  return { view, ref: refTo(found.adapter, found.at) };
}

export function present<T>(value: T | undefined, { name }: Ref): T {
  if (value === undefined) throw new NotFound(`${name} has just been deleted`);
  return value;
}

export function nothingIn(
  what: string,
  { namespace }: Place,
  { allNamespaces }: Pick<LookFlags, "allNamespaces">,
): string {
  return allNamespaces ? `No ${what} in any namespace` : `No ${what} in namespace "${namespace}". -A looks in all`;
}
