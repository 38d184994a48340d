/** A run as the library's user holds it, over either link. */

import { Conflict, explainError, NotFound, UserError } from "../client/errors.js";
import type { Name } from "../client/find.js";
import type { FollowOptions } from "../client/follow.js";
import type { RunEvent } from "../client/types.js";
import { PODS_ARE_GONE } from "../client/words.js";
import { onAbort } from "../kube/abort.js";
import { ApiError } from "../kube/errors.js";
import { PRUNED } from "../model/result.js";
import { codeOf, ErrandError, RunFailed } from "./errors.js";
import type { Link, RunOrigin } from "./link.js";
import type { Abortable, ResumeOptions, Run, RunState, StartedRun } from "./types.js";

function translated(error: unknown): ErrandError {
  if (error instanceof ErrandError) return error;
  const message = explainError(error);
  if (error instanceof NotFound) return new ErrandError("NotFound", message);
  if (error instanceof Conflict) return new ErrandError("Conflict", message);
  if (error instanceof UserError) return new ErrandError("Invalid", message);
  return new ErrandError(error instanceof ApiError ? codeOf(error.status) : "Unavailable", message);
}

/** Aborts with the first of the two, until it is released. */
function joined(closed: AbortSignal, own: AbortSignal | undefined): { signal: AbortSignal; release(): void } {
  closed.throwIfAborted();
  own?.throwIfAborted();
  const both = new AbortController();
  const listeners = [closed, own].map((each) => onAbort(each, () => both.abort(each?.reason)));
  return {
    signal: both.signal,
    release(): void {
      for (const stopListening of listeners) stopListening();
    },
  };
}

/** Rejects with the signal's reason as soon as it aborts, whatever `work` is waiting for, and else with an `ErrandError`. */
export async function abortable<T>(
  closed: AbortSignal,
  options: Abortable | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { signal, release } = joined(closed, options?.signal);
  const aborted = new Promise<never>((_resolve, reject) => onAbort(signal, () => reject(signal.reason)));
  return Promise.race([aborted, work(signal).catch((error: unknown) => Promise.reject(translated(error)))]).finally(
    release,
  );
}

export function runHandle(link: Link, at: Name, closed: AbortSignal, ended?: RunState): Run {
  const { name } = at;
  /** Once seen, its end is known even if the run is pruned. */
  let finished = ended;

  async function* events(reading: FollowOptions, options: Abortable | undefined): AsyncGenerator<RunEvent> {
    const { signal, release } = joined(closed, options?.signal);
    try {
      for await (const message of link.events(at, reading, signal)) {
        signal.throwIfAborted();
        if (message.type === "end" && message.deleted) {
          throw new ErrandError("RunDeleted", `run ${name} was deleted before its end was seen`);
        }
        if (message.type === "run" && message.run.finishTime) finished = message.run;
        yield message;
      }
    } catch (error) {
      throw signal.aborted ? signal.reason : translated(error);
    } finally {
      release();
    }
  }

  async function* follow(options?: Abortable): AsyncGenerator<RunState> {
    let last = "";
    for await (const message of events({ logs: false, follow: true }, options)) {
      if (message.type !== "run" || JSON.stringify(message.run) === last) continue;
      last = JSON.stringify(message.run);
      yield message.run;
    }
  }

  async function wait(options?: Abortable): Promise<RunState> {
    options?.signal?.throwIfAborted();
    for await (const run of finished ? [finished] : follow(options)) {
      if (!run.finishTime) continue;
      if (run.phase === "Succeeded") return run;
      throw new RunFailed(run);
    }
    throw new ErrandError("Unavailable", `the end of run ${name} was not seen`);
  }

  return {
    namespace: link.namespace,
    name,
    follow,
    wait,
    get: (options) => abortable(closed, options, (signal) => link.get(at, signal)),
    async results(options) {
      const { reason, results = {} } = await wait(options);
      if (reason === PRUNED) throw new ErrandError("NotFound", `run ${name} has been pruned, with its results`);
      return results;
    },
    cancel: (options) => abortable(closed, options, (signal) => link.cancel(at, signal)),
    resume: (options = {}) => startRun(link, { run: at, resume: true }, options, closed),
    async *logs(options = {}) {
      const { follow = true, step, index, attempt, onWarning } = options;
      for await (const message of events({ logs: true, follow, step, index, attempt }, options)) {
        if (message.type === "line") yield message.line;
        if (message.type === "warning") onWarning?.(message.message);
        if (message.type === "end" && message.coverage?.gone) onWarning?.(PODS_ARE_GONE);
      }
    },
  };
}

export async function startRun(
  link: Link,
  source: RunOrigin,
  options: ResumeOptions,
  closed: AbortSignal,
): Promise<StartedRun> {
  const { parameters = {}, key, note, startAfter, overrideFreeze } = options;
  const redo = "run" in source ? options.redo : undefined;
  const request = { parameters, key, note, overrideFreeze, redo, startAfter: startAfter?.getTime() };
  const { ref, pruned, isNew } = await abortable(closed, options, (signal) => link.start(source, request, signal));
  return { ...runHandle(link, ref, closed, pruned), isNew };
}
