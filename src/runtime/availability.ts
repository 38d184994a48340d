/** When a dialect can be served in a namespace: only while every cache that it reads there is filled. */
import type { Feed } from "../kube/cache/feed.js";

export interface NeededFeeds {
  readonly required: readonly Feed[];
  /** These may be refused, but not pending. */
  readonly optional: readonly Feed[];
  /** Awaited after an outage, since what has come back may not be what went away. */
  readonly recheck?: () => Promise<void>;
}

export interface AvailabilityListener {
  available(afterOutage: boolean): void;
  /** Called once for each outage, however many feeds are refused and however often. */
  refused(feed: Feed): void;
}

/** Tells the listener of each change, until `signal` aborts. */
export async function followAvailability(
  { required, optional, recheck }: NeededFeeds,
  listener: AvailabilityListener,
  signal: AbortSignal,
): Promise<void> {
  let onChange = (): void => undefined;
  for (const feed of [...required, ...optional]) feed.subscribe(() => onChange());
  const until = (holds: () => boolean): Promise<void> =>
    new Promise((resolve) => {
      onChange = () => holds() && resolve();
      onChange();
    });
  const refusedFeed = (): Feed | undefined => required.find(({ state }) => state === "refused");
  const isFilled = (): boolean => required.every(({ state }) => state === "filled");
  const isReady = (): boolean => isFilled() && optional.every(({ state }) => state !== "pending");

  let inOutage = false;
  while (!signal.aborted) {
    if (inOutage) {
      await until(isFilled);
      // An optional feed that went with the others would pass for empty until its backoff ends.
      for (const feed of optional) feed.retry();
      await recheck?.();
    }
    await until(() => isReady() || refusedFeed() !== undefined);
    if (isReady() && !signal.aborted) {
      listener.available(inOutage);
      inOutage = false;
      await until(() => !isFilled());
    }
    const feed = refusedFeed();
    if (feed && !inOutage) {
      listener.refused(feed);
      inOutage = true;
    }
  }
}
