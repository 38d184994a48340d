/**
 * Carries a feed of messages to its reader. A browser opens only six connections to a server, for all its windows
 * together, so the page collects its messages with short calls. Any other reader gets server-sent events.
 */
import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import { SECOND } from "../model/time.js";
import { BATCH_SIZE, type Batch } from "./protocol.js";

export type Send<T> = (message: T) => Promise<void>;

/** Starts from the whole truth, so a reader that comes back has missed nothing. `gone` aborts when the reader leaves. */
export type Feed<T> = (send: Send<T>, gone: AbortSignal) => Promise<void>;

const HEARTBEAT_MS = 10 * SECOND;
const ABANDONED_MS = 20 * SECOND;

export class Feeds {
  readonly #mailboxes = new Map<string, Mailbox>();

  /** With `?feed=ID`, answers with what has gathered since the last call with that ID. */
  async serve<T>(c: Context, open: () => Promise<Feed<T>>): Promise<Response> {
    const id = c.req.query("feed");
    if (!id) return streamEvents(c, await open());
    const known = this.#mailboxes.get(id);
    const mailbox = known ?? new Mailbox(open, () => this.#mailboxes.delete(id));
    this.#mailboxes.set(id, mailbox);
    return c.json({ ...mailbox.collect(), fresh: !known } satisfies Batch<unknown>);
  }

  close(id: string): void {
    this.#mailboxes.get(id)?.close();
  }
}

/** Holds a feed's messages until they are collected. While it is full, the feed waits. */
class Mailbox {
  readonly #gone = new AbortController();
  readonly #expiry = setTimeout(() => this.close(), ABANDONED_MS).unref();
  readonly #messages: unknown[] = [];
  readonly #waiting: (() => void)[] = [];
  #end: { readonly error?: unknown } | undefined;

  constructor(
    open: () => Promise<Feed<unknown>>,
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

export function streamEvents<T>(c: Context, feed: Feed<T>): Response {
  // Without it, nginx holds the events back.
  c.header("X-Accel-Buffering", "no");
  return streamSSE(c, async (stream) => {
    const ended = new AbortController();
    stream.onAbort(() => ended.abort());
    const heartbeat = setInterval(() => stream.write(":\n\n"), HEARTBEAT_MS).unref();
    try {
      const send: Send<T> = (message) => stream.writeSSE({ data: JSON.stringify(message) });
      await feed(send, AbortSignal.any([ended.signal, c.req.raw.signal]));
    } finally {
      clearInterval(heartbeat);
      ended.abort();
    }
  });
}

export interface GuardedFeed<T> {
  readonly feed: Feed<T>;
  /** Whether the reader still has the rights that the feed was opened with. */
  isAllowed?(): Promise<boolean>;
}
