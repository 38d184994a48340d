import http from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { Limiter } from "../kube/queue/limiter.js";
import type { Notification } from "../model/outbox.js";
import { MINUTE, parseTime, SECOND } from "../model/time.js";
import type { Channel, Channels } from "./channels.js";
import { payloadOf } from "./formats.js";
import { type Failure, failureOf } from "./replies.js";

interface Patience {
  /** For one try. */
  readonly timeoutMs: number;
  /** The wait after the first failure. It doubles each time. */
  readonly delayMs: number;
  readonly maxDelayMs: number;
  /** From the time of the event. However old, a notification is tried once, if its turn comes within this long. */
  readonly giveUpAfterMs: number;
}

const PATIENCE: Patience = { timeoutMs: 10 * SECOND, delayMs: SECOND, maxDelayMs: MINUTE, giveUpAfterMs: 30 * MINUTE };

/** So that a backlog cannot flood an endpoint, nor a hung one use up our sockets. */
const SOCKETS_PER_CHANNEL = 4;

const BACKLOG: Failure = { why: "the channel is too slow for this namespace's notifications", next: "giveUp" };
const RETIRED: Failure = { why: "HTTP 410: the endpoint is retired; give the channel another url", next: "giveUp" };

/** Delivers notifications over HTTP. It uses Node's default agents, which follow the process's proxy settings. */
export class WebhookSender {
  readonly #channels: () => Promise<Channels>;
  readonly #patience: Patience;
  readonly #slots = new Map<string, Limiter>();
  /** The URLs that have answered 410. */
  readonly #retired = new Set<string>();
  /** For each URL that has answered 429, until when it wants nothing. */
  readonly #throttledUntil = new Map<string, number>();

  constructor(channels: () => Promise<Channels>, patience: Patience = PATIENCE) {
    this.#channels = channels;
    this.#patience = patience;
  }

  /** Resolves when the notification has arrived, or else with why it was given up. That never quotes a URL or a reply. */
  async deliver(notification: Notification, namespace = ""): Promise<string | undefined> {
    const { delayMs, maxDelayMs, giveUpAfterMs } = this.#patience;
    const giveUpAt = Math.min(parseTime(notification.time) ?? 0, Date.now()) + giveUpAfterMs;
    const firstTryBy = Date.now() + giveUpAfterMs;
    let last: { channel: Channel; failure: Failure | undefined } | undefined;
    for (let waitMs = delayMs; ; waitMs = Math.min(waitMs * 2, maxDelayMs)) {
      const channel = (await this.#channels()).get(notification.channel);
      if (!channel) return "the operator has no such channel; add it to the --channels file";
      const failure = await this.#slotsOf(notification.channel).run({ lane: namespace }, async () => {
        if (Date.now() > firstTryBy) return { ...BACKLOG, why: last?.failure?.why ?? BACKLOG.why };
        if (last?.failure?.next === "reauthorize" && isSame(last.channel, channel)) return last.failure;
        const objection = this.#objection(channel.url);
        if (objection) return objection;
        last = { channel, failure: await this.#try(notification, channel) };
        this.#heed(channel.url, last.failure);
        return last.failure;
      });
      if (!failure) return undefined;
      if (failure.next === "giveUp" || failure.next === "retire") return failure.why;
      const pauseMs = Math.max(waitMs, failure.retryAfterMs ?? 0);
      if (Date.now() + pauseMs > (last ? giveUpAt : firstTryBy)) return failure.why;
      await sleep(pauseMs, undefined, { ref: false });
    }
  }

  #slotsOf(channel: string): Limiter {
    const slots = this.#slots.get(channel) ?? new Limiter({ capacity: SOCKETS_PER_CHANNEL });
    this.#slots.set(channel, slots);
    return slots;
  }

  /** What an earlier reply from the URL, to any notification, says against sending now. */
  #objection({ href }: URL): Failure | undefined {
    if (this.#retired.has(href)) return RETIRED;
    const retryAfterMs = (this.#throttledUntil.get(href) ?? 0) - Date.now();
    return retryAfterMs > 0 ? { why: "HTTP 429", next: "throttle", retryAfterMs } : undefined;
  }

  #heed({ href }: URL, failure: Failure | undefined): void {
    if (failure?.next === "retire") this.#retired.add(href);
    if (failure?.next !== "throttle") return;
    const until = Date.now() + (failure.retryAfterMs ?? 0);
    this.#throttledUntil.set(href, Math.max(until, this.#throttledUntil.get(href) ?? 0));
  }

  #try(notification: Notification, { url, format, headers }: Channel): Promise<Failure | undefined> {
    const protocol = url.protocol === "https:" ? https : http;
    const payload = payloadOf(notification, format);
    const { timeoutMs } = this.#patience;
    return new Promise((resolve) => {
      const request = protocol.request(url, { method: "POST", headers: { ...headers, ...payload.headers } });
      const end = (failure: Failure | undefined): void => {
        clearTimeout(timer);
        resolve(failure);
        request.destroy();
      };
      const broken = (why: string): void => end({ why, next: "retry" });
      const timer = setTimeout(broken, timeoutMs, `no answer within ${timeoutMs} ms`);
      request.on("error", (error: NodeJS.ErrnoException) => broken(error.code ?? "the connection failed"));
      request.on("response", ({ statusCode = 0, headers: { "retry-after": retryAfter } }) => {
        end(failureOf(statusCode, retryAfter, Date.now()));
      });
      request.end(payload.body);
    });
  }
}

function isSame(a: Channel, b: Channel): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}
