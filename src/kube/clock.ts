/** Time and chance as one process sees them. The simulator supplies its own, so that a seed replays exactly. */
export interface Clock {
  /** The wall clock, in epoch ms. It can jump either way. */
  now(): number;
  /** The monotonic clock, in ms. */
  elapsed(): number;
  /** Returns a function that cancels the timer. An `unref` timer does not keep the process alive. */
  after(ms: number, callback: () => void, options?: { readonly unref?: boolean }): () => void;
  /** Calls back in the next turn of the event loop. */
  soon(callback: () => void): void;
  /** In [0, 1), for jitter and names. Never for keys. */
  random(): number;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  elapsed: () => performance.now(),
  after(ms, callback, options) {
    const timer = setTimeout(callback, ms);
    if (options?.unref) timer.unref();
    return () => clearTimeout(timer);
  },
  soon: (callback) => void setImmediate(callback),
  random: () => Math.random(),
};
