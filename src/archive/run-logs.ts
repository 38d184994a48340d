/** The logs of one run: a reader for each start of each container that has been seen. */
import { containersOf, restartsKept } from "../client/container-logs.js";
import type { Api } from "../kube/api.js";
import type { Pod } from "../kube/objects.js";
import { isOurContainer } from "../model/collector.js";
import { LogReader, type ReaderLimits } from "./log-reader.js";
import { idOf, type LogOwner, type LogState, OpenLog } from "./open-log.js";

export class RunLogReaders {
  /** By attempt, then by the log's ID. */
  readonly #readers = new Map<string, Map<string, LogReader>>();
  readonly #reading: Promise<void>[] = [];
  readonly #seen = new WeakSet<Pod>();
  readonly #stopped = new AbortController();
  /** The pods that were seen before it was known how far their logs have been read, by UID. */
  #early: Map<string, [attempt: string, pod: Pod]> | undefined = new Map();

  constructor(
    private readonly owner: LogOwner,
    private readonly client: Api,
    private readonly limits: ReaderLimits,
  ) {}

  get readers(): LogReader[] {
    return [...this.#readers.values()].flatMap((own) => [...own.values()]);
  }

  get isResumed(): boolean {
    return !this.#early;
  }

  /** Nothing is read until this has said what earlier leaders have stored. */
  resume(stored: readonly LogState[]): void {
    const early = this.#early ?? [];
    this.#early = undefined;
    for (const state of stored) this.#start(state);
    for (const [, [attempt, pod]] of early) this.see(attempt, pod);
  }

  has(attempt: string): boolean {
    return this.#readers.has(attempt);
  }

  see(attempt: string, pod: Pod): void {
    const { name, uid: podUid, creationTimestamp: podCreated } = pod.metadata;
    this.#early?.set(podUid, [attempt, pod]);
    if (this.#early || this.#seen.has(pod)) return;
    this.#seen.add(pod);
    const own = containersOf(pod).filter((status) => !isOurContainer(status.name));
    const containers = own.map((status) => status.name);
    for (const status of own) {
      const ofPod = { attempt, pod: name, podUid, podCreated, containers };
      const common = { ...ofPod, container: status.name, mayRestart: mayRestart(pod, status.name) };
      for (let restart = 0; restart <= Math.max(-1, ...restartsKept(status)); restart++) {
        const origin = { ...common, restart };
        const reader = this.#readers.get(attempt)?.get(idOf(origin)) ?? this.#start({ origin, size: 0, gaps: [] });
        reader.see(status, pod.spec.nodeName);
      }
    }
  }

  untilFollowed(attempt: string): Promise<unknown> {
    return Promise.all([...(this.#readers.get(attempt)?.values() ?? [])].map((reader) => reader.untilFollowed()));
  }

  /** Call it when the run has finished. Resolves once every log is closed. */
  readToEnd(): Promise<unknown> {
    for (const reader of this.readers) reader.runEnded();
    return Promise.all(this.#reading);
  }

  stop(): void {
    // Aborting makes an error, which is dear, and most runs have nothing left to stop.
    if (this.readers.some(({ log }) => !log.state.isClosed)) this.#stopped.abort();
  }

  #start(state: LogState): LogReader {
    const { attempt } = state.origin;
    const reader = new LogReader(new OpenLog(this.owner, state), this.client, this.limits);
    this.#readers.set(attempt, (this.#readers.get(attempt) ?? new Map()).set(idOf(state.origin), reader));
    // Even an empty log is written, so that the next leader knows of it.
    if (state.size === 0) this.owner.onChange(reader.log);
    this.#reading.push(reader.readToEnd(this.#stopped.signal));
    return reader;
  }
}

function mayRestart({ spec }: Pod, container: string): boolean {
  const own = [...(spec.initContainers ?? []), ...spec.containers].find(({ name }) => name === container);
  return spec.restartPolicy !== "Never" || own?.restartPolicy !== undefined;
}
