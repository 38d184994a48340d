/** What a run is repeated with: every value that it had, whatever the defaults are now. */
import type { StartRequest } from "../dialects/contract/client-adapter.js";
import { parseTime } from "../model/time.js";
import type { Cluster } from "./cluster.js";
import { UserError } from "./errors.js";
import { definitionOf, type FoundDefinition, type FoundRun, findDefinition, getRun, refTo } from "./find.js";
import type { Parameter, RunDetail, Values } from "./types.js";

/** A run in the cluster, or the archive's copy of one that has been pruned. */
export type EarlierRun = FoundRun | { readonly archived: RunDetail };

interface Repetition {
  readonly definition: FoundDefinition;
  readonly request: Pick<StartRequest, "parameters" | "earlier" | "repeats">;
}

export async function repetitionOf(cluster: Cluster, earlier: EarlierRun): Promise<Repetition> {
  if ("archived" in earlier) return fromArchive(cluster, earlier.archived);
  const definition = await definitionOf(cluster, earlier);
  const { adapter, run } = await withValues(cluster, earlier, declaredBy(definition));
  const had = stillDeclared(adapter.defaultedParametersOf?.(run.object, definition.object) ?? {}, definition);
  const parameters = { ...had, ...adapter.parametersOf(run.object) };
  return { definition, request: { parameters, earlier: earlier.run.object } };
}

export function prunedRefusal({ name }: RunDetail): UserError {
  return new UserError(`run ${name} has been pruned, so it cannot be resumed. It can still be run again as a whole`);
}

async function fromArchive(cluster: Cluster, run: RunDetail): Promise<Repetition> {
  const definition = run.definition ? await findDefinition(cluster, { ...run, name: run.definition }) : undefined;
  if (!definition?.adapter.isNative)
    throw new UserError(
      `run ${run.name} has been pruned, and the archive lacks some of what it was given. Start a new run`,
    );
  const parameters = stillDeclared(run.parameters, definition);
  return { definition, request: { parameters, repeats: parseTime(run.scheduledTime) } };
}

/** A resume that ended before the operator had resolved it has no values but those of the run that it names. */
async function withValues(cluster: Cluster, found: FoundRun, declared?: readonly Parameter[]): Promise<FoundRun> {
  const seen = new Set<string>();
  for (let { adapter, run } = found; ; ) {
    const { name, resumes, state } = run;
    const needsNone = declared?.every(({ type }) => type === "secret");
    if (resumes === undefined || state.parameters || state.work || needsNone || seen.has(name)) return { adapter, run };
    seen.add(name);
    const resumed = await getRun(cluster, refTo(adapter, { ...run.object.metadata, name: resumes }));
    if (!resumed)
      throw new UserError(`run ${name} was to have the values of ${resumes}, which is gone. Start a new run`);
    run = resumed.run;
  }
}

function declaredBy({ adapter, object }: FoundDefinition): readonly Parameter[] | undefined {
  return object && adapter.describe(object).parameters;
}

/** Without the values of parameters that are gone or secret now, and the empty ones that would be empty anyway. */
function stillDeclared(values: Values, definition: FoundDefinition): Values {
  const declared = declaredBy(definition);
  const counts = ([name, value]: [string, string]): boolean =>
    declared?.some((it) => it.name === name && it.type !== "secret" && Boolean(value || it.default)) ?? true;
  return Object.fromEntries(Object.entries(values).filter(counts));
}
