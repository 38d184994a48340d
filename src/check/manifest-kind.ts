/** What `errand check` needs to know of one kind of object. All of it is pure. */
import type { z } from "zod";
import type { KubeObject } from "../kube/objects.js";
import type { FieldError } from "../model/result.js";
import type { Instant } from "../model/time.js";

export interface CheckContext {
  readonly now: Instant;
  /** Every sound object in the files, with its defaults. */
  readonly objects: readonly KubeObject[];
}

interface ManifestReview {
  readonly problems: readonly (FieldError | undefined)[];
  readonly warnings?: readonly FieldError[];
}

/** Methods get an object that has passed the schema. Its namespace is empty if neither the file nor a flag gives one. */
export interface ManifestKind<O extends KubeObject = KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  /** Of the whole object. Absent for a built-in kind. */
  readonly schema?: z.ZodType;
  /** The Kubernetes type at each path that the schema leaves open, such as `PodSpec` or `EnvVar[]`. */
  readonly embedded: Readonly<Record<string, string>>;
  /** An unknown field in those is ignored when it runs, and so is only warned of. */
  readonly lenient?: true;
  review?(object: O, context: CheckContext): ManifestReview;
}
