/** Answers from the view, which hold only what the caller may get. */

import { around } from "../client/graph.js";
import type { DefinitionSummary, Graph, Ref, RunSummary } from "../client/types.js";
import { View } from "../client/view.js";
import { type Access, noErrand, ownerOf } from "./access.js";
import { type DefinitionAnswer, type ProgressAnswer, RUNS_LISTED } from "./protocol.js";

const SLOTS_SHOWN = 3;

function visibleRefs(access: Access, namespace?: string): Promise<Ref[]> {
  const refs = access.backend.view.refs().filter((ref) => !namespace || ref.namespace === namespace);
  return access.visible(refs, (ref) => ref);
}

export async function definitionsIn(access: Access, namespace?: string): Promise<DefinitionSummary[]> {
  const summaries = (await visibleRefs(access, namespace)).flatMap((ref) => access.backend.view.summary(ref) ?? []);
  return summaries.sort((a, b) => a.namespace.localeCompare(b.namespace) || a.name.localeCompare(b.name));
}

export async function definitionIn(access: Access, ref: Ref): Promise<DefinitionAnswer> {
  await access.require("get", access.within(ref));
  const seesUpstreams = await access.may("get", { ...ref, name: "" });
  const { view } = access.backend;
  const [definition, explanation] = [view.definition(ref), seesUpstreams ? view.explain(ref) : view.explainAlone(ref)];
  if (!definition || !explanation) throw noErrand(ref);
  return { definition, explanation, slots: view.slots(ref, SLOTS_SHOWN) };
}

/** Errands that are linked to nothing are left out, unless one is the focus. */
export async function graphIn(access: Access, { namespace, focus }: Record<string, string>): Promise<Graph> {
  const graph = access.backend.view.graphAmong(await visibleRefs(access, namespace));
  if (focus) return around(graph, focus);
  const linked = new Set(graph.edges.flatMap(({ from, to }) => [from, to]));
  return { nodes: graph.nodes.filter(({ id }) => linked.has(id)), edges: graph.edges };
}

export async function runsIn(access: Access, { q = "", phase }: Record<string, string>): Promise<RunSummary[]> {
  const words = q.toLowerCase().split(/\s+/);
  const matches = (run: RunSummary): boolean => {
    const text = [run.namespace, run.name, run.definition, run.requestedBy, run.message].join(" ").toLowerCase();
    return (!phase || run.phase === phase) && words.every((word) => text.includes(word));
  };
  return (await access.visible(access.backend.view.runs().filter(matches), ownerOf)).slice(0, RUNS_LISTED);
}

export async function progressIn(access: Access, ref: Ref): Promise<ProgressAnswer> {
  await access.require("get", access.within(ref));
  const withoutUpstreams = !(await access.may("get", { ...ref, name: "" }));
  const answerIn = (view: View): ProgressAnswer | undefined => {
    const [errand, progress] = [view.definition(ref), withoutUpstreams ? view.progressAlone(ref) : view.progress(ref)];
    return errand && progress && { errand, progress, withoutUpstreams };
  };
  const cached = answerIn(access.backend.view);
  if (cached && cached.progress.succeeded === undefined) return cached;

  // The cache may not have heard of a run that was just made, and an earlier success must not pass for that run's.
  const done = new AbortController();
  try {
    const adapters = access.cluster.adapters.filter(({ dialect }) => dialect.name === ref.dialect);
    const fresh = answerIn(await View.around({ ...access.cluster, adapters, signal: done.signal }, ref));
    if (!fresh) throw noErrand(ref);
    return fresh;
  } finally {
    done.abort();
  }
}
