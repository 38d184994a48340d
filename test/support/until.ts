import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";

export interface UntilOptions {
  readonly timeoutMs?: number;
  /** More to print on a time-out. */
  readonly explain?: () => Promise<string> | string;
  /** Waits for the next read, in place of polling. */
  readonly pause?: () => Promise<void>;
}

let assertionCount = (): number => 0;

/** The benchmark waits too, and cannot import Vitest. */
export function countAssertionsWith(count: () => number): void {
  assertionCount = count;
}

/** Generous, because a passing wait costs only as long as it takes. */
const defaultTimeoutMs = Number(process.env.ERRAND_TEST_TIMEOUT_MS ?? 90_000);

/**
 * Reads until `check` accepts the value, and gives that value. A check accepts by returning something truthy, or by
 * calling `expect` and returning nothing. Without a check, any truthy value will do.
 */
export async function until<T>(
  read: () => Promise<T> | T,
  check: (value: T) => unknown = Boolean,
  { timeoutMs = defaultTimeoutMs, explain, pause }: UntilOptions = {},
): Promise<T> {
  // Made before the first await, so that its stack points at the waiting test.
  const timedOut = new Error();
  const start = performance.now();
  for (;;) {
    let value: T | undefined;
    let refusal = `Still false: ${check === Boolean ? read : check}`;
    try {
      value = await read();
      const assertions = assertionCount();
      const returned = check(value);
      // An await would let the assertions of a concurrent test count as this check's.
      const verdict = returned instanceof Promise ? await returned : returned;
      if (verdict || (verdict === undefined && assertionCount() !== assertions)) return value;
    } catch (error) {
      refusal = String(error);
    }
    const waitedMs = performance.now() - start;
    if (waitedMs > timeoutMs) {
      const parts = [`Gave up after ${timeoutMs} ms. ${refusal}`, `Last value:\n${brief(value)}`, await explain?.()];
      timedOut.message = parts.join("\n\n");
      throw timedOut;
    }
    // A long wait means a busy machine, which more reads would only slow down.
    await (pause?.() ?? sleep(Math.min(25 + waitedMs / 10, 1000)));
  }
}

export function brief(value: unknown): string {
  const text = stringify(value ?? null, (key, field) => (key === "managedFields" ? undefined : field));
  return text.length > 8000 ? `${text.slice(0, 8000)}…` : text;
}
