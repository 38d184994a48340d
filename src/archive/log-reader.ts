/** Reads the log of one start of a container to its end, through broken streams, rotations and a kubelet's absence. */
import type { Readable } from "node:stream";
import { containersOf, REMOVED } from "../client/container-logs.js";
import { onAbort } from "../kube/abort.js";
import type { Api } from "../kube/api.js";
import { backoffMs, endsWithin, pause } from "../kube/backoff.js";
import { systemClock } from "../kube/clock.js";
import { hasStatus, messageOf } from "../kube/errors.js";
import { type ContainerStatus, pods } from "../kube/objects.js";
import type { Limiter } from "../kube/queue/limiter.js";
import { HOUR, type Instant, parseTime, SECOND } from "../model/time.js";
import type { FairBudget } from "./fair-budget.js";
import { LogParser, sinceTimeOf } from "./log-parser.js";
import type { OpenLog } from "./open-log.js";

/** What all readers share. */
export interface ReaderLimits {
  /** The streams that stay open while containers run. A reader that gets none asks again every few seconds. */
  readonly streams: FairBudget;
  /** The requests that are being opened, or that read only what is there. */
  readonly requests: Limiter;
}

export const GONE = "it was gone before it could be archived";
export const ROTATED = "the kubelet may have rotated the log before it was read";

const RETRY = { firstMs: SECOND, maxMs: 10 * SECOND };
/** How long the log of a finished run is tried for. */
const GIVE_UP_AFTER_MS = HOUR;
/** A kubelet that has just started knows no pods yet, so it has to say this often that it has no such log. */
const MAX_REFUSALS = 5;
/** A stream of a container that has ended is given up after this long without a byte. */
const STALL_MS = 15 * SECOND;
/** A stream that is not read for longer can miss a whole rotated file. Reopening it shows such a gap. */
const LONGEST_STANDSTILL_MS = 5 * SECOND;
/** For this long after a pod was seen, no new pod can have taken its name. */
const NAME_IS_SAFE_MS = 10 * SECOND;
/**
 * A container that had run for this long before it was read may have filled a file. Any less would mark sound logs: a
 * kubelet takes a second to report a start, and gives its time in whole seconds.
 */
const LATE_MS = 3 * SECOND;
/** A first line this near to its container's start, which is in whole seconds, is the first. */
const FIRST_LINE_MS = 2 * SECOND;

type ReadOutcome =
  /** The reply came to its end. */
  | { readonly kind: "read" }
  /** The pod or that start of its container is no more. */
  | { readonly kind: "gone" }
  /** The kubelet or the API server says that there is no such log. */
  | { readonly kind: "refused"; readonly why: string }
  | { readonly kind: "failed"; readonly why: string };

export class LogReader {
  /** Why the last try failed. */
  problem: string | undefined;
  /** The container's, as last seen. */
  #restartCount: number;
  #startedAt: Instant | undefined;
  #finishedAt: Instant | undefined;
  #hasEnded = false;
  #seenAt = -Infinity;
  #node = "";
  #runEndedAt: Instant | undefined;
  #isUrgent = false;
  /** The last stream that followed the container came to its end, which it does when the container has. */
  #wasFollowedToEnd = false;
  #isOpen = false;
  #onOpen: (() => void)[] = [];
  /** Ends the current backoff or stream early, because the container's state has changed. */
  #interrupt = (): void => {};

  constructor(
    readonly log: OpenLog,
    private readonly client: Api,
    private readonly limits: ReaderLimits,
  ) {
    this.#restartCount = log.state.origin.restart;
  }

  see({ restartCount, state, lastState }: ContainerStatus, node = ""): void {
    const behind = restartCount - this.log.state.origin.restart;
    const current = state?.terminated?.startedAt
      ? state.terminated
      : state?.running
        ? undefined
        : lastState?.terminated;
    const exit = behind === 0 ? current : behind === 1 ? lastState?.terminated : undefined;
    this.#restartCount = Math.max(this.#restartCount, restartCount);
    this.#startedAt ??= parseTime(exit?.startedAt ?? (behind === 0 ? state?.running?.startedAt : undefined));
    this.#finishedAt ??= parseTime(exit?.finishedAt);
    this.#seenAt = performance.now();
    this.#node = node;
    if (this.#hasEnded || (behind <= 0 && state?.running)) return;
    this.#hasEnded = true;
    this.#interrupt();
  }

  /** The pod will not be observed again. A container that still runs is followed to its end. */
  runEnded(): void {
    this.#runEndedAt ??= Date.now();
    this.#interrupt();
  }

  /** Resolves once deleting the pod loses nothing, or a try at that has failed. */
  untilFollowed(): Promise<void> {
    if (this.#isOpen || this.log.state.isClosed) return Promise.resolve();
    this.#isUrgent = true;
    this.#interrupt();
    return new Promise((resolve) => this.#onOpen.push(resolve));
  }

  /** Resolves when the log is closed, or `signal` aborts. */
  async readToEnd(signal: AbortSignal): Promise<void> {
    const { log, limits } = this;
    const { memory, namespace } = log.owner;
    let [tries, refusals] = [0, 0];
    while (!log.state.isClosed) {
      await memory.untilRoom(namespace);
      const isOver = this.#runEndedAt !== undefined;
      const isLast = this.#hasEnded || (isOver && this.#wasFollowedToEnd);
      const follow = !isLast && (isOver || this.#isUrgent || limits.streams.hasRoom(namespace));
      const { size } = log.state;
      const outcome = await this.#try(follow, signal);
      this.#opened(false);
      if (signal.aborted) return;

      this.problem = "why" in outcome ? outcome.why : undefined;
      refusals = outcome.kind === "refused" ? refusals + 1 : 0;
      const isGone =
        outcome.kind === "gone" || (refusals >= (this.#wasFollowedToEnd ? 1 : MAX_REFUSALS) && (isLast || isOver));
      if (isGone || this.#isOverdue() || (isLast && outcome.kind === "read")) return this.#close(outcome);

      if (outcome.kind === "read") this.#wasFollowedToEnd = follow;
      else if (outcome.kind === "failed") this.#wasFollowedToEnd = false;
      tries = follow && log.state.size > size ? 0 : tries + 1;
      const isAtEnd = outcome.kind === "read" && (this.#hasEnded || this.#runEndedAt !== undefined);
      if (!isAtEnd) await this.#pause(backoffMs(RETRY, tries, systemClock), signal);
    }
  }

  #close(outcome: ReadOutcome): void {
    const isWhole = outcome.kind === "read" || (outcome.kind !== "failed" && this.#wasFollowedToEnd);
    if (!isWhole) this.log.mark("why" in outcome ? `it could not be read: ${outcome.why}` : GONE);
    this.log.close();
  }

  async #pause(ms: number, signal: AbortSignal): Promise<void> {
    const alerted = new AbortController();
    this.#interrupt = (): void => alerted.abort();
    const stopListening = onAbort(signal, this.#interrupt);
    await pause(ms, alerted.signal);
    stopListening();
  }

  #opened(isOpen: boolean): void {
    this.#isOpen = isOpen;
    for (const resolve of this.#onOpen.splice(0)) resolve();
  }

  async #try(follow: boolean, signal: AbortSignal): Promise<ReadOutcome> {
    const { streams, requests } = this.limits;
    const { namespace } = this.log.owner;
    const claim = { lane: namespace, flow: `${namespace} ${this.#node}`, signal };
    const isPresent = (): Promise<boolean> => this.#refresh(signal).catch(() => true);
    const read = async (stream: Readable | undefined): Promise<ReadOutcome> => {
      const error = stream && (await this.#consume(stream, follow));
      if (error === undefined || REMOVED.test(error)) return { kind: "gone" };
      if (error === "") return { kind: "read" };
      // A node can be out of inotify instances, which only a stream that follows needs.
      if (follow && /watch/.test(error)) return { kind: "failed", why: error };
      return (await isPresent()) ? { kind: "refused", why: error } : { kind: "gone" };
    };
    if (follow) streams.take(namespace, 1);
    try {
      if (!follow) return await requests.run(claim, async () => read(await this.#open(follow, signal)));
      return await read(await requests.run(claim, () => this.#open(follow, signal)));
    } catch (error) {
      if (!hasStatus(error, 400, 403, 404)) return { kind: "failed", why: messageOf(error) };
      return (await isPresent()) ? { kind: "refused", why: error.message } : { kind: "gone" };
    } finally {
      if (follow) streams.release(namespace, 1);
    }
  }

  /** Undefined if the log is gone. */
  async #open(follow: boolean, signal: AbortSignal): Promise<Readable | undefined> {
    const { origin, position } = this.log.state;
    const { pod: name, container, restart, mayRestart } = origin;
    const asked = this.#restartCount;
    if (asked - restart > 1) return undefined;
    const sinceTime = position && sinceTimeOf(position);
    const options = { container, follow, previous: asked > restart, timestamps: true, sinceTime, signal };
    const stream = await this.client.logs({ namespace: this.log.owner.namespace, name }, options);
    // A log is asked for by its pod's name, as "the latest" or "the previous". Any of these may be another's by now.
    const isRecent = performance.now() - this.#seenAt < NAME_IS_SAFE_MS;
    if (isRecent && !mayRestart) return stream;
    try {
      const isOurs = (await this.#refresh(signal)) || isRecent;
      if (isOurs && this.#restartCount === asked) return stream;
      stream.destroy();
      return isOurs ? this.#open(follow, signal) : undefined;
    } catch (error) {
      stream.destroy();
      throw error;
    }
  }

  /** Reads the pod again. False if it is gone. */
  async #refresh(signal: AbortSignal): Promise<boolean> {
    const { pod: name, podUid, container } = this.log.state.origin;
    const pod = await this.client.get(pods, { namespace: this.log.owner.namespace, name }, { signal });
    if (pod?.metadata.uid !== podUid) return false;
    const status = containersOf(pod).find((each) => each.name === container);
    if (status) this.see(status, pod.spec.nodeName);
    return true;
  }

  /** Gives the error that the kubelet wrote at the end, or the empty string. */
  async #consume(stream: Readable, follow: boolean): Promise<string> {
    const { log } = this;
    const { memory, namespace } = log.owner;
    const from = log.state.position;
    const parser = new LogParser(from);
    const isLate = !from && this.#isLate();
    let isChecked = false;
    const checkStart = (): void => {
      isChecked = true;
      const isPrompt = Date.parse(parser.firstTime ?? "") - (this.#startedAt ?? 0) <= FIRST_LINE_MS;
      if (from ? !parser.overlaps : isLate && !isPrompt) log.mark(ROTATED);
    };
    const stall = setTimeout(() => {
      if (!follow || this.#hasEnded || this.#isOverdue()) stream.destroy(new Error("the kubelet stopped sending"));
      else if (this.#runEndedAt !== undefined) stall.refresh();
    }, STALL_MS);
    this.#interrupt = (): void => void stall.refresh();
    if (follow) this.#opened(true);
    try {
      for await (const chunk of stream) {
        if (!memory.hasRoom(namespace) && !(await endsWithin(memory.untilRoom(namespace), LONGEST_STANDSTILL_MS))) {
          throw new Error("the memory for logs is full, since the database does not take them");
        }
        if (this.#isOverdue()) throw new Error("its container outlived the run");
        stall.refresh();
        const printed = parser.parse(chunk);
        if (!isChecked && printed.length > 0) checkStart();
        log.append(printed, parser.position);
      }
    } finally {
      this.#interrupt = (): void => {};
      clearTimeout(stall);
    }
    // A file that is empty after a rotation hides nothing from a reader that had come to the end.
    if (!isChecked && !parser.error && !this.#wasFollowedToEnd) checkStart();
    return parser.error;
  }

  #isOverdue(): boolean {
    return Date.now() - (this.#runEndedAt ?? Infinity) > GIVE_UP_AFTER_MS;
  }

  /** The kubelet rotates only the logs of running containers. One that could not start is said to have in 1970. */
  #isLate(): boolean {
    return !!this.#startedAt && (this.#finishedAt ?? Date.now()) - this.#startedAt >= LATE_MS;
  }
}
