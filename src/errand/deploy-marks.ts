/** The labels and annotations by which a deploy tool knows the objects that it keeps as its source has them. */
import type { ObjectMeta } from "../kube/objects.js";

type Marked = Pick<ObjectMeta, "labels" | "annotations" | "generateName">;

const TOOLS: Readonly<Record<string, readonly string[]>> = {
  Helm: ["meta.helm.sh/release-name", "helm.sh/hook"],
  "Argo CD": ["argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"],
  Flux: ["kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"],
};
/** Argo CD before version 3 leaves no other mark than this label, which Helm's charts set too. */
export const INSTANCE_LABEL = "app.kubernetes.io/instance";
const HOOKS = ["helm.sh/hook", "argocd.argoproj.io/hook"];

export const DEPLOY_MARKS: readonly string[] = [...Object.values(TOOLS).flat(), INSTANCE_LABEL, ...HOOKS];

export const KEPT_BY_ARGO_CD: Readonly<Record<string, string>> = {
  "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
  "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
};

function hasAny({ labels, annotations }: Marked, keys: readonly string[]): boolean {
  return keys.some((key) => (labels?.[key] ?? annotations?.[key]) !== undefined);
}

export function deployToolsOf(metadata: Marked): string[] {
  const tools = Object.entries(TOOLS).flatMap(([tool, keys]) => (hasAny(metadata, keys) ? tool : []));
  return tools.length === 0 && metadata.labels?.[INSTANCE_LABEL] ? ["Argo CD"] : tools;
}

/** A tool would create it again if it were deleted. A hook is made for each deploy whether or not the last one is there. */
export function isKeptInSync(metadata: Marked): boolean {
  return deployToolsOf(metadata).length > 0 && !metadata.generateName && !hasAny(metadata, HOOKS);
}
