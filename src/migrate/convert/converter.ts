/** What `errand convert` needs to know of one kind of object. All of it is pure. */

import type { CheckContext } from "../../check/manifest-kind.js";
import type { KubeObject, Manifest, ObjectMeta } from "../../kube/objects.js";
import type { Result } from "../../model/result.js";

/** Gets an object that has passed `errand check`. Undefined for one that is a run of something else. */
export interface Converter<O extends KubeObject = KubeObject> {
  convert(object: O, context: CheckContext): Result<Conversion> | undefined;
}

export interface Conversion {
  /** An Errand's. It is checked like any other before it is printed. */
  readonly spec: { readonly triggers?: ConvertedTriggers; readonly [field: string]: unknown };
  /** Each replaces the source's. */
  readonly metadata?: Pick<ObjectMeta, "name" | "labels" | "annotations">;
  /** What it would run for has been run already. */
  readonly baseline?: boolean;
  /** What behaves differently, is lost, or is left to the user. */
  readonly notes: readonly string[];
}

/** What `errand convert` prints. */
export interface ErrandManifest extends Manifest, Pick<Conversion, "spec"> {}

export interface ConvertedTriggers {
  readonly schedule?: { readonly notBefore?: string; readonly [field: string]: unknown };
  readonly [field: string]: unknown;
}

/** For a timeout that an Errand has by default and the source does not. */
export const NO_LIMIT = "365d";
