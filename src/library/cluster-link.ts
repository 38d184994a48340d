/** The `Link` that calls the Kubernetes API, with a kubeconfig. */

import { cancelRun, type PreparedRun, prepareRerun, prepareResume, prepareRun } from "../client/actions.js";
import { approveRun, proposalOf, rejectRun } from "../client/approval.js";
import { type Cluster, discover } from "../client/cluster.js";
import { present } from "../client/errors.js";
import {
  type FoundDefinition,
  findDefinition,
  findEither,
  findRun,
  locationOf,
  type Name,
  nameIn,
  refTo,
  runsOf,
} from "../client/find.js";
import { runEvents } from "../client/follow.js";
import { offerToResume } from "../client/permissions.js";
import { type EarlierRun, repetitionOf } from "../client/rerun.js";
import { detailOfRun, summarizeRun } from "../client/runs.js";
import type { Values } from "../client/types.js";
import { View, viewAround } from "../client/view.js";
import type { Client } from "../kube/client/client.js";
import type { Link, RunOptions, RunOrigin, Signature } from "./link.js";

export async function clusterLink(client: Client, namespace: string, closed: AbortSignal): Promise<Link> {
  const { adapters } = await discover(client, closed);
  const until = (signal: AbortSignal): Cluster => ({ client, adapters, signal });
  return {
    namespace,
    cluster: { client, adapters },
    nameIn: async (text) => nameIn({ adapters, namespace }, text),
    async lookUp(text, signal) {
      const found = await findEither(until(signal), nameIn({ adapters, namespace }, text));
      const isRun = "run" in found;
      return { ...(isRun ? locationOf(found).ref : refTo(found.adapter, found.at)), isRun };
    },

    async signature(source, signal) {
      const cluster = until(signal);
      if ("errand" in source) return signatureOf(await findDefinition(cluster, source.errand));
      return signatureOf((await repetitionOf(cluster, await earlierRunIn(cluster, source))).definition);
    },
    async start(source, request, signal, reading) {
      const prepared = await prepare(until(signal), source, request);
      const { adapter, ref, pruned } = prepared;
      // The watch comes first: a quick run may be pruned before a later one could see it.
      const events = reading && !pruned ? await runEvents(until(signal), prepared, reading) : undefined;
      signal.throwIfAborted();
      const { isNew, run } = await prepared.submit();
      const { kind } = adapter.dialect.runs.resource;
      return { ref: { ...ref, kind }, parameters: run.parameters, isNew, pruned, events };
    },
    offerToResume: async (run, signal) => offerToResume(until(signal), await findRun(until(signal), run)),
    get: (name, signal) => findRun(until(signal), name).then(({ adapter, run }) => detailOfRun(adapter, run)),
    async *events(run, options, signal) {
      yield* await runEvents(until(signal), await findRun(until(signal), run), options);
    },
    cancel: async (run, signal) => cancelRun(until(signal), await findRun(until(signal), run)),
    proposal: async (run, signal) => proposalOf(until(signal), await findRun(until(signal), run)),
    approve: async (run, digest, signal) => approveRun(until(signal), await findRun(until(signal), run), digest),
    reject: async (run, signal) => rejectRun(until(signal), await findRun(until(signal), run)),

    async runsOf(errand, signal, fromWatchCache) {
      const runs = await runsOf({ ...until(signal), fromWatchCache }, await findDefinition(until(signal), errand));
      return runs.map(({ adapter, run }) => summarizeRun(adapter, run));
    },
    async explain(errand, signal) {
      const cluster = { ...until(signal), fromWatchCache: true };
      const { view, ref } = await viewAround(cluster, await findDefinition(cluster, errand));
      return present(view.explain(ref), ref);
    },
    viewOf: async (errand, signal) => viewAround(until(signal), await findDefinition(until(signal), errand)),
    overview: ({ allNamespaces }, signal) => View.open(until(signal), allNamespaces ? undefined : namespace),
  };
}

async function prepare(cluster: Cluster, source: RunOrigin, request: RunOptions): Promise<PreparedRun> {
  if ("errand" in source) return prepareRun(cluster, await findDefinition(cluster, source.errand), request);
  return (source.resume ? prepareResume : prepareRerun)(cluster, await earlierRunIn(cluster, source), request);
}

async function earlierRunIn(
  cluster: Cluster,
  { run, archived }: Extract<RunOrigin, { run: Name }>,
): Promise<EarlierRun> {
  return archived ? { archived } : findRun(cluster, run);
}

function signatureOf({ adapter, at, object }: FoundDefinition): Signature {
  if (!object) return { parameters: [], canSeal: false };
  const { parameters, results = [] } = adapter.describe(object);
  const refusalOf = (name: string, values: Values): string | undefined => {
    const tried = adapter.start(at, object, { parameters: values, suffix: "0" });
    return tried.kind === "invalid" && tried.parameter === name ? tried.why.message : undefined;
  };
  return { parameters, results, canSeal: true, refusalOf };
}
