import type { Clock } from "./product.js";
import type { Random } from "./random.js";
import type { Scheduler } from "./scheduler.js";

/** One operating-system process: it can be killed or frozen, and its wall clock can be wrong. */
export class Process implements Clock {
  alive = true;
  skewMs = 0;
  /** What has fallen due while it is frozen. */
  private backlog: (() => void)[] | undefined;

  constructor(
    readonly name: string,
    private readonly scheduler: Scheduler,
    private readonly chance: Random,
    private readonly onExit: () => void = () => undefined,
  ) {}

  get running(): boolean {
    return this.alive && !this.backlog;
  }

  now(): number {
    return this.scheduler.now + this.skewMs;
  }

  elapsed(): number {
    return this.scheduler.now;
  }

  random(): number {
    return this.chance.fraction();
  }

  after(ms: number, callback: () => void): () => void {
    const due = (): void => {
      if (this.backlog) this.backlog.push(() => (cancel = canceled ? cancel : this.scheduler.after(0, due)));
      else if (this.alive) callback();
    };
    let canceled = false;
    let cancel = this.scheduler.after(ms, due);
    return () => {
      canceled = true;
      cancel();
    };
  }

  soon(callback: () => void): void {
    this.after(0, callback);
  }

  freeze(ms: number): void {
    if (!this.running) return;
    const backlog: (() => void)[] = [];
    this.backlog = backlog;
    this.scheduler.after(ms, () => {
      this.backlog = undefined;
      for (const resume of backlog) resume();
    });
  }

  kill(): void {
    if (!this.alive) return;
    this.alive = false;
    this.onExit();
  }
}
