import { type Clock, systemClock } from "../clock.js";
import type { Priority } from "./limiter.js";

const LONGEST_WAIT_MS = 50;

interface Lane {
  urgent: number;
  readonly waiting: Set<() => void>;
}

/**
 * Priority while the client has room, where `Limiter` makes nothing wait. Requests that are sent together slow each other
 * on a small API server, so a background one first lets its namespace's urgent ones end.
 */
export class RightOfWay {
  readonly #lanes = new Map<string, Lane>();
  readonly #clock: Clock;

  constructor(clock: Clock = systemClock) {
    this.#clock = clock;
  }

  run<T>(lane: string, priority: Priority, work: () => Promise<T>): Promise<T> {
    return priority === "urgent" ? this.#pass(lane, work) : this.#giveWay(lane).then(work);
  }

  async #pass<T>(name: string, work: () => Promise<T>): Promise<T> {
    const lane = this.#lanes.get(name) ?? { urgent: 0, waiting: new Set() };
    this.#lanes.set(name, lane);
    lane.urgent++;
    try {
      return await work();
    } finally {
      // A turn later, since the reply may set off the next urgent call.
      if (--lane.urgent === 0) this.#clock.soon(() => this.#clear(name));
    }
  }

  #clear(name: string): void {
    const lane = this.#lanes.get(name);
    if (lane?.urgent !== 0) return;
    this.#lanes.delete(name);
    for (const go of lane.waiting) go();
  }

  async #giveWay(name: string): Promise<void> {
    // What set off this call may set off an urgent one too.
    await new Promise<void>((resolve) => this.#clock.soon(resolve));
    const lane = this.#lanes.get(name);
    if (!lane) return;
    await new Promise<void>((resolve) => {
      const go = (): void => {
        cancel();
        lane.waiting.delete(go);
        resolve();
      };
      const cancel = this.#clock.after(LONGEST_WAIT_MS, go);
      lane.waiting.add(go);
    });
  }
}
