/** V8's defaults suit a heap of garbage. Most of ours is caches. */
import { setFlagsFromString } from "node:v8";

/** Call it before the caches are filled. */
export function restrainHeap(): void {
  // Left to itself, the heap grows to four times what is live.
  setFlagsFromString("--heap-growing-percent=50");
  // Listing a large cluster would grow the young generation to 32 MB, even if the operator then has nothing to do.
  setFlagsFromString("--semi-space-growth-factor=1");
}

/** From now on it grows only with work. Kept small, its collections take a fifth of the CPU time in a burst. */
export function letYoungGenerationGrow(): void {
  setFlagsFromString("--semi-space-growth-factor=2");
}
