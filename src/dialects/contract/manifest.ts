/** What `errand check` and `errand convert` need to know of one kind of object. All of it is pure. */
import type { z } from "zod";
import type { KubeObject, Manifest, ObjectMeta } from "../../kube/objects.js";
import type { Result } from "../../model/result.js";
import type { Instant } from "../../model/time.js";

export interface CheckContext {
  readonly now: Instant;
  /** Every sound object in the files, with its defaults. */
  readonly objects: readonly KubeObject[];
}

/** Sentences, each of which begins with the path of its field if it has one. */
export interface Review {
  readonly problems: readonly (string | undefined)[];
  readonly warnings?: readonly string[];
}

export interface Conversion {
  /** An Errand's. It is checked like any other before it is printed. */
  readonly spec: { readonly triggers?: Triggers; readonly [field: string]: unknown };
  /** Each replaces the source's. */
  readonly metadata?: Pick<ObjectMeta, "name" | "labels" | "annotations">;
  /** What it would run for has been run already. */
  readonly baseline?: boolean;
  /** What behaves differently, is lost, or is left to the user. */
  readonly notes: readonly string[];
}

/** What `errand convert` prints. */
export interface ErrandManifest extends Manifest, Pick<Conversion, "spec"> {}

export interface Triggers {
  readonly schedule?: { readonly notBefore?: string; readonly [field: string]: unknown };
  readonly [field: string]: unknown;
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
  review?(object: O, context: CheckContext): Review;
  /** Undefined for an object that is one run of something else. */
  convert?(object: O, context: CheckContext): Result<Conversion> | undefined;
  /** Gets each unchecked object of someone else's kind. Undefined unless it is a workload that names objects of this kind. */
  convertWorkload?(object: KubeObject, context: CheckContext): Result<readonly Conversion[]> | undefined;
}

/** For a timeout that an Errand has by default and the source does not. */
export const NO_LIMIT = "365d";
