/** What the operator makes of a queued run's request: the values that it will get, and who is behind it. */

import { type ErrandRun, errandRuns } from "../../api/errand/resources.js";
import { upstreamRequestersOf } from "../../dialects/shared/definition-facts.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { type ResolvedRequest, type Run, UNNAMED } from "../../model/run.js";
import { belongsTo, errandDefinitions } from "../definition/adapter.js";
import { errandNamedBy } from "./freeze.js";
import { valuesOf } from "./parameters.js";
import { parametersOf } from "./plan.js";
import { isSecret } from "./secret-parameters.js";
import { readRun } from "./status.js";

export function resolveRequest(object: ErrandRun, run: Run, cluster: ClusterReader): ResolvedRequest {
  const { metadata, spec } = object;
  const errand = errandNamedBy(object, cluster);
  if (!errand || !belongsTo(errand, object)) return {};
  const earlier =
    spec.resume === undefined
      ? undefined
      : cluster.get(errandRuns, { namespace: metadata.namespace, name: spec.resume });
  const work = earlier?.status?.work;
  const given = spec.resume === undefined ? (spec.parameters ?? {}) : earlier && work && parametersOf(earlier, work);
  const declared = errand.spec.parameters?.filter((each) => !isSecret(each)) ?? [];
  const requesters = new Set([
    ...requestersOf(run),
    ...(earlier ? requestersOf(readRun(earlier)) : []),
    ...upstreamRequestersOf(errandDefinitions, errand, cluster),
  ]);
  return {
    parameters: given && declared.length > 0 ? valuesOf(declared, given) : undefined,
    requesters: requesters.size > 0 ? [...requesters] : undefined,
  };
}

/** Nobody is ever taken off the list, though another run may serve the upstream's success meanwhile. */
function requestersOf({ trigger, requestedBy, state }: Run): readonly string[] {
  return state.requesters ?? (trigger.cause.type === "Manual" ? [requestedBy ?? UNNAMED] : []);
}
