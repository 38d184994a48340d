import { COLLECTOR_CONTAINER } from "../dialects/shared/pod/collector.js";
import { type Pod, pods } from "../kube/objects.js";
import { placeOf } from "./actions.js";
import type { Cluster } from "./cluster.js";
import { containersOf, linesOf, restartsKept } from "./container-logs.js";
import { explainError } from "./errors.js";
import type { FoundRun } from "./find.js";
import { detailOfRun } from "./runs.js";
import type { AttemptSummary, LogLine, RunDetail } from "./types.js";

export interface LogReader {
  /** The next line waits for the promise, so a slow reader slows the stream. */
  onLine(line: LogLine): Promise<void> | void;
  /** Something is missing or late, but the rest goes on. */
  onWarning(message: string): void;
  /** Called once, after the last line. */
  onEnd?(coverage: Coverage): void;
  /** Only the end of each container's log. */
  readonly tail?: number;
  /** Only this step, this attempt of each index, or this index. */
  readonly step?: string;
  readonly attempt?: number;
  readonly index?: number;
}

export interface Coverage {
  /** How many logs there were to read. */
  readonly logs: number;
  /** The attempts that ran, but whose pods no longer exist. */
  readonly gone: readonly AttemptSummary[];
}

type Source = Omit<LogLine, "text">;

/** What a run has printed so far. */
export async function readLogs(cluster: Cluster, found: FoundRun, reader: LogReader): Promise<void> {
  const { adapter, ref } = placeOf(found);
  const labelSelector = adapter.podsOf(found.run.object, ref);
  const logs = new RunLogs(cluster, reader, false);
  logs.open(
    detailOfRun(adapter, found.run),
    await cluster.client.list(pods, { namespace: ref.namespace, labelSelector }),
  );
  await logs.drain();
}

/** Reads the log of each start of each container of a run once. */
export class RunLogs {
  readonly #opened = new Set<string>();
  /** The logs in one lane, such as a container's successive attempts, are read one after another. */
  readonly #lanes = new Map<string, Promise<void>>();
  readonly #attemptsWithPods = new Set<string>();
  #attempts: readonly AttemptSummary[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly reader: LogReader,
    private readonly follow: boolean,
  ) {}

  /** Takes up the containers that have started, or started again, since it was last called. */
  open(run: RunDetail, present: Iterable<Pod>): void {
    const byWorkload = new Map<string, Pod[]>();
    const oldestFirst = [...present].sort((a, b) =>
      a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp),
    );
    for (const pod of oldestFirst) {
      const name = jobOf(pod) ?? pod.metadata.name;
      byWorkload.set(name, [...(byWorkload.get(name) ?? []), pod]);
    }
    const { step: onlyStep, attempt: onlyNumber, index: onlyIndex } = this.reader;
    this.#attempts = run.attempts.filter(
      ({ step, number, index, resumed }) =>
        !resumed && step === (onlyStep ?? step) && number === (onlyNumber ?? number) && index === (onlyIndex ?? index),
    );
    for (const attempt of this.#attempts) {
      for (const pod of byWorkload.get(attempt.name) ?? []) {
        this.#attemptsWithPods.add(attempt.name);
        for (const source of sourcesOf(run, attempt, pod, onlyStep)) this.#enqueue(pod, source);
      }
    }
  }

  /** Resolves when the logs taken up so far have ended. */
  async drain(): Promise<void> {
    await Promise.all(this.#lanes.values());
    const gone = this.#attempts.filter(({ name, startTime }) => startTime && !this.#attemptsWithPods.has(name));
    this.reader.onEnd?.({ logs: this.#opened.size, gone });
  }

  #enqueue(pod: Pod, source: Source): void {
    const key = `${pod.metadata.uid}/${source.container}/${source.restart}`;
    if (this.#opened.has(key)) return;
    this.#opened.add(key);
    const lane = this.follow ? source.label : "";
    const done = (this.#lanes.get(lane) ?? Promise.resolve())
      .then(() => this.#read(pod, source))
      .catch((error: unknown) => {
        if (this.cluster.signal.aborted) return;
        this.reader.onWarning(`Cannot read all the log of pod ${source.pod}: ${explainError(error)}`);
      });
    this.#lanes.set(lane, done);
  }

  async #read(pod: Pod, source: Source): Promise<void> {
    const { cluster, follow, reader } = this;
    for await (const text of linesOf(cluster, pod, source, { follow, tailLines: reader.tail })) {
      await reader.onLine({ ...source, text });
    }
  }
}

/** By label, since a pod that outlives its Job no longer has it as an owner. */
function jobOf({ metadata }: Pod): string | undefined {
  const job = metadata.labels?.["batch.kubernetes.io/job-name"];
  // A pod that was made directly may have the label from its template, but its name is not generated.
  return metadata.generateName ? job : undefined;
}

/** The collector's log holds nothing but sealed outputs. */
function sourcesOf(run: RunDetail, { step, index, number }: AttemptSummary, pod: Pod, onlyStep?: string): Source[] {
  const { indexes = 1 } = run.steps?.find(({ name }) => name === step) ?? run;
  const own = containersOf(pod).filter(({ name }) => name !== COLLECTOR_CONTAINER);
  const origin = jobOf(pod) ? pod.metadata.name : indexes > 1 ? `${index}` : undefined;
  return own.flatMap((status) => {
    const container = status.name;
    const parts = [step === onlyStep ? undefined : step, origin, own.length > 1 ? container : undefined];
    const label = parts.filter((part) => part !== undefined).join("/");
    const source = { pod: pod.metadata.name, container, step, index, attempt: number, label };
    return restartsKept(status).map((restart) => ({ ...source, restart }));
  });
}
