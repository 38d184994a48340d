/** Keeps a run from starting while the install lacks something that its definition needs. */

import type { Requirements } from "../../dialects/contract/requirements.js";
import type { RunFacts } from "../../engine/run/decision.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Freeze } from "../../model/freeze.js";
import type { Reason } from "../../model/result.js";
import type { ReconcileContext } from "../context.js";
import { RIGHTS_RECHECK_MS } from "../operator-rights.js";

export function requirementsOf(
  { dialect: { definitions } }: ReconcileContext,
  { object, run }: RunFacts,
  cluster: ClusterReader,
): Requirements | undefined {
  if (!definitions?.requirements || run.definition === undefined) return undefined;
  const owner = cluster.specs.get(definitions.resource, { namespace: object.metadata.namespace, name: run.definition });
  return owner && definitions.requirements(owner, cluster);
}

/** A request or a slot fails, so that someone hears. A run made for a change waits, or it would use the change up. */
export function unmetReading({ run, now }: RunFacts, why: Reason): Freeze<never> {
  if (run.trigger.sequence === undefined) return { kind: "invalid", why };
  return { kind: "wait", why, until: now + RIGHTS_RECHECK_MS };
}
