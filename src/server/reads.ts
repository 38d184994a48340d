/** Answers from the view, which hold only what the caller may get. */
import { around } from "../client/graph.js";
import type { DefinitionSummary, Graph, Ref, RunSummary } from "../client/types.js";
import { type DefinitionAnswer, RUNS_LISTED } from "./protocol.js";
import { noErrand, ownerOf, type Visit } from "./visit.js";

const SLOTS_SHOWN = 3;

function visibleRefs(visit: Visit, namespace?: string): Promise<Ref[]> {
  const refs = visit.backend.view.refs().filter((ref) => !namespace || ref.namespace === namespace);
  return visit.visible(refs, (ref) => ref);
}

export async function definitionsIn(visit: Visit, namespace?: string): Promise<DefinitionSummary[]> {
  const summaries = (await visibleRefs(visit, namespace)).flatMap((ref) => visit.backend.view.summary(ref) ?? []);
  return summaries.sort((a, b) => a.namespace.localeCompare(b.namespace) || a.name.localeCompare(b.name));
}

export async function definitionIn(visit: Visit, ref: Ref): Promise<DefinitionAnswer> {
  await visit.require("get", visit.within(ref));
  const seesUpstreams = await visit.may("get", { ...ref, name: "" });
  const { view } = visit.backend;
  const [definition, explanation] = [view.definition(ref), seesUpstreams ? view.explain(ref) : view.explainAlone(ref)];
  if (!definition || !explanation) throw noErrand(ref);
  return { definition, explanation, slots: view.slots(ref, SLOTS_SHOWN) };
}

/** Errands that are linked to nothing are left out, unless one is the focus. */
export async function graphIn(visit: Visit, { namespace, focus }: Record<string, string>): Promise<Graph> {
  const graph = visit.backend.view.graphAmong(await visibleRefs(visit, namespace));
  if (focus) return around(graph, focus);
  const linked = new Set(graph.edges.flatMap(({ from, to }) => [from, to]));
  return { nodes: graph.nodes.filter(({ id }) => linked.has(id)), edges: graph.edges };
}

export async function runsIn(visit: Visit, { q = "", phase }: Record<string, string>): Promise<RunSummary[]> {
  const words = q.toLowerCase().split(/\s+/);
  const matches = (run: RunSummary): boolean => {
    const text = [run.namespace, run.name, run.definition, run.requestedBy, run.message].join(" ").toLowerCase();
    return (!phase || run.phase === phase) && words.every((word) => text.includes(word));
  };
  return (await visit.visible(visit.backend.view.runs().filter(matches), ownerOf)).slice(0, RUNS_LISTED);
}
