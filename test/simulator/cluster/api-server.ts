/** The API server's rules. test/integration/conformance.test.ts holds them to those of the real one. */
import type { Json } from "../../support/cluster.js";
import { ApiError } from "../product.js";
import { type Scheduler, SECOND, timestamp } from "../scheduler.js";
import { jsonPatched, mergePatched, stored } from "./documents.js";
import { type Etcd, keyOf, type Listener, type Origin } from "./etcd.js";
import { isA, type Kind, NAMESPACES, PODS } from "./resources.js";
import { type Selection, selects, shown } from "./selectors.js";

export interface Address {
  readonly namespace?: string;
  readonly name: string;
}

export interface Deletion {
  readonly uid?: string;
  readonly propagation?: string;
  readonly gracePeriodSeconds?: number;
}

export const FOREGROUND = "foregroundDeletion";

export function refusal(code: number, reason: string, message: string, cause?: string): ApiError {
  return new ApiError(code, { reason, message, details: { causes: cause ? [{ reason: cause }] : [] } });
}

/** The API server as one caller sees it. Every call is carried out at once. */
export class ApiServer {
  constructor(
    readonly etcd: Etcd,
    private readonly scheduler: Scheduler,
    private readonly origin: Origin = { author: "cluster" },
    private readonly uids = { issued: 0 },
  ) {}

  as(origin: Origin): ApiServer {
    return new ApiServer(this.etcd, this.scheduler, origin, this.uids);
  }

  get(kind: Kind, at: Address): Json {
    return this.etcd.of(kind).objects.get(keyOf(at));
  }

  /** The object as it is now, and not a namesake. */
  current(object: Json): Json {
    const found = this.get(object, object.metadata);
    return found?.metadata.uid === object.metadata.uid ? found : undefined;
  }

  list(kind: Kind, selection: Selection = {}): Json[] {
    const { objects } = this.etcd.of(kind);
    const test = selects(selection);
    const keys = [...objects.keys()].filter((key) => test(objects.get(key))).sort();
    return keys.map((key) => shown(objects.get(key), selection));
  }

  /** Returns a function that ends the watch. From a version that is yet to come, it is silent until then. */
  watch(kind: Kind, selection: Selection & { resourceVersion?: string }, send: (event: Json) => void): () => void {
    const { history, compacted, watchers } = this.etcd.of(kind);
    const from = Number(selection.resourceVersion ?? this.etcd.version);
    if (from < compacted) throw refusal(410, "Expired", `too old resource version: ${from} (${compacted})`);
    const test = selects(selection);
    const watcher: Listener = ({ before, after, object, version }) => {
      const [was, is] = [before && test(before), after && test(after)];
      if (version <= from || (!was && !is)) return;
      const last = is ? object : { ...before, metadata: { ...before.metadata, resourceVersion: String(version) } };
      send({ type: is ? (was ? "MODIFIED" : "ADDED") : "DELETED", object: shown(last, selection) });
    };
    if (!selection.resourceVersion) for (const object of this.list(kind, selection)) send({ type: "ADDED", object });
    for (const change of history) watcher(change);
    watchers.add(watcher);
    return () => watchers.delete(watcher);
  }

  create(manifest: Json, { dryRun = false } = {}): Json {
    const { hasStatus, schema, clusterScoped, prepare = (object: Json) => object } = this.etcd.of(manifest).resource;
    const { namespace = "", generateName, name = generateName + this.uids.issued.toString(36) } = manifest.metadata;
    if (!clusterScoped && this.find(NAMESPACES, { name: namespace }).metadata.deletionTimestamp) {
      throw refusal(403, "Forbidden", `namespace ${namespace} is being terminated`, "NamespaceTerminating");
    }
    if (this.get(manifest, { namespace, name })) throw refusal(409, "AlreadyExists", `"${name}" already exists`);
    const metadata = {
      ...manifest.metadata,
      namespace,
      name,
      uid: `uid-${++this.uids.issued}`,
      creationTimestamp: timestamp(this.scheduler.now),
      generation: hasStatus ? 1 : undefined,
    };
    const fresh = prepare({ ...manifest, metadata, status: hasStatus ? undefined : manifest.status });
    const object = stored({ ...fresh, metadata: withoutEmpty(fresh.metadata) }, undefined, schema);
    return dryRun ? object : this.etcd.commit(undefined, object, this.origin);
  }

  replace(object: Json): Json {
    const before = this.find(object, object.metadata);
    const { uid = before.metadata.uid } = object.metadata;
    if (uid !== before.metadata.uid) throw refusal(409, "Conflict", "the UID in the precondition differs");
    return this.update(before, { ...object, metadata: { ...object.metadata, uid } });
  }

  patch(kind: Kind, at: Address, patch: Json, { type = "merge", subresource = "" } = {}): Json {
    if (type !== "merge" && type !== "json") throw new Error(`the simulator does not know patches of type ${type}`);
    const before = this.find(kind, at);
    let asked: Json;
    try {
      asked = type === "json" ? jsonPatched(before, patch) : mergePatched(before, patch);
    } catch {
      throw refusal(422, "Invalid", "the server rejected our request due to an error in our request");
    }
    return this.update(before, asked, subresource);
  }

  /** Returns the object, unless it is gone at once and its kind is answered with a status. */
  delete(kind: Kind, at: Address, { uid, propagation, gracePeriodSeconds }: Deletion = {}): Json {
    const before = this.find(kind, at);
    const { metadata } = before;
    if (uid && uid !== metadata.uid) throw refusal(409, "Conflict", "the UID in the precondition differs");
    if (propagation === "Orphan") throw new Error("the simulator does not orphan dependents");
    const others = (metadata.finalizers ?? []).filter((name: string) => name !== FOREGROUND);
    const finalizers =
      propagation === "Foreground" ? [...others, FOREGROUND] : propagation ? others : metadata.finalizers;
    const asked = isRunningPod(before) ? (gracePeriodSeconds ?? before.spec.terminationGracePeriodSeconds) : 0;
    const grace = Math.min(asked, metadata.deletionGracePeriodSeconds ?? asked);
    const marks = grace !== metadata.deletionGracePeriodSeconds && {
      deletionTimestamp: timestamp(this.scheduler.now + grace * SECOND),
      deletionGracePeriodSeconds: grace,
      generation: metadata.generation && metadata.generation + (metadata.deletionTimestamp ? 0 : 1),
    };
    const next = stored({ ...before, metadata: withoutEmpty({ ...metadata, finalizers, ...marks }) }, before);
    if (!isReleased(next)) return next === before ? before : this.etcd.commit(before, next, this.origin);
    const { resourceVersion } = this.etcd.commit(before, undefined, this.origin).metadata;
    return isA(PODS, kind) ? { ...next, metadata: { ...next.metadata, resourceVersion } } : undefined;
  }

  /** For Kubernetes' own components, which may write any part of an object. */
  overwrite(before: Json, fields: Json): Json {
    return this.store(before, stored({ ...before, ...fields }, before));
  }

  private find(kind: Kind, at: Address): Json {
    const object = this.get(kind, at);
    if (!object) throw refusal(404, "NotFound", `${kind.kind} "${at.name}" not found`);
    return object;
  }

  private update(before: Json, asked: Json, subresource?: string): Json {
    const { hasStatus, schema } = this.etcd.of(before).resource;
    const old = before.metadata;
    const { resourceVersion = old.resourceVersion, uid, finalizers = [] } = asked.metadata;
    if (resourceVersion !== old.resourceVersion) throw refusal(409, "Conflict", "the object has been modified");
    if (subresource) return this.store(before, stored({ ...before, status: asked.status }, before, schema));

    if (uid !== old.uid) throw refusal(422, "Invalid", "metadata.uid: field is immutable");
    if (old.deletionTimestamp && finalizers.some((name: string) => !old.finalizers?.includes(name))) {
      throw refusal(422, "Invalid", "no new finalizers can be added if the object is being deleted");
    }
    const metadata = withoutEmpty({ ...asked.metadata, resourceVersion, creationTimestamp: old.creationTimestamp });
    const next = stored({ ...asked, metadata, status: (hasStatus ? before : asked).status }, before, schema);
    if (before.immutable && next.data !== before.data) throw refusal(422, "Invalid", "data: field is immutable");
    if (!hasStatus || next.spec === before.spec) return this.store(before, next);
    return this.store(before, { ...next, metadata: { ...next.metadata, generation: old.generation + 1 } });
  }

  private store(before: Json, next: Json): Json {
    if (next === before) return before;
    if (!isReleased(next)) return this.etcd.commit(before, next, this.origin);
    this.etcd.commit(before, undefined, this.origin);
    return next;
  }
}

export function hasEnded(pod: Json): boolean {
  return pod.status.phase === "Succeeded" || pod.status.phase === "Failed";
}

function isRunningPod(object: Json): boolean {
  return isA(PODS, object) && object.spec.nodeName !== undefined && !hasEnded(object);
}

/** A namespace stays until its controller has emptied it. */
function isReleased({ kind, metadata, status }: Json): boolean {
  if (kind === NAMESPACES.kind && status?.phase !== "Emptied") return false;
  return metadata.deletionGracePeriodSeconds === 0 && !metadata.finalizers?.length;
}

function withoutEmpty(metadata: Json): Json {
  for (const key of ["labels", "annotations", "finalizers", "ownerReferences"]) {
    if (metadata[key] && Object.values(metadata[key]).every((value) => value === undefined)) metadata[key] = undefined;
  }
  return metadata;
}
