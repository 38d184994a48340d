import { isDeepStrictEqual } from "node:util";
import { SECOND } from "../model/time.js";
import type { Channels } from "./channels.js";

/** A mounted Secret changes by a swap of links, which a file watch does not follow. */
const POLL_MS = 5 * SECOND;

/** Which channels there are, so that a definition can be told that it names another. */
export interface ChannelNames {
  has(name: string): boolean;
  /** The listener hears of each change to the names. Returns a function that unsubscribes it. */
  subscribe(listener: () => void): () => void;
}

/** Follows the channels until `signal` aborts. */
export async function followChannelNames(read: () => Promise<Channels>, signal: AbortSignal): Promise<ChannelNames> {
  let names = new Set((await read()).keys());
  const listeners = new Set<() => void>();
  const refresh = async (): Promise<void> => {
    const latest = new Set((await read()).keys());
    if (isDeepStrictEqual(latest, names)) return;
    names = latest;
    for (const listener of listeners) listener();
  };
  const timer = setInterval(refresh, POLL_MS).unref();
  signal.addEventListener("abort", () => clearInterval(timer));
  return {
    has: (name) => names.has(name),
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}
