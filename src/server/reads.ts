/** Answers from the view, which hold only what the caller may get. */

import { around } from "../client/graph.js";
import { causeNameOf } from "../client/run-words.js";
import type { DefinitionSummary, Graph, Ref, RunSummary } from "../client/types.js";
import { type View, viewAround } from "../client/view.js";
import { searchFor } from "../client/words.js";
import { type Access, noErrand, ownerOf } from "./access.js";
import { type DefinitionAnswer, type ProgressAnswer, RUNS_LISTED } from "./protocol.js";

const SLOTS_SHOWN = 3;

function visibleRefs(access: Access, namespace?: string): Promise<Ref[]> {
  const refs = access.view.refs().filter((ref) => !namespace || ref.namespace === namespace);
  return access.visible(refs, (ref) => ref);
}

export async function definitionsIn(access: Access, namespace?: string): Promise<DefinitionSummary[]> {
  const refs = await visibleRefs(access, namespace);
  return access.view.summaries(refs);
}

export async function definitionIn(access: Access, ref: Ref): Promise<DefinitionAnswer> {
  await access.require("get", access.within(ref));
  const seesUpstreams = await access.may("get", { ...ref, name: "" });
  const { view } = access;
  const [definition, explanation] = [view.definition(ref), view.explain(ref, seesUpstreams)];
  if (!definition || !explanation) throw access.absenceOf(ref);
  return { definition, explanation, slots: view.slots(ref, SLOTS_SHOWN) };
}

/** Errands that are linked to nothing are left out, unless one is the focus. */
export async function graphIn(access: Access, { namespace, focus }: Record<string, string>): Promise<Graph> {
  const { nodes, edges } = access.view.graph(await visibleRefs(access, namespace));
  const marked = nodes.map(async (node) => {
    const { dialect, state } = node;
    return dialect && !state && !(await access.may("get", { ...node, dialect })) ? { ...node, hidden: true } : node;
  });
  const graph = { nodes: await Promise.all(marked), edges };
  if (focus) return around(graph, focus);
  const linked = new Set(graph.edges.flatMap(({ from, to }) => [from, to]));
  return { nodes: graph.nodes.filter(({ id }) => linked.has(id)), edges: graph.edges };
}

export async function runsIn(access: Access, { q = "", phase }: Record<string, string>): Promise<RunSummary[]> {
  const isWanted = searchFor(q);
  const matches = (run: RunSummary): boolean => {
    const { namespace, name, definition, kind, requestedBy, message, cause } = run;
    const names = [`${namespace}/${name}`, `${namespace}/${definition ?? ""}`];
    const texts = [...names, kind, run.phase, causeNameOf(run), cause.message, requestedBy, message];
    return (!phase || run.phase === phase) && isWanted(texts);
  };
  return (await access.visible(access.view.runs().filter(matches), ownerOf)).slice(0, RUNS_LISTED);
}

export async function progressIn(access: Access, ref: Ref): Promise<ProgressAnswer> {
  await access.require("get", access.within(ref));
  const withoutUpstreams = !(await access.may("get", { ...ref, name: "" }));
  const answerIn = (view: View): ProgressAnswer | undefined => {
    const [errand, progress] = [view.definition(ref), view.progress(ref, !withoutUpstreams)];
    return errand && progress && { errand, progress, withoutUpstreams };
  };
  const cached = answerIn(access.view);
  if (cached && cached.progress.succeeded === undefined) return cached;

  // The cache may not have heard of a run that was just made, and an earlier success must not pass for that run's.
  const done = new AbortController();
  try {
    const found = await access.definition(ref, "get");
    const fresh = answerIn(
      (await viewAround({ ...access.cluster, signal: done.signal }, found, !withoutUpstreams)).view,
    );
    if (!fresh) throw noErrand(ref);
    return fresh;
  } finally {
    done.abort();
  }
}
