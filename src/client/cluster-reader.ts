import type { Informer } from "../kube/cache/informer.js";
import { keyOf } from "../kube/cache/store.js";
import { isA, type KubeObject, type Resource } from "../kube/objects.js";
import type { ClusterReader } from "../model/cluster-reader.js";

/**
 * A reader of definitions and runs alone. All else reads as absent, Secrets included, and there is no hash key, so
 * what depends on content must come from stored status. It keeps what it derives, so make one for each question.
 */
export function readerOver(informers: ReadonlyMap<Resource, Informer<KubeObject>>): ClusterReader {
  const derived = new Map<string, object>();
  const reader: ClusterReader = {
    get now() {
      return Date.now();
    },
    get specs() {
      return reader;
    },
    get(resource, at) {
      const object = informers.get(resource)?.get(at);
      return isA(resource, object) ? object : undefined;
    },
    list: (resource, index, key) =>
      (informers.get(resource)?.byIndex(index, key) ?? []).filter((object) => isA(resource, object)),
    exists: (resource, at) => reader.get(resource, at) !== undefined,
    sees: (resource) => informers.has(resource),
    listingOf: (resource) => (informers.has(resource) ? "listed" : undefined),
    extract: () => undefined,
    derive(what, at) {
      const topic = `${what.name} ${keyOf(at)}`;
      const key = derived.get(topic) ?? {};
      const answer = what.answers.get(key) ?? { value: what.compute(at, reader) };
      derived.set(topic, key);
      what.answers.set(key, answer);
      return answer.value;
    },
    keyId: "",
    digest: () => "",
    publicKey: "",
  };
  return reader;
}

/** For reading what one object has stored. */
export const EMPTY_CLUSTER: ClusterReader = readerOver(new Map());
