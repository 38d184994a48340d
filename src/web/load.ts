/** The one way in which a page comes by its data, and the states that the data can be in. */
import { useEffect, useRef, useState } from "preact/hooks";
import { SECOND } from "../model/time.js";
import { cell } from "./cell.js";
import { live, type Outage } from "./live.js";
import { asCallError, CallError, get, RETRY_MS } from "./server-link.js";

export type Loaded<T> =
  | { readonly state: "loading"; readonly value?: undefined }
  /** With `isOutdated`, it answers the question before, and the new answer is on its way. */
  | { readonly state: "live"; readonly value: T; readonly isOutdated?: boolean }
  | { readonly state: "stale"; readonly value: T; readonly error: CallError }
  | { readonly state: "refused" | "absent" | "failed"; readonly value?: undefined; readonly error: CallError };

export const LOADING: Loaded<never> = { state: "loading" };

/** The last value outlasts an outage, and nothing else. */
export function afterError<T>({ value }: Loaded<T>, error: CallError): Loaded<T> {
  const { kind } = error;
  if (kind === "unavailable" && value !== undefined) return { state: "stale", value, error };
  return { state: kind === "absent" ? kind : kind === "refused" || kind === "signedOut" ? "refused" : "failed", error };
}

/** Of the stale data on the page. The header says "Live" only while there are none. */
export const outages = cell<readonly Outage[]>([]);

export function useOutageOf(data: Loaded<unknown>): void {
  const message = data.state === "stale" ? data.error.message : undefined;
  useEffect(() => {
    if (message === undefined) return undefined;
    const outage = { since: new Date().toISOString(), message };
    outages.set([...outages.get(), outage]);
    return () => outages.set(outages.get().filter((other) => other !== outage));
  }, [message]);
}

interface Refresh {
  /** It is read again when this changes. By default, that is when any errand does. */
  readonly version?: unknown;
  /** And this often in any case, since roles, policies and the archive change with no sign of it. */
  readonly everyMs?: number;
  /** Only until there is an answer, which then stays as it is. */
  readonly once?: boolean;
  /** The server may take long, and the page says that it is at work. */
  readonly isSlow?: boolean;
}

const TYPING_MS = 120;
const OVERDUE_MS = 2 * SECOND;
const NO_ANSWER_YET = new CallError(0, "the answer has not come yet");
/** The rest between two calls grows with what an answer costs. */
const REST = { leastMs: 200, mostMs: 10 * SECOND, factor: 3 };

/** Without a path, nothing is read. */
export function useData<T>(path: string | undefined, refresh: Refresh = {}): Loaded<T> {
  const { definitions, outage } = live.use();
  const { version = definitions, everyMs = 4 * SECOND, once, isSlow } = refresh;
  const [data, setData] = useState<Loaded<T>>(LOADING);
  const due = useRef(new AbortController());
  const wasAsked = useRef(false);
  useOutageOf(data);
  useEffect(() => due.current.abort(), [version, outage === undefined]);
  useEffect(() => {
    const left = new AbortController();
    const update = (next: (before: Loaded<T>) => Loaded<T>): unknown => left.signal.aborted || setData(next);
    update((before) =>
      before.state === "live" && path && !isSlow
        ? { ...before, isOutdated: true }
        : before.state === "stale" && path && !isSlow
          ? before
          : LOADING,
    );
    const markOverdue = (before: Loaded<T>): Loaded<T> =>
      before.state === "live" && before.isOutdated ? afterError(before, NO_ANSWER_YET) : before;
    setTimeout(() => update(markOverdue), OVERDUE_MS);

    async function keepReading(path: string): Promise<void> {
      if (wasAsked.current) await pause(TYPING_MS);
      wasAsked.current = true;
      while (!left.signal.aborted) {
        due.current = new AbortController();
        const began = performance.now();
        try {
          const value = await get<T>(path, left.signal, isSlow);
          update(() => ({ state: "live", value }));
          if (once) return;
          await pause(Math.min(REST.mostMs, Math.max(REST.leastMs, REST.factor * (performance.now() - began))));
          await pause(everyMs, due.current.signal);
        } catch (thrown) {
          update((before) => afterError(before, asCallError(thrown)));
          await pause(REST.leastMs);
          await pause(RETRY_MS, due.current.signal);
        }
        while (document.hidden && !left.signal.aborted) await pause(REST.leastMs);
      }
    }
    if (path !== undefined) void keepReading(path);
    return () => left.abort();
  }, [path]);
  return data;
}

function pause(ms: number, cut?: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => {
    setTimeout(resolve, cut?.aborted ? 0 : ms);
    cut?.addEventListener("abort", resolve);
  });
}
