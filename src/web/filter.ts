import { byName, type DefinitionSummary, type State, type Triggers } from "../client/types.js";
import { searchFor, series } from "../client/words.js";

export interface Filter {
  readonly q?: string;
  readonly namespace?: string;
  readonly kind?: string;
}

const URGENT: readonly State[] = ["Stalled", "Failed", "Overdue"];

/** An errand shows one state, but several may be true of it: it can be failed, overdue and running at once. */
export function isIn(it: DefinitionSummary, state: string): boolean {
  const facts: Partial<Record<string, boolean>> = {
    Failed: it.failing,
    Overdue: it.overdue,
    Suspended: it.suspended,
  };
  return it.state === state || facts[state] === true;
}

/** What calls for attention, other than the state that it shows. */
export function alsoIn(it: DefinitionSummary): State[] {
  return URGENT.filter((state) => state !== it.state && isIn(it, state));
}

/** What needs attention comes first. The rest keep their place by name, so rows do not jump as runs come and go. */
export function ordered(definitions: Iterable<DefinitionSummary>): DefinitionSummary[] {
  const calm = (it: DefinitionSummary): number => Number(!URGENT.some((state) => isIn(it, state)));
  return [...definitions].sort((a, b) => calm(a) - calm(b) || byName(a, b));
}

export function matching(all: readonly DefinitionSummary[], { q = "", namespace, kind }: Filter): DefinitionSummary[] {
  const isWanted = searchFor(q);
  return all.filter((it) => {
    if ((namespace && it.namespace !== namespace) || (kind && it.kind !== kind)) return false;
    const { state, message, warning, suspended, triggers } = it;
    const states = [state, ...alsoIn(it), suspended && "Suspended", warning && `warning ${warning}`];
    return isWanted([`${it.namespace}/${it.name}`, it.kind, ...states, message, triggersInWords(triggers)]);
  });
}

export function triggersInWords({ schedule, onChange, after, afterRollout, once, webhook }: Triggers): string {
  const parts = [
    schedule && `${schedule.words} (${schedule.timeZone})`,
    onChange && "When it or its inputs change",
    after && `After ${series(after, "or")}`,
    afterRollout && `After a rollout of ${series(afterRollout, "or")}`,
    webhook && "On a webhook",
    once && (once.key ? `Once for ${once.key}` : "Once"),
  ];
  return parts.filter(Boolean).join(" · ") || "Only when asked";
}
