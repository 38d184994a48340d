import { hasFinalPhase, type Pod } from "../../kube/objects.js";
import { formatSeconds } from "../../model/time.js";
import type { NodeApi } from "./api.js";
import type { Node } from "./registration.js";

export type SchedulingDecision = { kind: "leave" } | { kind: "bind" } | { kind: "unschedulable"; message: string };

export function place(pod: Pod, node: Node): SchedulingDecision {
  const { nodeName, schedulingGates, schedulerName, nodeSelector = {} } = pod.spec;
  if (nodeName || schedulingGates?.length || schedulerName !== "default-scheduler") return { kind: "leave" };
  if (pod.metadata.deletionTimestamp || hasFinalPhase(pod)) return { kind: "leave" };
  if (node.spec?.unschedulable) return refusal(pod, "were unschedulable");
  const matches = Object.entries(nodeSelector).every(([key, value]) => node.metadata.labels?.[key] === value);
  return matches ? { kind: "bind" } : refusal(pod, "didn't match Pod's node affinity/selector");
}

function refusal(pod: Pod, why: string): SchedulingDecision {
  const message = `0/1 nodes are available: 1 node(s) ${why}.`;
  const told = pod.status?.conditions?.some((condition) => condition.message === message);
  return told ? { kind: "leave" } : { kind: "unschedulable", message };
}

export function schedule(api: NodeApi, pod: Pod, node: Node): void {
  const placement = place(pod, node);
  if (placement.kind === "bind") void api.persist(() => api.bind(pod, node.metadata.name));
  if (placement.kind !== "unschedulable") return;
  const { message } = placement;
  const lastTransitionTime = formatSeconds(Date.now());
  const conditions = [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message, lastTransitionTime }];
  // The version guard keeps this from landing after a binding. A pod that has changed is placed again anyway.
  void api.persist(() => api.patchStatus(pod, { conditions }, pod.metadata.resourceVersion));
}
