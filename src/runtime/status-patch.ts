/** JSON patches that set a status. */
import { isRecord, own, sameJson } from "../model/json.js";

export type PatchOperation =
  | { readonly op: "add" | "replace"; readonly path: string; readonly value: unknown }
  | { readonly op: "remove"; readonly path: string };

/** Sends only the fields that differ, and of a list only the items. `stored` must be the status as it is stored. */
export function changesTo(stored: unknown, next: unknown): PatchOperation[] {
  if (!isRecord(stored) || !isRecord(next)) return [{ op: "add", path: "/status", value: next }];
  return [...new Set([...Object.keys(stored), ...Object.keys(next)])].flatMap((field): PatchOperation[] => {
    const [path, before, value] = [`/status/${field}`, own(stored, field), own(next, field)];
    if (sameJson(before, value)) return [];
    if (value === undefined) return [{ op: "remove", path }];
    if (!Array.isArray(before) || !Array.isArray(value) || before.length !== value.length)
      return [{ op: "add", path, value }];
    return value.flatMap((item: unknown, place) =>
      sameJson(before[place], item) ? [] : { op: "replace", path: `${path}/${place}`, value: item },
    );
  });
}
