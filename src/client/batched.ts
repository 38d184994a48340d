const BATCH_CHARACTERS = 64 * 1024;

export interface BatchedWriter {
  /** Gives a promise, to be awaited, only when the reader is behind. */
  write(text: string): Promise<void> | undefined;
  flush(): Promise<void>;
}

/** Joins the texts of one turn of the event loop. A write for each line would take most of a long log's time. */
export function batched(write: (text: string) => Promise<unknown>): BatchedWriter {
  let [pending, unwritten] = ["", 0];
  let last = Promise.resolve();
  const flush = (): Promise<void> => {
    const text = pending;
    pending = "";
    const done = (): void => {
      unwritten -= text.length;
    };
    if (text) last = write(text).then(done, done);
    return last;
  };
  return {
    flush,
    write(text): Promise<void> | undefined {
      if (!pending) setImmediate(flush);
      pending += text;
      unwritten += text.length;
      return unwritten > BATCH_CHARACTERS ? flush() : undefined;
    },
  };
}
