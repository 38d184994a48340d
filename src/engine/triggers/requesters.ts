/** Requesters pass along chains: whoever asked for a run has also asked for the runs that it sets off. */

import type { Memory } from "../../model/definition.js";
import type { Run } from "../../model/run.js";
import type { LogicalTime } from "../../model/time.js";
import { type Entries, withEntry } from "./resume-record.js";

export const MAX_REQUESTERS = 100;

/** Remembers who is behind a run that can set others off, by a success that fires `after` or by an output. */
export function noteRequesters(memory: Memory, { state, requestedBy }: Run): Memory {
  const { start, finish, phase, claim, outputs = [] } = state;
  // A run that an earlier release started has no list.
  const names = state.requesters ?? (requestedBy ? [requestedBy] : []);
  const setsOff = outputs.length > 0 || (phase === "Succeeded" && claim !== undefined);
  if (!start || !setsOff || names.length === 0) return memory;
  const { logicalTime } = finish ?? start;
  const known: Entries<string> = (memory.requesters ?? []).map(([name, at]) => [at, name]);
  const entries = names.reduce((kept, name) => withEntry(kept, logicalTime, name, MAX_REQUESTERS), known);
  return entries === known ? memory : { ...memory, requesters: entries.map(([at, name]) => [name, at]) };
}

/** Those behind the upstreams' runs that a follower has not served yet. */
export function requestersSince(upstreams: readonly Memory["requesters"][], served: LogicalTime): string[] {
  return upstreams.flatMap((requesters = []) =>
    requesters.flatMap(([name, logicalTime]) => (logicalTime > served ? name : [])),
  );
}
