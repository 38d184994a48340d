/** Labels and annotations that belong to one stored object, and must not pass to what it is converted to. */

import { TAKEN_OVER_ANNOTATION } from "../../../api/errand/resources.js";
import { INSTANCE_LABEL } from "../../../errand/deploy-marks.js";
import type { Strings } from "../../../model/json.js";

/** These belong to the old object's history, or would make a tool delete the Errand after a deploy. */
const STALE =
  /^(kubectl\.kubernetes\.io\/|(helm\.sh|argocd\.argoproj\.io)\/hook|(batch|cronjob)\.kubernetes\.io\/|controller-uid$|job-name$)/;

/** By these a tool knows its own objects, and prunes those that are not in its source. */
const OWNERSHIP = [
  /^(meta\.helm\.sh\/.*|helm\.sh\/chart|heritage|app\.kubernetes\.io\/managed-by)$/,
  /^argocd\.argoproj\.io\/(instance|tracking-id|installation-id)$/,
  /^(kustomize|helm)\.toolkit\.fluxcd\.io\/(name|namespace|checksum)$/,
  /^kapp\.k14s\.io\/(app|association|identity|original.*)$/,
  /^(applyset\.kubernetes\.io\/part-of|config\.k8s\.io\/owning-inventory|objectset\.rio\.cattle\.io\/.*)$/,
];

export function isOwnershipMark(key: string): boolean {
  return key === INSTANCE_LABEL || OWNERSHIP.some((pattern) => pattern.test(key));
}

export function forErrand(map: Strings = {}): Strings {
  return without(map, (key) => STALE.test(key) || isOwnershipMark(key) || key === TAKEN_OVER_ANNOTATION);
}

/** Argo CD can prune by the instance label too, but on a Job it also serves to select. */
export function forJob(map: Strings = {}): Strings {
  return without(map, (key) => STALE.test(key) || (isOwnershipMark(key) && key !== INSTANCE_LABEL));
}

export function without(map: Strings, isLeftOut: (key: string) => boolean): Strings {
  return Object.fromEntries(Object.entries(map).filter(([key]) => !isLeftOut(key)));
}
