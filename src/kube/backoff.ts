import { onAbort } from "./abort.js";
import { type Clock, systemClock } from "./clock.js";

/** A longer timer would fire at once. */
const longestTimerMs = 2 ** 31 - 1;

interface Backoff {
  readonly firstMs: number;
  readonly maxMs: number;
}

/** Doubles with each failure. The jitter keeps those that failed together from retrying together. */
export function backoffMs({ firstMs, maxMs }: Backoff, failures: number, clock: Clock): number {
  const ceiling = Math.min(maxMs, firstMs * 2 ** failures);
  return (ceiling / 2) * (1 + clock.random());
}

/** Waits, but no longer than until `signal` aborts. Never rejects. */
export async function pause(ms: number, signal: AbortSignal | undefined, clock: Clock = systemClock): Promise<void> {
  if (signal?.aborted) return;
  await new Promise<void>((resolve) => {
    const end = (): void => {
      cancel();
      stopListening();
      resolve();
    };
    const cancel = clock.after(Math.min(ms, longestTimerMs), end);
    const stopListening = onAbort(signal, end);
  });
}

/** `AbortSignal.timeout`, on the given clock. */
export function timeoutSignal(ms: number, clock: Clock): AbortSignal {
  const controller = new AbortController();
  clock.after(ms, () => controller.abort(new DOMException(`no answer within ${ms} ms`, "TimeoutError")), {
    unref: true,
  });
  return controller.signal;
}

/** Waits for `work`, but for no longer than `ms`. False if it goes on. */
export async function endsWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, ms, false);
  });
  return Promise.race([work.then(() => true), late]).finally(() => clearTimeout(timer));
}
