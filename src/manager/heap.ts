/** V8's defaults suit a heap of garbage. Most of ours is caches. */
import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";

/** A smaller young generation is collected so often in a burst that most of what is under way gets promoted. */
const WORKING_YOUNG_BYTES = 16 * 2 ** 20;

/** Call it before the caches are filled, and the function that it gives once they are. */
export function restrainHeap(): () => void {
  // Left to itself, the heap grows to four times what is live.
  setFlagsFromString("--heap-growing-percent=30");
  let allowance = 0;
  let factor: number | undefined;
  // Any burst would grow the young generation to 32 MB. Its limit cannot be set after the start, but its growth can.
  const review = (): void => {
    const spaces = getHeapSpaceStatistics();
    const sizeOf = (name: string): number => spaces.find(({ space_name }) => space_name === name)?.space_size ?? 0;
    const next = 2 * sizeOf("new_space") <= Math.max(allowance, sizeOf("old_space") / 4) ? 2 : 1;
    if (next !== factor) setFlagsFromString(`--semi-space-growth-factor=${next}`);
    factor = next;
  };
  review();
  new PerformanceObserver(review).observe({ entryTypes: ["gc"] });
  return () => {
    allowance = WORKING_YOUNG_BYTES;
  };
}
