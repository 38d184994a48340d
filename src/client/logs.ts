import { type Pod, pods } from "../kube/objects.js";
import type { Cluster } from "./cluster.js";
import { linesOf } from "./container-logs.js";
import { explainError } from "./errors.js";
import type { FoundRun } from "./find.js";
import type { TimedLine } from "./log-lines.js";
import { isChosen, type LogChoice, type LogSource, podsByAttempt, sourceOf, sourcesOf } from "./log-sources.js";
import { hasPods } from "./steps.js";
import type { AttemptSummary, Coverage, RunDetail, RunEvent } from "./types.js";
import { count } from "./words.js";

export interface LogReadOptions extends LogChoice {
  /** Go on until the run has finished. Without it, the logs are read one after another, so that their lines do not mix. */
  readonly follow: boolean;
  /** Only the end of each container's log. */
  readonly tail?: number;
}

/** Reads the log of each start of each container of a run once. */
export class RunLogReader {
  readonly #opened = new Set<string>();
  /** The logs in one lane, such as a container's successive attempts, are read one after another. */
  readonly #lanes = new Map<string, Promise<void>>();
  readonly #attemptsWithPods = new Set<string>();
  readonly #tails = new Set<string>();
  #run: RunDetail | undefined;
  #attempts: readonly AttemptSummary[] = [];

  constructor(
    private readonly cluster: Cluster,
    readonly options: LogReadOptions,
    /** The next line waits for the promise, so a slow reader slows the stream. */
    private readonly send: (event: RunEvent) => Promise<void> | void,
  ) {}

  /** Takes up the containers that have started, or started again, since it was last called. */
  open(run: RunDetail, present: Iterable<Pod>): void {
    this.#run = run;
    const byAttempt = podsByAttempt(present);
    this.#attempts = run.attempts.filter((it) => !it.resumed && isChosen(this.options, { ...it, attempt: it.number }));
    for (const attempt of this.#attempts) {
      for (const pod of byAttempt.get(attempt.name) ?? []) {
        this.#attemptsWithPods.add(attempt.name);
        for (const source of sourcesOf(run, attempt, pod, this.options.step)) this.#enqueueLog(pod, source);
      }
      // While following, the pod may only be late.
      if (!this.options.follow) this.#enqueueTail(attempt);
    }
  }

  /** Resolves when the logs taken up so far have ended. */
  async drain(): Promise<Coverage> {
    for (const attempt of this.#attempts) this.#enqueueTail(attempt);
    await Promise.all(this.#lanes.values());
    const gone = this.#attempts.filter(
      (it) => it.startTime && hasPods(it) && !this.#attemptsWithPods.has(it.name) && !this.#tails.has(it.name),
    ).length;
    const tails = this.#tails.size;
    const message = `Only the last lines are left of ${count(tails, "attempt")}, whose pods are gone`;
    if (tails > 0) await this.send({ type: "warning", message, notice: true });
    return { logs: this.#opened.size + tails, gone, tails };
  }

  #enqueueLog(pod: Pod, source: LogSource): void {
    const key = `${pod.metadata.uid}/${source.container}/${source.restart}`;
    if (this.#opened.has(key)) return;
    this.#opened.add(key);
    const { follow, tail: tailLines } = this.options;
    this.#enqueue(source, () => linesOf(this.cluster, pod, source, { follow, tailLines }));
  }

  /** What the run's status has kept of an attempt whose pod is gone. */
  #enqueueTail(attempt: AttemptSummary): void {
    const { name, logTail } = attempt;
    if (!this.#run || !logTail || this.#attemptsWithPods.has(name) || this.#tails.has(name)) return;
    this.#tails.add(name);
    const lines = logTail.replace(/\n$/, "").split("\n");
    const first = Math.max(0, lines.length - (this.options.tail ?? Infinity));
    this.#enqueue(sourceOf(this.#run, attempt, this.options.step), () => [
      lines.slice(first).map((text) => ({ text })),
    ]);
  }

  #enqueue(source: LogSource, lines: () => AsyncIterable<TimedLine[]> | Iterable<TimedLine[]>): void {
    const lane = this.options.follow ? source.label : "";
    const done = (this.#lanes.get(lane) ?? Promise.resolve())
      .then(async () => {
        const { pod, container, step, index, attempt, restart, label } = source;
        for await (const batch of lines()) {
          for (const { text, time } of batch) {
            // Spreading the source, and awaiting each line, would take most of a long log's time.
            const line = { pod, container, step, index, attempt, restart, label, text, time };
            const taken = this.send({ type: "line", line });
            if (taken) await taken;
          }
        }
      })
      .catch(async (error: unknown) => {
        const message = `Cannot read all the log of pod ${source.pod}: ${explainError(error, this.cluster)}`;
        if (!this.cluster.signal.aborted) await this.send({ type: "warning", message });
      });
    this.#lanes.set(lane, done);
  }
}

/** The attempts that ran in pods of this run's own, by whether any of those is left. */
export async function attemptsByPods(
  { client }: Cluster,
  { adapter, run }: FoundRun,
  detail: RunDetail,
): Promise<Record<"present" | "gone", AttemptSummary[]>> {
  const ran = detail.attempts.filter((it) => it.startTime && hasPods(it));
  const selection = { namespace: detail.namespace, labelSelector: adapter.podsOf(run.object, detail) };
  const left = podsByAttempt(await client.list(pods, { ...selection, metadataOnly: true }));
  return { present: ran.filter(({ name }) => left.has(name)), gone: ran.filter(({ name }) => !left.has(name)) };
}
