import type { Address, KubeObject, Manifest, Resource } from "../kube/objects.js";

export type Propagation = "Background" | "Foreground" | "Orphan";

/** One write that a pure function asks for. */
export type Write =
  | { readonly kind: "create"; readonly resource: Resource; readonly manifest: Manifest }
  | { readonly kind: "patch"; readonly resource: Resource; readonly at: Address; readonly patch: object }
  | {
      readonly kind: "delete";
      readonly resource: Resource;
      readonly at: Address;
      readonly uid: string;
      readonly propagation: Propagation;
    };

export type Creation = Extract<Write, { kind: "create" }>;

export function create<T extends KubeObject>(resource: Resource<T>, manifest: Manifest<T>): Creation {
  return { kind: "create", resource, manifest };
}

/** A JSON merge patch that applies only if `object` is still as it was read. */
export function patch(
  resource: Resource,
  object: KubeObject,
  changes: { readonly metadata?: object; readonly [field: string]: unknown },
): Write {
  const { namespace, name, resourceVersion } = object.metadata;
  const guarded = { ...changes, metadata: { ...changes.metadata, resourceVersion } };
  return { kind: "patch", resource, at: { namespace, name }, patch: guarded };
}

/** Deletes this very object, never a successor under its name. */
export function remove(resource: Resource, object: KubeObject, propagation: Propagation = "Background"): Write {
  const { namespace, name, uid } = object.metadata;
  return { kind: "delete", resource, at: { namespace, name }, uid, propagation };
}
