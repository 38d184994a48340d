/** The `Link` that calls the HTTP API of `errand server`. */

import type { ShownProposal } from "../client/approval.js";
import type { Name } from "../client/find.js";
import { nameIn, type TypedName } from "../client/find.js";
import type { FollowOptions } from "../client/follow.js";
import type { Offer } from "../client/permissions.js";
import {
  type DefinitionDetail,
  type DefinitionSummary,
  type Explanation,
  keyOf,
  type Ref,
  type RunDetail,
  type RunEvent,
  type RunSummary,
  refOf,
  type ViewEvent,
} from "../client/types.js";
import { pause } from "../kube/backoff.js";
import { messageOf } from "../kube/errors.js";
import { startsObjectName } from "../model/names.js";
import { PRUNED } from "../model/result.js";
import { formatOptional, SECOND } from "../model/time.js";
import type { HistoryPage, ProgressAnswer } from "../server/protocol.js";
import { ErrandError, hasErrorCode, isTransient } from "./errors.js";
import type { ErrandView, Link, Overview, RunOptions, RunOrigin, Signature, StartResult } from "./link.js";
import { LogResumer } from "./log-resumer.js";
import { Polled } from "./polled.js";
import { type ServerCall, ServerCalls, type ServerQuery } from "./server-calls.js";
import type { ThroughServer } from "./types.js";

export class ServerLink implements Link {
  readonly namespace: string;
  readonly #calls: ServerCalls;

  constructor(options: ThroughServer) {
    this.#calls = new ServerCalls(options);
    if (!options.namespace) throw new ErrandError("Invalid", "name a namespace: the server has no default");
    this.namespace = options.namespace;
  }

  async nameIn(text: string): Promise<TypedName> {
    const { namespace } = this;
    if (!text.includes("/")) return { namespace, name: text };
    const { DIALECTS } = await import("../registry.js");
    return nameIn({ namespace, adapters: await Promise.all(DIALECTS.map((it) => it.client())) }, text);
  }

  /** Someone may cancel a run that they may not get, so whether the run exists is left to the next call. */
  async lookUp(text: string, signal: AbortSignal): Promise<Name & { readonly isRun: boolean }> {
    const name = await this.nameIn(text);
    return { ...name, isRun: name.isRun ?? !(await this.#errandIfSeen(name, signal)) };
  }

  async signature(source: RunOrigin, signal: AbortSignal): Promise<Signature> {
    const run = "run" in source ? await this.get(source.run, signal).catch(unlessHidden) : undefined;
    const name = "errand" in source ? source.errand : run?.definition && { ...refOf(run), name: run.definition };
    const errand = name ? await this.#errandIfSeen(name, signal) : undefined;
    return { parameters: errand?.parameters ?? [], results: errand && (errand.results ?? []), canSeal: true };
  }

  async start(
    source: RunOrigin,
    request: RunOptions,
    signal: AbortSignal,
    reading?: FollowOptions,
  ): Promise<StartResult> {
    const { key, parameters, note, startAfter, overrideFreeze } = request;
    // A header would lose the spaces at its ends, and with them the difference between two keys.
    if (key !== undefined && !/^[!-~]([ -~]*[!-~])?$/.test(key)) {
      throw new ErrandError("Invalid", "through the server, a key is printable ASCII with no space at either end");
    }
    const headers = key === undefined ? undefined : { "idempotency-key": key };
    const body = { parameters, note, overrideFreeze, startAfter: formatOptional(startAfter) };
    const call =
      "errand" in source
        ? { ...callAt("errands", source.errand, "/runs"), body }
        : { ...callAt("runs", source.run, "/rerun"), body: { ...body, resume: source.resume, redo: request.redo } };
    const { status, value: run } = await this.#calls
      .json<RunDetail>({ ...call, headers }, signal)
      .catch(mayHaveStarted);
    const ref = { ...refOf(run), kind: run.kind };
    const pruned = run.reason === PRUNED ? run : undefined;
    const events = reading && !pruned ? this.#events(ref, reading, signal, true) : undefined;
    return { ref, parameters: run.parameters, isNew: status === 201, pruned, events };
  }

  async offerToResume(run: Name, signal: AbortSignal): Promise<Offer | undefined> {
    return (await this.#ask<{ offer?: Offer }>(callAt("runs", run, "/resuming"), signal).catch(unlessHidden))?.offer;
  }

  async get(run: Name, signal: AbortSignal): Promise<RunDetail> {
    return this.#ask(callAt("runs", run), signal);
  }

  events(run: Name, options: FollowOptions, signal: AbortSignal): AsyncGenerator<RunEvent> {
    return this.#events(run, options, signal, false);
  }

  async cancel(run: Name, signal: AbortSignal): Promise<boolean> {
    return (await this.#ask<{ canceled: boolean }>({ ...callAt("runs", run, "/cancel"), body: {} }, signal)).canceled;
  }

  async proposal(run: Name, signal: AbortSignal): Promise<ShownProposal> {
    return this.#ask(callAt("runs", run, "/approval"), signal);
  }

  async approve(run: Name, digest: string, signal: AbortSignal): Promise<void> {
    await this.#ask({ ...callAt("runs", run, "/approve"), body: { digest } }, signal);
  }

  async reject(run: Name, signal: AbortSignal): Promise<void> {
    await this.#ask({ ...callAt("runs", run, "/reject"), body: {} }, signal);
  }

  async runsOf(errand: Name, signal: AbortSignal): Promise<readonly RunSummary[]> {
    return (await this.#ask<{ runs: RunSummary[] }>(callAt("errands", errand, "/runs"), signal)).runs;
  }

  async explain(errand: Name, signal: AbortSignal): Promise<Explanation> {
    return this.#ask(callAt("errands", errand, "/why"), signal);
  }

  async viewOf(errand: Name, signal: AbortSignal): Promise<ErrandView> {
    const read = (): Promise<ProgressAnswer> => this.#ask(callAt("errands", errand, "/progress"), signal);
    const first = await read();
    const ref = refOf(first.errand);
    const polled = new Polled<ProgressAnswer | undefined>(
      first,
      () => read().catch((error: unknown) => (hasErrorCode(error, "NotFound") ? undefined : Promise.reject(error))),
      () => ({ type: "changed", definitions: [ref], runs: [] }),
      signal,
    );
    const view = Object.assign(polled, {
      isPartial: first.withoutUpstreams,
      definition: () => polled.value?.errand,
      progress: () => polled.value?.progress,
    });
    return { view, ref, refused: polled.refused };
  }

  async overview(scope: { allNamespaces?: boolean; runs?: boolean }, signal: AbortSignal): Promise<Overview> {
    const query = { namespace: scope.allNamespaces ? undefined : this.namespace };
    const read = async (): Promise<Listed> => {
      const [{ errands }, { runs }] = await Promise.all([
        this.#ask<{ errands: DefinitionSummary[] }>({ path: "/errands", query }, signal),
        scope.runs ? this.#ask<{ runs: RunSummary[] }>({ path: "/runs", query }, signal) : { runs: [] },
      ]);
      return { definitions: byKey(errands), runs: byKey(runs) };
    };
    const polled = new Polled(await read(), read, allOf, signal);
    return Object.assign(polled, {
      forbidden: [],
      definitions: () => [...polled.value.definitions.values()],
      runs: () => [...polled.value.runs.values()],
      summary: (ref: Ref) => polled.value.definitions.get(keyOf(ref)),
      run: (ref: Ref) => polled.value.runs.get(keyOf(ref)),
    });
  }

  history(query: ServerQuery, signal: AbortSignal): Promise<HistoryPage> {
    return this.#ask({ path: "/history", query }, signal);
  }

  /** A stream that breaks is opened again, as when a replica is replaced. */
  async *#events(run: Name, options: FollowOptions, signal: AbortSignal, existed: boolean): AsyncGenerator<RunEvent> {
    const call = callAt("runs", run, "/events");
    const logs = new LogResumer();
    const openedAt = new Date().toISOString();
    let [hasBegun, lastWarning] = [false, ""];
    let errand: string | undefined;
    for (; ; await pause(SECOND, signal)) {
      // `tail` would now start at a later line, so a reopened stream asks for the whole log.
      const tail = hasBegun ? undefined : options.tail;
      logs.restart(tail === options.tail ? undefined : openedAt);
      try {
        const query = { ...call.query, ...options, tail, errand };
        for await (const message of this.#calls.events<RunEvent>({ ...call, query }, signal)) {
          [hasBegun, lastWarning] = [true, ""];
          if (message.type === "run") errand = message.run.definition;
          yield* logs.take(message);
          if (message.type === "end") return;
        }
        throw new ErrandError("Unavailable", "the server ended the stream early");
      } catch (error) {
        if (hasBegun && hasErrorCode(error, "NotFound")) return yield { type: "end", deleted: true };
        if (existed && hasErrorCode(error, "NotFound")) {
          throw new ErrandError("NotFound", `run ${run.name} was made, but it is gone already or you may not get it`);
        }
        if (!options.follow || !this.#calls.hasAnswered || signal.aborted || !isTransient(error)) throw error;
        const message = `Still trying: ${messageOf(error)}`;
        if (message !== lastWarning) yield { type: "warning", message };
        lastWarning = message;
      }
    }
  }

  #errandIfSeen(errand: Name, signal: AbortSignal): Promise<DefinitionDetail | undefined> {
    return this.#ask<DefinitionDetail>(callAt("errands", errand), signal).catch(unlessHidden);
  }

  async #ask<T>(call: ServerCall, signal: AbortSignal): Promise<T> {
    return (await this.#calls.json<T>(call, signal)).value;
  }
}

function callAt(kind: "errands" | "runs", { dialect, namespace, name }: Name, rest = ""): ServerCall {
  // A name such as `..` would change the URL's path.
  const bad = [namespace, name].find((it) => !startsObjectName(it));
  if (bad !== undefined) {
    throw new ErrandError("Invalid", `"${bad}" is not a name. Names have lower-case letters, digits, - and .`);
  }
  return { path: `/namespaces/${namespace}/${kind}/${name}${rest}`, query: { dialect } };
}

function unlessHidden(error: unknown): undefined {
  if (hasErrorCode(error, "NotFound", "Forbidden")) return undefined;
  throw error;
}

function mayHaveStarted(error: unknown): never {
  if (!hasErrorCode(error, "Unavailable")) throw error;
  const cure = "The run may exist all the same: look before you ask again, or give a key";
  throw new ErrandError("Unavailable", `${messageOf(error)}. ${cure}`);
}

interface Listed {
  readonly definitions: ReadonlyMap<string, DefinitionSummary>;
  readonly runs: ReadonlyMap<string, RunSummary>;
}

function byKey<T extends Ref>(items: readonly T[]): Map<string, T> {
  return new Map(items.map((item) => [keyOf(item), item]));
}

/** Reports everything as changed. Subscribers skip what is the same. */
function allOf(before: Listed, after: Listed): ViewEvent {
  const refsIn = (what: keyof Listed): Ref[] =>
    [...new Map<string, Ref>([...before[what], ...after[what]]).values()].map(refOf);
  return { type: "changed", definitions: refsIn("definitions"), runs: refsIn("runs") };
}
