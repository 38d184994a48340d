/** What changes by itself: the errands, the clock, and answers that depend on them. */
import { useEffect, useRef, useState } from "preact/hooks";
import { type DefinitionSummary, keyOf } from "../client/types.js";
import { SECOND } from "../model/time.js";
import type { OverviewMessage, Scope } from "../server/protocol.js";
import { cell } from "./cell.js";
import { asCallError, type CallError, get, listen } from "./server-link.js";

export interface Live {
  /** Absent until the server first answers. */
  readonly scope?: Scope;
  readonly definitions: ReadonlyMap<string, DefinitionSummary>;
  /** Between the server and the cluster. */
  readonly problem?: string;
  /** Between this page and the server. */
  readonly error?: CallError;
  /** When either fault was noticed. Absent while the page is live. */
  readonly staleSince?: string;
}

export const live = cell<Live>({ definitions: new Map() });
export const clock = cell(Date.now());

export function goLive(): void {
  setInterval(() => clock.set(Date.now()), SECOND);
  listen<OverviewMessage>("/overview", {
    onMessages: (messages) => show(messages.reduce(withMessage, live.get())),
    onError: (error) => show({ ...live.get(), error }),
  });
}

function show(next: Live): void {
  const isStale = Boolean(next.error ?? next.problem);
  live.set({ ...next, staleSince: isStale ? (live.get().staleSince ?? new Date().toISOString()) : undefined });
}

function withMessage(before: Live, { scope, changed, removed, problem }: OverviewMessage): Live {
  const definitions = new Map(scope ? [] : before.definitions);
  for (const summary of changed) definitions.set(keyOf(summary), summary);
  for (const ref of removed) definitions.delete(keyOf(ref));
  return { scope: scope ?? before.scope, definitions, problem };
}

export interface Answer<T> {
  readonly value?: T;
  readonly error?: CallError;
}

/** Asks again when `version` changes or no answer came, one call at a time and with `restMs` between calls. */
export function useAnswer<T>(path: string, version: unknown, restMs: number): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T>>({});
  const refresh = useRef(() => {});
  useEffect(() => refresh.current(), [version]);
  useEffect(() => {
    const left = new AbortController();
    let [busy, stale] = [false, false];
    refresh.current = async (): Promise<void> => {
      stale = true;
      if (busy) return;
      busy = true;
      while (stale && !left.signal.aborted) {
        stale = false;
        try {
          setAnswer({ value: await get<T>(path, left.signal) });
        } catch (thrown) {
          const error = asCallError(thrown);
          // What was last known is still worth showing while the server is away.
          if (!left.signal.aborted) setAnswer(({ value }) => ({ value: error.status ? undefined : value, error }));
          stale ||= !error.status;
        }
        await new Promise((resolve) => setTimeout(resolve, restMs));
      }
      busy = false;
    };
    refresh.current();
    return () => left.abort();
  }, [path, restMs]);
  return answer;
}
