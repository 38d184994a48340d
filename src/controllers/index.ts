/** Which reconcilers see the objects of each resource that a dialect serves. */
import type { Dialect } from "../dialects/contract/dialect.js";
import type { PolicyDialect } from "../dialects/contract/policies.js";
import { jobs, pods, type Resource } from "../kube/objects.js";
import type { Reconciler } from "./context.js";
import { reconcileDefinition, restoreDefinition } from "./definition/reconcile.js";
import { tendOutbox } from "./outbox.js";
import { reconcilePolicy } from "./policy.js";
import { reconcileRun, restoreRun } from "./run/reconcile.js";
import { keepUp } from "./upkeep.js";
import { releaseOrphan } from "./workload-gc.js";

/** In order. Of those for one resource, each is given the object as the one before left it. */
export function reconcilersOf({ runs, upkeep = [], definitions, watches, policies }: Dialect): Reconciler[] {
  const own: Reconciler[] = [
    { resource: runs.resource, restore: restoreRun, reconcile: reconcileRun },
    ...upkeep.map(
      (each): Reconciler => ({
        resource: each.resource,
        reconcile: (context, object) => keepUp(context, each, object),
      }),
    ),
  ];
  if (definitions) {
    own.push({
      resource: definitions.resource,
      restore: (context, object, cluster) => restoreDefinition(context, definitions, object, cluster),
      reconcile: (context, object) => reconcileDefinition(context, definitions, object),
    });
  }
  const workloads: Resource[] = [pods, jobs].filter((kind) => watches.some(({ resource }) => resource === kind));
  return [
    ...own,
    ...[...new Set(own.map(({ resource }) => resource))].map(outboxReconciler),
    ...workloads.map(workloadGc),
    ...(policies ? [policyReconciler(policies)] : []),
  ];
}

function outboxReconciler(resource: Resource): Reconciler {
  return {
    resource,
    restore: (context, object) => context.outbox.send(context, object),
    reconcile: (context, object) => tendOutbox(context, resource, object),
  };
}

function policyReconciler(policies: PolicyDialect): Reconciler {
  return { resource: policies.resource, reconcile: (context, object) => reconcilePolicy(context, policies, object) };
}

function workloadGc(resource: Resource): Reconciler {
  return { resource, reconcile: (context, object) => releaseOrphan(context, resource, object) };
}
