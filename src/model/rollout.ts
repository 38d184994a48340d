/** The workloads that Errand restarts, waits for and holds the pods of. */
export const ROLLOUT_KINDS = ["Deployment", "StatefulSet", "DaemonSet"] as const;

export interface WorkloadRef {
  readonly kind: (typeof ROLLOUT_KINDS)[number];
  readonly name: string;
}

/** On a pod template. Its value is the name of the attempt that restarted the workload. */
export const RESTARTED_BY_ANNOTATION = "errand.dev/restarted-by";

export function workloadLabel({ kind, name }: WorkloadRef): string {
  return `${kind} ${name}`;
}
