import type { PodSpec, SecurityContext } from "../kube/objects.js";
import type { NamespacePolicy } from "./namespace-policy.js";

const USUAL_USER = 1000;

/**
 * Lets a script's container pass the `restricted` Pod Security level, whatever user its image has. A container's
 * fields win over its pod's, so those that the author set for the pod are left out.
 */
export function scriptSecurityContext(
  { assigned }: NamespacePolicy,
  pod: PodSpec["securityContext"] = {},
  own: SecurityContext = {},
): SecurityContext {
  const chosen = { ...pod, ...own };
  // Stock images run as root, which the kubelet refuses under runAsNonRoot unless a user is named.
  const user = assigned ? assigned.user : USUAL_USER;
  return {
    ...(chosen.runAsNonRoot === undefined && chosen.runAsUser !== 0 && { runAsNonRoot: true }),
    ...(chosen.runAsUser === undefined && user !== undefined && { runAsUser: user }),
    ...(chosen.runAsGroup === undefined && !assigned && { runAsGroup: USUAL_USER }),
    allowPrivilegeEscalation: own.privileged === true,
    capabilities: { drop: ["ALL"] },
    ...(!chosen.seccompProfile && { seccompProfile: { type: "RuntimeDefault" } }),
    ...own,
  };
}

/** Lets a script write to a new volume, which belongs to root. Where admission assigns users, it assigns this too. */
export function withVolumeGroup(spec: PodSpec, { assigned }: NamespacePolicy): PodSpec {
  if (assigned) return spec;
  const usual = { fsGroup: USUAL_USER, fsGroupChangePolicy: "OnRootMismatch" };
  return { ...spec, securityContext: { ...usual, ...spec.securityContext } };
}
