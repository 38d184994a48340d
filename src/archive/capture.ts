/** Reads a finished run and its logs from the cluster. */
import { REMOVED } from "../client/container-logs.js";
import { podsByAttempt, type Source, sourceOf, sourcesOf } from "../client/log-sources.js";
import { detailOfRun, runIn, summarizeRun } from "../client/runs.js";
import type { RunDetail, RunSummary } from "../client/types.js";
import type { ClientAdapter } from "../dialects/contract/client-adapter.js";
import type { Api } from "../kube/api.js";
import { hasStatus, messageOf } from "../kube/errors.js";
import { type Address, namespaces, type Pod, pods } from "../kube/objects.js";
import { MINUTE } from "../model/time.js";
import { type Excerpt, Excerpter } from "./excerpt.js";

/** Where a finished run was seen. */
export interface Sighting {
  /** What it is stored under. */
  readonly uid: string;
  readonly name: string;
  /** The object that holds it. */
  readonly holder: Address & { readonly uid: string };
}

export interface CapturedLog extends Excerpt {
  readonly source: Source;
  /** Why some or all of it is missing. */
  readonly incomplete?: string;
}

export interface Capture {
  readonly uid: string;
  readonly namespaceUid: string;
  readonly summary: RunSummary;
  readonly detail: RunDetail;
  /** Each is read as it is asked for, so only one is in memory. */
  readonly logs: AsyncIterable<CapturedLog> | Iterable<CapturedLog>;
}

const BACKGROUND = { priority: "background" } as const;
const GONE = "it was gone before it could be archived";

/** Undefined if the run is gone. Unless `makeDo`, a log that may yet be read whole is an error. */
export async function capture(
  client: Api,
  adapter: ClientAdapter,
  { uid, name, holder }: Sighting,
  makeDo: boolean,
): Promise<Capture | undefined> {
  // In this order: a run that is still there shows that the namespace was not made again in between.
  const namespace = await client.get(namespaces, { namespace: "", name: holder.namespace }, BACKGROUND);
  const object = await client.get(adapter.dialect.runs.resource, holder, BACKGROUND);
  const run = object?.metadata.uid === holder.uid ? runIn(adapter, object) : undefined;
  if (!namespace || run?.name !== name || !run.state.finish) return undefined;
  const whole = detailOfRun(adapter, run);
  // Deleting such a run is the cure, so no copy of the value may outlast it.
  const detail = whole.reason === "SecretExposed" ? { ...whole, parameters: {} } : whole;
  const selection = { namespace: holder.namespace, labelSelector: adapter.podsOf(object, { ...holder, name }) };

  async function* logs(): AsyncGenerator<CapturedLog> {
    const attempts = detail.attempts.filter(({ resumed, restarts }) => !resumed && !restarts);
    if (attempts.length === 0) return;
    const present: Pod[] = [];
    for await (const { items } of client.pages(pods, { ...selection, ...BACKGROUND })) present.push(...items);
    const byAttempt = podsByAttempt(present);
    for (const attempt of attempts) {
      const own = byAttempt.get(attempt.name) ?? [];
      if (own.length === 0 && attempt.startTime) {
        const tail = Buffer.from(attempt.logTail ?? "");
        yield { ...new Excerpter().excerpt, tail, source: sourceOf(detail, attempt), incomplete: GONE };
      }
      for (const pod of own) {
        const sources = sourcesOf(detail, attempt, pod);
        for (const source of sources) {
          const previous = sources.some((it) => it.container === source.container && it.restart > source.restart);
          yield await readLog(client, pod, source, { previous, makeDo });
        }
      }
    }
  }
  return { uid, namespaceUid: namespace.metadata.uid, summary: summarizeRun(adapter, run), detail, logs: logs() };
}

async function readLog(
  client: Api,
  pod: Pod,
  source: Source,
  { previous, makeDo }: { previous: boolean; makeDo: boolean },
): Promise<CapturedLog> {
  const excerpter = new Excerpter();
  try {
    const options = { container: source.container, previous, signal: AbortSignal.timeout(MINUTE) };
    for await (const chunk of await client.logs(pod.metadata, options)) excerpter.add(Buffer.from(chunk));
  } catch (error) {
    const isGone = hasStatus(error, 400, 404);
    if (!isGone && !makeDo) throw error;
    return { ...excerpter.excerpt, source, incomplete: isGone ? GONE : `it could not be read: ${messageOf(error)}` };
  }
  const { excerpt } = excerpter;
  if (!REMOVED.test(excerpt.head.toString("utf8", 0, 1024).trim())) return { ...excerpt, source };
  return { ...new Excerpter().excerpt, source, incomplete: GONE };
}
