/** Pure functions whose answers the reader keeps, so that many who ask cost as much as one. */
import type { ConfigMap, Secret } from "../kube/objects.js";

/** Where one function's answers are kept, with their type. The keys are the reader's, and so is their lifetime. */
export interface Memo<V> {
  /** No two functions of a dialect share one. */
  readonly name: string;
  readonly answers: WeakMap<object, { readonly value: V }>;
}

/** Takes the little that is needed from a Secret or ConfigMap, whose content is then dropped. */
export interface Extraction<A, V> extends Memo<V> {
  /** `argument` must be JSON. */
  compute(config: Secret | ConfigMap, argument: A, digest: (text: string) => string): V;
}

export function extraction<A, V>(name: string, compute: Extraction<A, V>["compute"]): Extraction<A, V> {
  return { name, compute, answers: new WeakMap() };
}
