import type { Clock } from "../clock.js";
import { LaneLimiter, type SlotRequest } from "./limiter.js";

/** A byte on the wire is in memory several times over: as a buffer, as text, and parsed. */
const budgetBytes = 8 * 1024 * 1024;
/** The API server's time goes with the bytes too, and what one lane has sent it stands before another's requests. */
const laneBytes = 1024 * 1024;
/** Smaller work is bounded well enough by its number, and never waits behind large work. */
const largeBytes = 64 * 1024;
const spareFlows = 160;

/** Bounds the bytes that work under way holds. Lanes take turns. */
export class ByteBudget {
  readonly #limiter: LaneLimiter;

  constructor(clock?: Clock) {
    this.#limiter = new LaneLimiter(budgetBytes, laneBytes, { spare: spareFlows, clock });
  }

  run<T>(claim: SlotRequest, bytes: number, work: () => Promise<T>): Promise<T> {
    return isLarge(bytes) ? this.#limiter.run({ ...claim, cost: bytes }, work) : work();
  }
}

export function isLarge(bytes: number): boolean {
  return bytes >= largeBytes;
}

/** About the length of a value as JSON, found without making that text. */
export function sizeOf(value: unknown): number {
  if (typeof value === "string") return value.length + 3;
  if (typeof value !== "object" || value === null) return 5;
  let size = 2;
  if (Array.isArray(value)) for (const item of value) size += sizeOf(item);
  else for (const key in value) size += sizeOf(key) + sizeOf(Reflect.get(value, key));
  return size;
}
