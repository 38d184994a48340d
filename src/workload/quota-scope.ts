import type { PodSpec, ResourceQuotaSpec } from "../kube/objects.js";

/** Whether a ResourceQuota counts this pod. One with a scope that is not judged here is taken not to. */
export function quotaApplies(
  { scopes = [], scopeSelector }: ResourceQuotaSpec,
  pod: PodSpec,
  bestEffort: boolean,
): boolean {
  const terms: NonNullable<NonNullable<ResourceQuotaSpec["scopeSelector"]>["matchExpressions"]> = [
    ...scopes.map((scopeName) => ({ scopeName, operator: "Exists" })),
    ...(scopeSelector?.matchExpressions ?? []),
  ];
  return terms.every(({ scopeName, operator, values = [] }) => {
    switch (scopeName) {
      case "Terminating":
        return pod.activeDeadlineSeconds !== undefined;
      case "NotTerminating":
        return pod.activeDeadlineSeconds === undefined;
      case "BestEffort":
        return bestEffort;
      case "NotBestEffort":
        return !bestEffort;
      case "PriorityClass":
        return selects(operator, values, pod.priorityClassName);
      default:
        return false;
    }
  });
}

function selects(operator: string, values: readonly string[], name = ""): boolean {
  if (operator === "In" || operator === "NotIn") return values.includes(name) === (operator === "In");
  return Boolean(name) === (operator === "Exists");
}
