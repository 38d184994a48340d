import http from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { Limiter } from "../kube/queue/limiter.js";
import { followsAlarms, type Notification } from "../model/outbox.js";
import { DAY, MINUTE, parseTime, SECOND } from "../model/time.js";
import type { Channel, Channels, HttpChannel } from "./channels.js";
import type { DeliveryOptions, DeliveryOutcome, NotificationSender } from "./dispatcher.js";
import { payloadOf, withLink } from "./formats.js";
import { type Failure, failureOf } from "./replies.js";

export interface RetryPolicy {
  /** For one try. */
  readonly timeoutMs: number;
  /** The wait after the first failure. It doubles each time. */
  readonly delayMs: number;
  readonly maxDelayMs: number;
  /** From the time of the event. Failures that last this long are reported, and the retries go on. */
  readonly reportAfterMs: number;
  /** From the time of the event. However old, a notification is tried once, if its turn comes within this long. */
  readonly giveUpAfterMs: number;
}

export const RETRY_POLICY: RetryPolicy = {
  timeoutMs: 10 * SECOND,
  delayMs: SECOND,
  maxDelayMs: MINUTE,
  reportAfterMs: 5 * MINUTE,
  giveUpAfterMs: DAY,
};

/** So that a backlog cannot flood an endpoint, nor a hung one use up our sockets. */
const SOCKETS_PER_CHANNEL = 4;
const MAX_RESOLVED = 10_000;

const BACKLOG: Failure = { why: "the channel is too slow for this namespace's notifications", next: "giveUp" };
const RETIRED: Failure = { why: "HTTP 410: the endpoint is retired; give the channel another url", next: "giveUp" };
const NO_CHANNEL: Failure = { why: "the operator has no such channel; add it to the --channels file", next: "retry" };

/** Delivers notifications. For HTTP it uses Node's default agents, which follow the process's proxy settings. */
export class ChannelSender implements NotificationSender {
  readonly #slots = new Map<string, Limiter>();
  /** The endpoints that have answered 410. */
  readonly #retired = new Set<string>();
  /** For each endpoint that has answered 429, until when it wants nothing. */
  readonly #throttledUntil = new Map<string, number>();
  /** The incidents that were last told to resolve. To repeat that at each success would use up PagerDuty's rate. */
  readonly #resolved = new Set<string>();

  constructor(
    private readonly channels: () => Promise<Channels>,
    private readonly serverUrl?: string,
    private readonly policy = RETRY_POLICY,
  ) {}

  async deliver(
    notification: Notification,
    { namespace = "", superseded, onDelay }: DeliveryOptions = {},
  ): Promise<DeliveryOutcome> {
    const { delayMs, maxDelayMs, reportAfterMs, giveUpAfterMs } = this.policy;
    const since = Math.min(parseTime(notification.time) ?? 0, Date.now());
    const firstTryBy = Date.now() + Math.max(giveUpAfterMs, maxDelayMs);
    const served = new Set<string>();
    let last: { channel: Channel; failure: Failure | undefined } | undefined;
    const attempt = async (channel: Channel): Promise<Failure | undefined> => {
      if (Date.now() > firstTryBy) return { ...BACKLOG, why: last?.failure?.why ?? BACKLOG.why };
      if (last?.failure?.next === "reauthorize" && isSame(last.channel, channel)) return last.failure;
      const heldBack = this.#whyHeldBack(channel);
      if (heldBack) return heldBack;
      last = { channel, failure: await this.#send(withLink(notification, this.serverUrl), channel, served) };
      this.#noteReply(notification, channel, last.failure);
      return last.failure;
    };
    for (let waitMs = delayMs; !superseded?.aborted; waitMs = Math.min(waitMs * 2, maxDelayMs)) {
      const channel = (await this.channels()).get(notification.channel);
      if (channel && !this.#isNeeded(notification, channel)) break;
      const failure = channel
        ? await this.#slotsOf(notification.channel).run({ lane: namespace }, () => attempt(channel))
        : NO_CHANNEL;
      if (!failure) return { result: "delivered" };
      const pauseMs = Math.max(waitMs, failure.retryAfterMs ?? 0);
      const isLate = Date.now() + pauseMs > (last || !channel ? since + giveUpAfterMs : firstTryBy);
      if (isLate || failure.next === "giveUp" || failure.next === "retire")
        return { result: "dropped", why: failure.why };
      if (!channel || Date.now() + pauseMs > since + reportAfterMs) onDelay?.(failure.why);
      await sleep(pauseMs, undefined, { ref: false, signal: superseded }).catch(() => {});
    }
    return { result: "needless" };
  }

  /** A run does not know its channels' formats, so it also stores its events for those that follow alarms. */
  #isNeeded(notification: Notification, channel: Channel): boolean {
    const { alarm } = notification;
    if (followsAlarms(channel.format) !== (alarm !== undefined)) return false;
    if (channel.format === "ping") return alarm === "clear";
    return alarm !== "clear" || !this.#resolved.has(incidentOf(notification, channel));
  }

  #slotsOf(channel: string): Limiter {
    const slots = this.#slots.get(channel) ?? new Limiter({ capacity: SOCKETS_PER_CHANNEL });
    this.#slots.set(channel, slots);
    return slots;
  }

  /** What an earlier reply from the endpoint, to any notification, says against sending now. */
  #whyHeldBack(channel: Channel): Failure | undefined {
    if (this.#retired.has(endpointOf(channel))) return RETIRED;
    const retryAfterMs = (this.#throttledUntil.get(endpointOf(channel)) ?? 0) - Date.now();
    return retryAfterMs > 0 ? { why: "HTTP 429", next: "throttle", retryAfterMs } : undefined;
  }

  #noteReply(notification: Notification, channel: Channel, failure: Failure | undefined): void {
    if (this.#resolved.size >= MAX_RESOLVED) this.#resolved.clear();
    // A trigger that got no answer may have opened an incident all the same.
    if (notification.alarm === "raise") this.#resolved.delete(incidentOf(notification, channel));
    if (notification.alarm === "clear" && !failure) this.#resolved.add(incidentOf(notification, channel));
    const endpoint = endpointOf(channel);
    if (failure?.next === "retire") this.#retired.add(endpoint);
    if (failure?.next !== "throttle") return;
    const until = Date.now() + (failure.retryAfterMs ?? 0);
    this.#throttledUntil.set(endpoint, Math.max(until, this.#throttledUntil.get(endpoint) ?? 0));
  }

  async #send(notification: Notification, channel: Channel, served: Set<string>): Promise<Failure | undefined> {
    const { timeoutMs } = this.policy;
    if (channel.format !== "email") return post(notification, channel, timeoutMs);
    return (await import("./email.js")).sendMail(notification, channel, served, timeoutMs);
  }
}

function post(notification: Notification, channel: HttpChannel, timeoutMs: number): Promise<Failure | undefined> {
  const { url, headers } = channel;
  const protocol = url.protocol === "https:" ? https : http;
  const payload = payloadOf(notification, channel);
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

/** All of PagerDuty's services share one URL, and each has its own rate. */
function endpointOf(channel: Channel): string {
  return channel.format === "pagerduty" ? `${channel.url} ${channel.routingKey}` : channel.url.href;
}

function incidentOf({ source }: Notification, channel: Channel): string {
  return `${endpointOf(channel)} ${source}`;
}

/** `sameJson` would take any two URLs for equal. */
function isSame(a: Channel, b: Channel): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}
