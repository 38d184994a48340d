import { remarkOn, tallyOf, withDirectNeeds } from "../../client/steps.js";
import type { RunDetail, StepSummary } from "../../client/types.js";
import { ago, gist, took } from "../../client/words.js";
import type { Instant } from "../../model/time.js";
import { styled, type Text } from "../terminal/print.js";
import { mark } from "./marks.js";
import { type Column, table } from "./table.js";

interface Branch {
  readonly step: StepSummary;
  readonly lead: string;
  /** What it needs besides the step that it hangs from. */
  readonly also: readonly string[];
}

export function stepTree(run: RunDetail, now: Instant): Text[] {
  const columns: Column<Branch>[] = [
    { title: "STEP", cell: ({ lead, step }) => [styled("dim", lead), step.name] },
    { title: "ALSO NEEDS", optional: true, cell: ({ also }) => gist(also.join(", ")) },
    { title: "CALLS", optional: true, cell: ({ step }) => step.errand },
    { title: "PHASE", cell: ({ step }) => mark(step.phase) },
    { title: "DONE", optional: true, cell: ({ step }) => tallyOf(run, step) },
    { title: "STARTED", cell: ({ step }) => step.startTime && ago(step.startTime, now) },
    { title: "TOOK", cell: ({ step }) => took(step, now) },
    { title: "UNDOES", optional: true, cell: ({ step }) => gist(step.undoes?.join(", ") ?? "") },
    { title: "MESSAGE", optional: true, cell: ({ step }) => gist(remarkOn(step) ?? "") },
  ];
  return run.steps ? table(columns, branchesOf(withDirectNeeds(run.steps))) : [];
}

/** Each step hangs from the last one that it needs. Only a fork indents, so a long chain stays in one column. */
function branchesOf(steps: readonly StepSummary[]): Branch[] {
  const parentOf = ({ needs }: StepSummary): string | undefined =>
    steps.findLast(({ name }) => needs.includes(name))?.name;
  const parents = new Map(steps.map((step) => [step, parentOf(step)]));
  const below = (parent: string | undefined, indent: string): Branch[] => {
    const children = steps.filter((step) => parents.get(step) === parent);
    return children.flatMap((step, place) => {
      const [twig, stem] = children.length === 1 ? ["", ""] : place < children.length - 1 ? ["├ ", "│ "] : ["└ ", "  "];
      const also = step.needs.filter((name) => name !== parent);
      return [{ step, lead: indent + twig, also }, ...below(step.name, indent + stem)];
    });
  };
  return below(undefined, "");
}
