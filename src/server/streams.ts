/** Serves feeds to the callers of `errand server`: so many each, and only for as long as they may read them. */
import type { Context } from "hono";
import { pause } from "../kube/backoff.js";
import type { GuardedFeed } from "./feeds.js";
import { type Feed, streamEvents } from "./feeds.js";
import { Refusal } from "./refusal.js";
import type { Visit } from "./visit.js";

const STREAMS_EACH = 256;

export class Streams {
  readonly #open = new Map<string | undefined, number>();

  async serve<T>(c: Context, visit: Visit, open: () => Promise<GuardedFeed<T>>): Promise<Response> {
    return streamEvents(c, await this.guard(visit, open));
  }

  /** The feed that it gives must be run, since only its end frees its place. */
  async guard<T>({ caller, backend }: Visit, open: () => Promise<GuardedFeed<T>>): Promise<Feed<T>> {
    const { feed, isAllowed = async (): Promise<boolean> => true } = await open();
    if (!backend.shared) return feed;
    const { recheckMs } = backend.shared;
    const count = (change: number): void => {
      const now = (this.#open.get(caller.name) ?? 0) + change;
      if (now > STREAMS_EACH) throw new Refusal(429, `you have ${STREAMS_EACH} streams open. Close some`);
      if (now > 0) this.#open.set(caller.name, now);
      else this.#open.delete(caller.name);
    };
    count(1);
    return async (send, gone) => {
      const over = new AbortController();
      const signal = AbortSignal.any([gone, over.signal]);
      // A right that cannot be confirmed counts as taken away.
      const keepChecking = async (): Promise<void> => {
        do await pause(recheckMs, signal);
        while (!signal.aborted && (await caller.isStillSignedIn()) && (await isAllowed()));
      };
      try {
        await Promise.race([
          feed(async (message) => (signal.aborted ? undefined : send(message)), signal),
          keepChecking(),
        ]);
      } catch (error) {
        backend.onFault?.(error);
      } finally {
        over.abort();
        count(-1);
      }
    };
  }
}
