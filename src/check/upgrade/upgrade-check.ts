import { isA, type KubeObject, type Resource } from "../../kube/objects.js";
import type { CheckContext } from "../manifest-kind.js";

/**
 * Finds what one changed default does to an object, which has passed its schema. Each sentence begins with the path of
 * its field if it has one, says what changes, and ends with the upgrade step.
 */
export type UpgradeCheck<T = KubeObject> = (object: T, context: CheckContext) => readonly string[];

export function forKind<T extends KubeObject>(resource: Resource<T>, check: UpgradeCheck<T>): UpgradeCheck {
  return (object, context) => (isA(resource, object) ? check(object, context) : []);
}
