/** What the operator makes of a queued run's request: the values that it will get, and who is behind it. */

import { type Errand, type ErrandRun, errandRuns } from "../../api/errand/resources.js";
import { upstreamRequestersOf } from "../../facts/definition-facts.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { type ResolvedRequest, type Results, type Run, UNNAMED } from "../../model/run.js";
import { belongsTo, errandDefinitions } from "../definition/adapter.js";
import { parentOf } from "./children/parents.js";
import { errandNamedBy } from "./freeze.js";
import { valuesOf } from "./parameters/resolve.js";
import { isSecret } from "./parameters/secret.js";
import { parametersOf } from "./plan.js";
import { readRun } from "./status.js";

export function resolveRequest(object: ErrandRun, run: Run, cluster: ClusterReader): ResolvedRequest {
  const errand = errandNamedBy(object, cluster);
  if (!errand || !belongsTo(errand, object)) return {};
  const earlier = resumedBy(object, cluster);
  const parent = parentOf(object, cluster.specs);
  const requesters = new Set([
    ...(parent?.status?.requesters ?? []),
    ...requestersOf(run),
    ...(earlier ? requestersOf(readRun(earlier)) : []),
    ...upstreamRequestersOf(errandDefinitions, errand, cluster),
  ]);
  return {
    parameters: plainParametersOf(object, errand, cluster),
    requesters: requesters.size > 0 ? [...requesters] : undefined,
  };
}

/** The values that a queued run would get, unchecked. Undefined if it has none, or resumes a run that is gone. */
export function plainParametersOf(object: ErrandRun, errand: Errand, cluster: ClusterReader): Results | undefined {
  const declared = errand.spec.parameters?.filter((each) => !isSecret(each)) ?? [];
  if (declared.length === 0) return undefined;
  if (object.spec.resume === undefined) return valuesOf(declared, object.spec.parameters ?? {});
  const earlier = resumedBy(object, cluster);
  return earlier?.status?.work && valuesOf(declared, parametersOf(earlier, earlier.status.work));
}

function resumedBy({ metadata: { namespace }, spec }: ErrandRun, cluster: ClusterReader): ErrandRun | undefined {
  return spec.resume === undefined ? undefined : cluster.get(errandRuns, { namespace, name: spec.resume });
}

/** Nobody is ever taken off the list, though another run may serve the upstream's success meanwhile. */
function requestersOf({ trigger, requestedBy, state }: Run): readonly string[] {
  return state.requesters ?? (trigger.cause.type === "Manual" ? [requestedBy ?? UNNAMED] : []);
}
