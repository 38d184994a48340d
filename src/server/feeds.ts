/**
 * Carries a feed of messages to its reader. A browser opens only six connections to a server, for all its windows
 * together, so the page collects its messages with short calls. Any other reader gets server-sent events.
 */

import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import { batched } from "../client/batched.js";
import { pause } from "../kube/backoff.js";
import { SECOND } from "../model/time.js";
import type { Access } from "./access.js";
import { BATCH_SIZE, type Batch } from "./protocol.js";
import { HttpError } from "./refusal.js";

/** The next message waits for the promise, so a slow reader slows the feed. */
export type Send<T> = (message: T) => Promise<void> | void;

/** Begins with the full state, so a reader that reconnects has missed nothing. `gone` aborts when the reader leaves. */
export type EventFeed<T> = (send: Send<T>, gone: AbortSignal) => Promise<void>;

const STREAMS_EACH = 256;
const HEARTBEAT_MS = 10 * SECOND;
const ABANDONED_MS = 20 * SECOND;

export class Feeds {
  readonly #buffers = new Map<string, PollBuffer>();
  /** How many streams each caller has. */
  readonly #open = new Map<string | undefined, number>();

  /** With `?feed=ID`, answers with what has gathered since the last call with that ID. */
  async serve<T>(c: Context, access: Access, openFeed: () => Promise<GuardedFeed<T>>): Promise<Response> {
    const open = (): Promise<EventFeed<T>> => this.guard(access, openFeed);
    const id = c.req.query("feed");
    // A buffer is in one process, and the next call to `errand server` may reach another replica.
    if (!id || access.backend.shared) return streamEvents(c, await open());
    const known = this.#buffers.get(id);
    const buffer = known ?? new PollBuffer(open, () => this.#buffers.delete(id));
    this.#buffers.set(id, buffer);
    return c.json({ ...buffer.collect(), fresh: !known } satisfies Batch<unknown>);
  }

  close(id: string): void {
    this.#buffers.get(id)?.close();
  }

  /** Ends a feed when its reader loses the right to it. The caller must run it: it counts as an open stream until it ends. */
  async guard<T>({ caller, backend }: Access, open: () => Promise<GuardedFeed<T>>): Promise<EventFeed<T>> {
    const { feed, isAllowed = async (): Promise<boolean> => true } = await open();
    if (!backend.shared) return feed;
    const { recheckMs } = backend.shared;
    const count = (change: number): void => {
      const now = (this.#open.get(caller.name) ?? 0) + change;
      if (now > STREAMS_EACH) throw new HttpError(429, `you have ${STREAMS_EACH} streams open. Close some`);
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
        await Promise.race([feed((message) => (signal.aborted ? undefined : send(message)), signal), keepChecking()]);
      } catch (error) {
        backend.onFault?.(error);
      } finally {
        over.abort();
        count(-1);
      }
    };
  }
}

/** Holds a feed's messages until they are collected. While it is full, the feed waits. */
class PollBuffer {
  readonly #gone = new AbortController();
  readonly #expiry = setTimeout(() => this.close(), ABANDONED_MS).unref();
  readonly #messages: unknown[] = [];
  readonly #waiting: (() => void)[] = [];
  #end: { readonly error?: unknown } | undefined;

  constructor(
    open: () => Promise<EventFeed<unknown>>,
    private readonly onClose: () => void,
  ) {
    open()
      .then((feed) => feed((message) => this.#put(message), this.#gone.signal))
      .then(
        () => (this.#end = {}),
        (error: unknown) => (this.#end = { error }),
      );
  }

  /** Throws what the feed threw. */
  collect(): Omit<Batch<unknown>, "fresh"> {
    this.#expiry.refresh();
    const messages = this.#take();
    if (this.#end) this.close();
    if (this.#end?.error) throw this.#end.error;
    return { messages, ended: this.#end !== undefined };
  }

  close(): void {
    clearTimeout(this.#expiry);
    this.#gone.abort();
    this.#take();
    this.onClose();
  }

  async #put(message: unknown): Promise<void> {
    if (this.#gone.signal.aborted) return;
    if (this.#messages.push(message) >= BATCH_SIZE) await new Promise<void>((resume) => this.#waiting.push(resume));
  }

  #take(): unknown[] {
    for (const resume of this.#waiting.splice(0)) resume();
    return this.#messages.splice(0);
  }
}

function streamEvents<T>(c: Context, feed: EventFeed<T>): Response {
  // Without it, nginx holds the events back.
  c.header("X-Accel-Buffering", "no");
  return streamSSE(c, async (stream) => {
    const ended = new AbortController();
    stream.onAbort(() => ended.abort());
    const heartbeat = setInterval(() => stream.write(":\n\n"), HEARTBEAT_MS).unref();
    try {
      const { write, flush } = batched((text) => stream.write(text));
      const send: Send<T> = (message) => write(`data: ${JSON.stringify(message)}\n\n`);
      await feed(send, AbortSignal.any([ended.signal, c.req.raw.signal]));
      await flush();
    } finally {
      clearInterval(heartbeat);
      ended.abort();
    }
  });
}

export interface GuardedFeed<T> {
  readonly feed: EventFeed<T>;
  /** Whether the reader still has the rights that the feed was opened with. */
  isAllowed?(): Promise<boolean>;
}
