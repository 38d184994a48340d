import type { Definition, Memory } from "../../model/definition.js";
import { canonicalJson } from "../../model/json.js";
import { shortHash } from "../../model/names.js";
import type { Cause } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import type { DefinitionFacts } from "./due.js";

type Window = NonNullable<Memory["pending"]>;

/** The window that merges `cause` with what follows it, or undefined if it runs at once. */
export function windowFor(
  cause: Cause,
  { definition, memory, inputs }: DefinitionFacts,
  now: Instant,
): Window | undefined {
  const { debounce } = definition;
  const applies = debounce?.of === "everything" || (debounce && cause.type === "Change" && memory.served);
  if (!applies) return undefined;
  const digest = shortHash(canonicalJson(inputs?.revision.parts ?? {}));
  const open = memory.pending;
  // The clock may have been set back.
  const since = Math.min(open?.since ?? now, now);
  return { since, changedAt: open?.digest === digest ? Math.min(open.changedAt, now) : now, digest };
}

export function closesAt({ since, changedAt }: Window, { debounce }: Definition): Instant {
  return Math.min(changedAt + (debounce?.quietMs ?? 0), since + (debounce?.maxMs ?? 0));
}
