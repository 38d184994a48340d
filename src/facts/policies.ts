/** Finds the policies that apply to a run, of whatever dialect. */

import type { Dialect, PolicyDialect } from "../dialects/contract/dialect.js";
import { appliesTo } from "../engine/admission/policies.js";
import { type KubeObject, type Namespace, namespaces, type Resource } from "../kube/objects.js";
import type { ClusterReader, Watch } from "../model/cluster-reader.js";
import type { Policy } from "../model/policy.js";
import type { Reason } from "../model/result.js";
import type { Run } from "../model/run.js";

const ALL = "all";
const BY_NAME = "name";
const namespaceLabels: Resource<Namespace> = { ...namespaces, alias: "namespacelabels" };

/** All dialects share them. */
export function watchesForPolicies({ resource }: PolicyDialect): Watch[] {
  const trim = ({ apiVersion, kind, metadata }: KubeObject): KubeObject => ({
    apiVersion,
    kind,
    metadata: { ...metadata, annotations: undefined },
  });
  return [
    { resource, optional: true, indexes: { [ALL]: { keysOf: () => [ALL] } } },
    { resource: namespaceLabels, optional: true, trim, indexes: { [BY_NAME]: { keysOf: (it) => [it.metadata.name] } } },
  ];
}

/** Why no run may start: any freeze or limit could be in force. Once they have been read, the last that were read hold. */
export function whyPoliciesUnknown(policies: PolicyDialect | undefined, cluster: ClusterReader): Reason | undefined {
  if (!policies || cluster.listingOf(policies.resource)) return undefined;
  return {
    reason: "PoliciesUnreadable",
    message: `The operator may not list ${policies.resource.plural}, so it cannot tell whether a freeze or a limit applies. Set policies.enabled in the chart to true, which grants that right, or to false`,
  };
}

/** By name. Undefined while the run's namespace is too new for the cache. */
export function policiesFor(
  policies: PolicyDialect | undefined,
  { definitions, runs }: Dialect,
  object: KubeObject,
  run: Run,
  { specs }: ClusterReader,
): Policy[] | undefined {
  const objects = policies && !run.state.finish ? specs.list(policies.resource, ALL, ALL) : [];
  if (!policies || objects.length === 0 || specs.listingOf(policies.resource) === "absent") return [];
  const { namespace } = object.metadata;
  const [home] = specs.list(namespaceLabels, BY_NAME, namespace);
  if (!home && specs.sees(namespaceLabels, namespace)) return undefined;
  const at = run.definition === undefined ? undefined : { namespace, name: run.definition };
  const definition = definitions && at && specs.get(definitions.resource, at);
  const labels = definition ? definition.metadata.labels : (runs.labelsOf?.(object, specs) ?? object.metadata.labels);
  return (
    objects
      .map((each) => policies.read(each))
      // Where namespaces cannot be read, a policy applies in all of them rather than in none.
      .filter((policy) =>
        appliesTo(home ? policy : { ...policy, namespaceSelector: {} }, home?.metadata.labels, labels),
      )
      .sort((a, b) => (a.name < b.name ? -1 : 1))
  );
}
