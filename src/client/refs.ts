import type { Ref } from "./types.js";

export function keyOf({ dialect, namespace, name }: Ref): string {
  return `${dialect}/${namespace}/${name}`;
}

/** Without what else a summary holds. */
export function refOf({ dialect, namespace, name }: Ref): Ref {
  return { dialect, namespace, name };
}
