/** A container's restart rules, which are newer than the Kubernetes that `kubernetes-types` describes. */
import type { Container } from "../kube/objects.js";

/** Since 1.34. The first rule that matches an exit code decides. */
export interface RestartRule {
  /** `Restart` or, since 1.35, `RestartAllContainers`. */
  readonly action: string;
  readonly exitCodes?: { readonly operator: "In" | "NotIn"; readonly values?: readonly number[] };
}

export interface ContainerWithRules extends Container {
  restartPolicyRules?: readonly RestartRule[];
}
