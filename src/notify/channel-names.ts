import { isDeepStrictEqual } from "node:util";
import type { ChannelFormat, ChannelFormats } from "../model/outbox.js";
import { SECOND } from "../model/time.js";
import type { Channels } from "./channels.js";

/** A mounted Secret changes by a swap of links, which a file watch does not follow. */
const POLL_MS = SECOND;

/** Which channels there are, so that a definition can be told that it names another. */
export interface ChannelNames extends ChannelFormats {
  /** The listener hears of each change to the names or their formats. Returns a function that unsubscribes it. */
  subscribe(listener: () => void): () => void;
}

/** Follows the channels until `signal` aborts. */
export async function followChannelNames(read: () => Promise<Channels>, signal: AbortSignal): Promise<ChannelNames> {
  const readFormats = async (): Promise<ReadonlyMap<string, ChannelFormat>> =>
    new Map([...(await read())].map(([name, { format }]) => [name, format]));
  let formats = await readFormats();
  const listeners = new Set<() => void>();
  const refresh = async (): Promise<void> => {
    const latest = await readFormats();
    if (isDeepStrictEqual(latest, formats)) return;
    formats = latest;
    for (const listener of listeners) listener();
  };
  const timer = setInterval(refresh, POLL_MS).unref();
  signal.addEventListener("abort", () => clearInterval(timer));
  return {
    formatOf: (name) => formats.get(name),
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}
