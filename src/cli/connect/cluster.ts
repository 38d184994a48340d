/** From flags and a name to what they mean in the cluster. */

import { type Cluster, discover } from "../../client/cluster.js";
import { UserError } from "../../client/errors.js";
import type { DefinitionSummary } from "../../client/types.js";
import { View } from "../../client/view.js";
import { parseSelector, selects } from "../../model/selector.js";
import type { LookFlags } from "../program/command.js";
import { say, styled } from "../terminal/print.js";
import { type ClusterFlags, inSession } from "./session.js";

export interface NamespacedCluster extends Cluster {
  readonly namespace: string;
}

export function inCluster<T>(flags: ClusterFlags, work: (cluster: NamespacedCluster) => Promise<T>): Promise<T> {
  return inSession(flags, async ({ client, namespace, signal }) =>
    work({ ...(await discover(client, signal)), namespace }),
  );
}

export async function viewOf(
  cluster: NamespacedCluster,
  { allNamespaces }: Pick<LookFlags, "allNamespaces">,
): Promise<View> {
  const view = await View.open(cluster, allNamespaces ? undefined : cluster.namespace);
  sayForbidden(view);
  return view;
}

export function sayForbidden({ forbidden }: Pick<View, "forbidden">): void {
  if (forbidden.length > 0) say(styled("dim", `Left out, since you may not list them: ${forbidden.join(", ")}`));
}

/** Whether a definition has the labels that `-l` asks for. */
export function selectedBy({
  selector,
}: Pick<LookFlags, "selector">): (item: Pick<DefinitionSummary, "labels"> | undefined) => boolean {
  if (selector === undefined) return () => true;
  const parsed = parseSelector(selector);
  if (!parsed)
    throw new UserError(`-l "${selector}" is no selector. Write it like tier=backup or "team in (a,b),!canary"`);
  return (item) => item !== undefined && selects(parsed, item.labels);
}

export function nothingIn(
  what: string,
  { namespace }: Pick<NamespacedCluster, "namespace">,
  { allNamespaces }: Pick<LookFlags, "allNamespaces">,
): string {
  return allNamespaces ? `No ${what} in any namespace` : `No ${what} in namespace "${namespace}". -A looks in all`;
}
