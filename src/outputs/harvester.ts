import { text } from "node:stream/consumers";
import type { ContainerStateTerminated } from "kubernetes-types/core/v1.js";
import { onAbort } from "../kube/abort.js";
import type { Api } from "../kube/api.js";
import type { Clock } from "../kube/clock.js";
import { hasStatus, messageOf } from "../kube/errors.js";
import type { ContainerStatus, Pod } from "../kube/objects.js";
import { LaneLimiter } from "../kube/queue/limiter.js";
import { COLLECTOR_CONTAINER, launcherOf, ordinaryCollectorOf } from "../model/collector.js";
import type { Collected } from "../model/output.js";
import { invalid, type Result } from "../model/result.js";
import { type Instant, MINUTE, parseTime, SECOND } from "../model/time.js";
import type { Keys } from "./keys.js";

/** How long a node may be out of reach before its pod's output counts as lost. */
const UNREACHABLE_LIMIT_MS = 5 * MINUTE;
const MAX_LOG_BYTES = 16 * 1024 * 1024;
/** The exit code after SIGKILL. */
const KILLED = 137;
const READ_TIMEOUT_MS = 30 * SECOND;
/** Logs that are read at once. While those hang, each other namespace may still read one. */
const READS = { all: 8, perNamespace: 4, spare: 128 };
/** Followed logs are silent until their pod ends, and one that has to wait may be lost, so they get more room. */
const FOLLOWS = { all: 1024, perNamespace: 256, spare: 128 };

interface PendingOutput {
  /** Aborts when the output is no longer wanted. */
  readonly dropped: AbortController;
  firstReadAt?: Instant;
  /** Set if the pod was deleted while its collector ran. */
  followed?: { readonly log: Promise<string>; readonly stop: AbortController };
  result?: Result<Collected>;
}

/** Fetches and opens what collectors sealed. It keeps each result until it is stored, because logs can vanish. */
export class Harvester {
  /** By the key of the run, then by the UID of the pod. */
  readonly #pending = new Map<string, Map<string, PendingOutput>>();
  readonly #client: Api;
  readonly #clock: Clock;
  readonly #keys: Keys;
  readonly #reads: LaneLimiter;
  readonly #follows: LaneLimiter;

  constructor(client: Api, clock: Clock, keys: Keys) {
    this.#client = client;
    this.#clock = clock;
    this.#keys = keys;
    this.#reads = new LaneLimiter(READS.all, READS.perNamespace, { spare: READS.spare, clock });
    this.#follows = new LaneLimiter(FOLLOWS.all, FOLLOWS.perNamespace, { spare: FOLLOWS.spare, clock });
  }

  /** A deleted pod's log goes within a second of its end, but a reader that was already there gets all of it. */
  follow(run: string, pod: Pod): void {
    if (!collectorOf(pod)?.running) return;
    const output = this.#pendingOf(run, pod);
    if (output.followed) return;
    const stop = new AbortController();
    const { signal } = stop;
    const log = this.#follows.run({ lane: pod.metadata.namespace, signal }, () => this.#log(pod, signal, true));
    // If this fails, the log may still be there to read afterwards.
    output.followed = { stop, log: log.catch(() => "") };
  }

  /** Throws while the log is out of reach and may come back. */
  async open(run: string, pod: Pod, taskEndedAt: Instant | undefined): Promise<Result<Collected>> {
    const output = this.#pendingOf(run, pod);
    output.firstReadAt ??= this.#clock.now();
    try {
      output.result ??= await this.#read(pod, output, taskEndedAt);
      return output.result;
    } catch (error) {
      if (!hasStatus(error, 400, 404) && this.#clock.now() - output.firstReadAt < UNREACHABLE_LIMIT_MS) throw error;
      return invalid("OutputLost", `The collector's log cannot be read: ${messageOf(error)}`);
    }
  }

  /** Forgets what one pod sent, or all of the run's. */
  drop(run: string, podUid?: string): void {
    const ofRun = this.#pending.get(run) ?? new Map<string, PendingOutput>();
    for (const uid of podUid === undefined ? [...ofRun.keys()] : [podUid]) {
      ofRun.get(uid)?.followed?.stop.abort();
      ofRun.get(uid)?.dropped.abort();
      ofRun.delete(uid);
    }
    if (ofRun.size === 0) this.#pending.delete(run);
  }

  #pendingOf(run: string, { metadata: { uid } }: Pod): PendingOutput {
    const ofRun = this.#pending.get(run) ?? new Map<string, PendingOutput>();
    const output = ofRun.get(uid) ?? { dropped: new AbortController() };
    this.#pending.set(run, ofRun.set(uid, output));
    return output;
  }

  async #read(pod: Pod, { followed, dropped }: PendingOutput, taskEndedAt = 0): Promise<Result<Collected>> {
    const exit = collectorOf(pod)?.terminated;
    if (!exit || !sawTheEnd(pod, exit, taskEndedAt)) {
      return invalid("OutputLost", `The collector of pod ${pod.metadata.name} was not running when the task ended`);
    }
    const unseal = (sealed: string): Promise<Result<Collected>> => this.#keys.unseal(sealed, pod.metadata.uid);
    const small = await unseal(exit.message ?? "");
    // A message that is whole says all that the log does.
    if (small.kind === "ok" || small.why.reason !== "OutputLost") return small;
    if (followed) {
      const cancel = this.#clock.after(READ_TIMEOUT_MS, () => followed.stop.abort());
      const kept = await unseal(await followed.log.finally(cancel));
      if (kept.kind === "ok") return kept;
    }
    const { signal } = dropped;
    const place = { lane: pod.metadata.namespace, signal };
    return this.#reads.run(place, async () => unseal(await this.#logInTime(pod, signal)));
  }

  async #logInTime(pod: Pod, dropped: AbortSignal): Promise<string> {
    dropped.throwIfAborted();
    const stop = new AbortController();
    const stopListening = onAbort(dropped, () => stop.abort(dropped.reason));
    const cancel = this.#clock.after(READ_TIMEOUT_MS, () =>
      stop.abort(new Error(`no answer within ${READ_TIMEOUT_MS} ms`)),
    );
    try {
      return await this.#log(pod, stop.signal, false);
    } finally {
      cancel();
      stopListening();
    }
  }

  async #log({ metadata }: Pod, signal: AbortSignal, follow: boolean): Promise<string> {
    const options = { container: COLLECTOR_CONTAINER, limitBytes: MAX_LOG_BYTES, follow, signal };
    return text(await this.#client.logs(metadata, options));
  }
}

function collectorOf(pod: Pod): ContainerStatus["state"] {
  const sidecar = pod.status?.initContainerStatuses?.find(({ name }) => name === COLLECTOR_CONTAINER);
  return (sidecar ?? ordinaryCollectorOf(pod))?.state;
}

/** A collector that stopped before the task did has sealed files that were not finished. */
function sawTheEnd(pod: Pod, { exitCode, finishedAt }: ContainerStateTerminated, taskEndedAt: Instant): boolean {
  const launcher = launcherOf(pod)?.state?.terminated;
  // It has waited for the launcher's mark, which comes just before the launcher's own exit.
  if (launcher && exitCode === 0) return true;
  const wereKilledTogether = launcher?.exitCode === KILLED && exitCode === KILLED;
  return (parseTime(finishedAt) ?? 0) + (wereKilledTogether ? SECOND : 0) >= taskEndedAt;
}
