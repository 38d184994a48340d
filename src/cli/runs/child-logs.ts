import type { FollowOptions } from "../../client/follow.js";
import { isChosen } from "../../client/log-sources.js";
import type { AttemptSummary, LogLine, RunDetail } from "../../client/types.js";
import { PODS_ARE_GONE } from "../../client/words.js";
import { messageOf } from "../../kube/errors.js";
import type { LinkSession } from "../connect/link.js";
import { say } from "../terminal/print.js";

/** Prints the logs of a run's children and of theirs, each line labelled with the way down to it. */
export class ChildLogs {
  readonly #opened = new Set<string>();
  /** Those that had ended are read last, one after another, so that their lines do not mix. */
  readonly #ended: (() => Promise<void>)[] = [];
  readonly #followed: Promise<void>[] = [];
  #lines = 0;

  constructor(
    private readonly session: LinkSession,
    private readonly options: FollowOptions,
    private readonly print: (line: LogLine) => Promise<void> | undefined,
  ) {}

  /** Takes up the children that have started since it was last called. */
  open(run: RunDetail): void {
    for (const attempt of this.options.logs ? run.attempts : []) {
      const { name, startTime, finishTime, resumed, number } = attempt;
      if (!attempt.run || !startTime || resumed || this.#opened.has(name)) continue;
      if (!isChosen(this.options, { ...attempt, attempt: number })) continue;
      this.#opened.add(name);
      if (this.options.follow && !finishTime) this.#followed.push(this.#read(run, attempt));
      else this.#ended.push(() => this.#read(run, attempt));
    }
  }

  /** Gives the number of lines printed. */
  async drain(): Promise<number> {
    await Promise.all(this.#followed);
    for (const read of this.#ended) await read();
    return this.#lines;
  }

  async #read({ dialect, namespace, steps }: RunDetail, { name, step, index, key }: AttemptSummary): Promise<void> {
    const { link, signal } = this.session;
    const options = { logs: true, follow: this.options.follow, tail: this.options.tail };
    const isSplit = steps?.some((each) => each.name === step && each.indexes !== 1);
    const way = [step, key ?? (isSplit ? String(index) : undefined)];
    const print = (line: LogLine): Promise<void> | undefined => {
      this.#lines++;
      return this.print({ ...line, label: [...way, line.label].filter(Boolean).join("/") });
    };
    const below = new ChildLogs(this.session, options, print);
    try {
      for await (const event of link.events({ dialect, namespace, name }, options, signal)) {
        if (event.type === "run") below.open(event.run);
        if (event.type === "line") await print(event.line);
        if (event.type === "warning") say(event.message);
        if (event.type === "end" && event.coverage?.gone) say(`${name}: ${PODS_ARE_GONE}`);
      }
    } catch (error) {
      if (!signal.aborted) say(`Cannot read the logs of run ${name}: ${messageOf(error)}`);
    }
    await below.drain();
  }
}
