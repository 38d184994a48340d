/** The claim that a run's pods share. */

import type { ErrandWork } from "../../../api/errand/frozen-work.js";
import { ERRAND_LABEL, type ErrandRun, WORKSPACE_LABEL } from "../../../api/errand/resources.js";
import type { WorkspaceSpec } from "../../../api/errand/spec.js";
import { controlledBy, type PodTemplateSpec, persistentVolumeClaims } from "../../../kube/objects.js";
import { childName, labelValue, shortHash } from "../../../model/names.js";
import type { Workspace } from "../../../model/plan.js";
import { attemptsOf, type Run } from "../../../model/run.js";
import { create, type Write } from "../../../model/write.js";
import { withMount } from "../../../workload/container.js";

export const WORKSPACE_MOUNT = {
  name: "errand-workspace",
  mountPath: "/errand/workspace",
  variable: "ERRAND_WORKSPACE",
};

export function claimName({ metadata }: ErrandRun, { resumed }: Pick<ErrandWork, "resumed">): string {
  return resumed?.claim ?? childName(metadata.name, shortHash(metadata.uid, 4));
}

/** Its claim, unless that begins with the run's whole name and so leads to the run by itself. */
export function claimsToIndex(object: ErrandRun): string[] {
  const { metadata, status } = object;
  const { resumed } = status?.work ?? {};
  const isNamedAfterRun = !resumed?.claim && childName(metadata.name, "0000") === `${metadata.name}-0000`;
  return isNamedAfterRun ? [] : [`${metadata.namespace}/${claimName(object, { resumed })}`];
}

/** Whether the run is known to have a claim. */
export function hasClaim({ state }: Run<ErrandWork>): boolean {
  const isCall = (step?: string): unknown => state.work?.steps?.some(({ name, errand }) => name === step && errand);
  return state.work?.workspace !== undefined && attemptsOf(state).some(({ uid, step }) => uid && !isCall(step));
}

/**
 * Gives the run its claim, before its first pod only. A claim that has been deleted is never made again, since the
 * steps that follow would find it empty.
 */
export function claimWrites(object: ErrandRun, run: Run<ErrandWork>, work: ErrandWork): Write[] {
  if (!work.workspace || hasClaim(run)) return [];
  const { size, storageClassName, accessMode = "ReadWriteOnce" } = work.workspace;
  const at = { namespace: object.metadata.namespace, name: claimName(object, work) };
  const ownerReferences = [controlledBy(object)];
  const resource = persistentVolumeClaims;
  if (work.resumed?.claim) return [{ kind: "patch", resource, at, patch: { metadata: { ownerReferences } } }];
  const { apiVersion, kind } = resource;
  const metadata = {
    ...at,
    labels: { ...work.labels, [ERRAND_LABEL]: labelValue(object.spec.errand) },
    ownerReferences,
  };
  const spec = { accessModes: [accessMode], storageClassName, resources: { requests: { storage: size } } };
  return [create(resource, { apiVersion, kind, metadata, spec })];
}

export function spentWorkspace(object: ErrandRun, { state: { phase, work } }: Run<ErrandWork>): Workspace | undefined {
  if (phase !== "Succeeded" || work?.workspace?.release !== "OnSuccess") return undefined;
  const claim = claimName(object, work);
  return { claim, pods: `${WORKSPACE_LABEL}=${claim}` };
}

export function withWorkspace(
  template: PodTemplateSpec,
  claim: string,
  { accessMode }: WorkspaceSpec,
): PodTemplateSpec {
  const { metadata, spec = { containers: [] } } = template;
  const matchLabels = { [WORKSPACE_LABEL]: claim };
  const { podAffinity } = spec.affinity ?? {};
  // The scheduler lets the first pod pass, since it matches its own term, and it ignores pods that have ended.
  const together = [
    ...(podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
    { labelSelector: { matchLabels }, topologyKey: "kubernetes.io/hostname" },
  ];
  const affinity = { podAffinity: { ...podAffinity, requiredDuringSchedulingIgnoredDuringExecution: together } };
  return {
    ...template,
    metadata: { ...metadata, labels: { ...metadata?.labels, ...matchLabels } },
    spec: {
      ...spec,
      ...(accessMode !== "ReadWriteMany" && { affinity: { ...spec.affinity, ...affinity } }),
      initContainers: spec.initContainers?.map((container) => withMount(container, WORKSPACE_MOUNT)),
      containers: spec.containers.map((container) => withMount(container, WORKSPACE_MOUNT)),
      volumes: [...(spec.volumes ?? []), { name: WORKSPACE_MOUNT.name, persistentVolumeClaim: { claimName: claim } }],
    },
  };
}
