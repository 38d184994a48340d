/** Releases the pods that wait at a scheduling gate for a `once` key. */

import { type Errand, errands } from "../../api/errand/resources.js";
import type { Upkeep } from "../../dialects/contract/dialect.js";
import { absorb } from "../../engine/triggers/absorb.js";
import {
  KEY_UNKNOWN,
  malformedGate,
  type OnceKeys,
  onceKeysOf,
  WAITING_FOR_KEY,
  whyGated,
} from "../../engine/triggers/scheduling-gates.js";
import { identityOf, type Pod, pods, type Resource } from "../../kube/objects.js";
import { derivation, type Watch } from "../../model/cluster-reader.js";
import type { Definition } from "../../model/definition.js";
import { normal, warning } from "../../model/event.js";
import { relayed } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import { isOurGate, type OnceGate, parseGate } from "../../model/scheduling-gate.js";
import { patch, type Write } from "../../model/write.js";
import { conditionIn } from "../conditions.js";
import { errandDefinitions } from "../definition/adapter.js";

const gatedPods: Resource<Pod> = { ...pods, alias: "gatedpods" };

/** A gated pod has no node, so it needs no label to be found. */
export const UNSCHEDULED = "spec.nodeName=";

export const gatedPodWatch: Watch<Pod> = {
  resource: gatedPods,
  fieldSelector: UNSCHEDULED,
  trim(pod) {
    const { schedulingGates } = pod.spec;
    if (pod.metadata.deletionTimestamp || !schedulingGates?.some(isOurGate)) return undefined;
    return { ...identityOf(pod), spec: { containers: [], schedulingGates } };
  },
};

const ONCE_KEYS = derivation("once keys", (at, cluster): OnceKeys | undefined => {
  const errand = cluster.get(errands, at);
  const definition = errand && errandDefinitions.read(errand, cluster);
  if (!errand || !definition) return undefined;
  const runs = errandDefinitions.runs(errand, cluster);
  const memory = absorb(errandDefinitions.memory(errand, cluster), runs, definition, cluster.now);
  return onceKeysOf({ definition: withStoredProblem(errand, definition), memory, runs });
});

/** Some problems are in no spec, such as a right that the operator lacks. Only the status has those. */
export function withStoredProblem(errand: Errand, definition: Definition): Definition {
  const { observedGeneration, memory } = errand.status ?? {};
  const isCurrent = observedGeneration === errand.metadata.generation && memory?.readinessAbout === "problem";
  const stalled = isCurrent ? conditionIn(errand, "Stalled") : undefined;
  const stored = stalled && { reason: relayed(stalled.reason), message: stalled.message };
  return { ...definition, problem: definition.problem ?? stored };
}

export interface GateReview {
  /** Why each of our gates stays that does. */
  readonly holds: readonly Reason[];
  /** Removes the others. */
  readonly release?: Write;
}

export function reviewGates(pod: Pod, whyNot: (gate: OnceGate) => Reason | undefined, force = false): GateReview {
  const gates = pod.spec.schedulingGates ?? [];
  const holds: Reason[] = [];
  const kept = gates.filter(({ name }) => {
    if (!isOurGate({ name })) return true;
    if (force) return false;
    const gate = parseGate(name);
    const why = gate ? whyNot(gate) : malformedGate(name);
    if (why) holds.push(why);
    return why !== undefined;
  });
  const spec = { schedulingGates: kept.length > 0 ? kept : null };
  return { holds, release: kept.length < gates.length ? patch(gatedPods, pod, { spec }) : undefined };
}

export const gatedPodUpkeep: Upkeep<Pod> = {
  resource: gatedPods,
  review(pod, cluster) {
    const { namespace } = pod.metadata;
    const { holds, release } = reviewGates(pod, (gate) =>
      whyGated(gate, cluster.derive(ONCE_KEYS, { namespace, name: gate.errand })),
    );
    const why = holds.find(({ reason }) => reason !== WAITING_FOR_KEY) ?? holds[0];
    const pointer = why?.reason === KEY_UNKNOWN ? `. See errand why pod/${pod.metadata.name}` : "";
    const notice = why && (why.reason === WAITING_FOR_KEY ? normal : warning)(why.reason, why.message + pointer);
    return { writes: release ? [release] : [], notice };
  },
  refused: (_pod, message) => [warning("ReleaseRefused", `Cannot remove the scheduling gate: ${message}`)],
};
