import { isQueued, type Run } from "../../model/run.js";
import { type DefinitionFacts, onceIsDone } from "./due.js";
import { changedParts } from "./revision.js";

/** What would do a started run's work anew, and so may replace it if it is stuck. */
export function successorOf(run: Run, facts: DefinitionFacts): string | undefined {
  // A slot or a request key would be spent, and nothing would make up for it.
  if (!facts.definition.replacesStuckRuns || run.trigger.slot !== undefined || run.key !== undefined) return undefined;
  return askedAgain(run, facts) ?? dueAgain(run, facts);
}

function askedAgain({ fromFile, requestedBy, createdAt }: Run, { runs }: DefinitionFacts): string | undefined {
  const isAgain = (other: Run): boolean =>
    other.fromFile === fromFile && other.requestedBy === requestedBy && other.createdAt >= createdAt && isQueued(other);
  const later = fromFile === undefined ? undefined : runs.find(isAgain);
  return later && `run ${later.name}`;
}

function dueAgain({ state: { claim } }: Run, facts: DefinitionFacts): string | undefined {
  const { definition, inputs } = facts;
  if (!claim || !inputs || definition.suspended || definition.problem) return undefined;
  const isChanged = changedParts(claim.inputs.revision, inputs.revision).length > 0;
  if (inputs.once && !onceIsDone(facts)) {
    if (inputs.once.key !== claim.inputs.once?.key) return `key ${inputs.once.key}`;
    if (isChanged || inputs.once.edit !== claim.inputs.once.edit) return "an edit";
  }
  return definition.onChange && isChanged ? "a new revision" : undefined;
}
