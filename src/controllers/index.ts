/** Which reconcilers see the objects of each resource that a dialect serves. */
import type { Dialect } from "../dialects/contract/dialect.js";
import { jobs, pods, type Resource } from "../kube/objects.js";
import type { ChannelNames } from "../notify/channel-names.js";
import type { OutboxDispatcher } from "../notify/dispatcher.js";
import type { Reconciler } from "./context.js";
import { definitionReconciler } from "./definition/reconcile.js";
import { outboxReconciler } from "./outbox.js";
import { policyReconciler } from "./policy.js";
import { runReconciler } from "./run/reconcile.js";
import { upkeepReconciler } from "./upkeep.js";
import { workloadReconciler } from "./workload-gc.js";

interface Install {
  readonly systemNamespace: string;
  readonly channels: ChannelNames;
  readonly outbox: OutboxDispatcher;
}

/** In order. Of those for one resource, each is given the object as the one before left it. */
export function reconcilersOf(dialect: Dialect, { systemNamespace, channels, outbox }: Install): Reconciler[] {
  const { upkeep = [], definitions, watches, policies } = dialect;
  const own: Reconciler[] = [
    runReconciler(dialect, outbox),
    ...upkeep.map(upkeepReconciler),
    ...(definitions ? [definitionReconciler(definitions, channels)] : []),
  ];
  const workloads: Resource[] = [pods, jobs].filter((kind) => watches.some(({ resource }) => resource === kind));
  return [
    ...own,
    ...[...new Set(own.map(({ resource }) => resource))].map((resource) => outboxReconciler(resource, outbox)),
    ...workloads.map(workloadReconciler),
    ...(policies ? [policyReconciler(policies, systemNamespace)] : []),
  ];
}
