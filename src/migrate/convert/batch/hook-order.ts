/** A deploy tool runs its hooks one after another. Errands would run side by side, so those become steps of one. */
import type { ObjectMeta } from "../../../kube/objects.js";
import type { ErrandManifest } from "../converter.js";
import { stepNameFor } from "../shared.js";
import { hookMoments } from "./deploy-tools.js";

/** A Job that is a hook, and the Errand that it would be by itself. */
export interface Hook {
  readonly source: ObjectMeta;
  readonly errand: ErrandManifest;
}

interface HookPosition {
  /** Hooks of different releases have no order. */
  readonly release: string;
  readonly moments: readonly string[];
  readonly weight: number;
  /** Argo CD runs one wave side by side. Helm goes by name within a weight. */
  readonly isSerial: boolean;
}

function placeOf({ namespace, labels = {}, annotations = {} }: ObjectMeta): HookPosition {
  const byArgo = "argocd.argoproj.io/hook" in annotations;
  const [wave, weight] = [annotations["argocd.argoproj.io/sync-wave"], annotations["helm.sh/hook-weight"]];
  return {
    release: `${namespace}/${labels["app.kubernetes.io/instance"] ?? labels.release}`,
    moments: hookMoments(annotations).filter((moment) => moment !== "skip"),
    weight: Number.parseInt((byArgo ? (wave ?? weight) : (weight ?? wave)) ?? "", 10) || 0,
    isSerial: !byArgo && "helm.sh/hook" in annotations,
  };
}

export function isHook(metadata: ObjectMeta): boolean {
  return placeOf(metadata).moments.length > 0;
}

/** The hooks that run at the same moments, each group in its order. One that has no order is a group by itself. */
export function inOrder<T extends Hook>(hooks: readonly T[]): T[][] {
  const groups = new Map<string, T[]>();
  for (const hook of hooks) {
    const { release, moments } = placeOf(hook.source);
    const key = `${release} ${moments}`;
    groups.set(key, [...(groups.get(key) ?? []), hook]);
  }
  return [...groups.values()].flatMap((group) => {
    const places = group.map(({ source }) => placeOf(source));
    const hasOrder = places.some(({ isSerial, weight }) => isSerial || weight !== places[0]?.weight);
    return hasOrder ? [group.toSorted(byOrder)] : group.map((hook) => [hook]);
  });
}

function byOrder({ source: a }: Hook, { source: b }: Hook): number {
  return placeOf(a).weight - placeOf(b).weight || ((a.name ?? "") < (b.name ?? "") ? -1 : 1);
}

/** A hook that goes first at only some of this one's moments. Neither steps nor triggers can say that. */
export function partlyBefore<T extends Hook>({ source }: Hook, hooks: readonly T[]): T | undefined {
  const { release, moments, weight } = placeOf(source);
  return hooks.find((hook) => {
    const other = placeOf(hook.source);
    const overlaps = `${other.moments}` !== `${moments}` && other.moments.some((moment) => moments.includes(moment));
    return other.release === release && overlaps && other.weight < weight;
  });
}

/** It has the name of the last, which is the one that others wait for. */
export function asSteps(group: readonly Hook[], last: Hook): ErrandManifest {
  const steps = group.map(({ errand: { metadata, spec } }) => ({
    name: stepNameFor(metadata.name ?? ""),
    jobTemplate: spec.jobTemplate,
  }));
  const { jobTemplate: _, triggers: __, ...shared } = last.errand.spec;
  const triggers = group.map(({ errand }) => errand.spec.triggers).find(Boolean);
  return { ...last.errand, spec: { ...(triggers && { triggers }), steps, ...shared } };
}
