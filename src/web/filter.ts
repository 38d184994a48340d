import type { DefinitionSummary, State } from "../client/types.js";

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
  const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);
  return [...definitions].sort(
    (a, b) => calm(a) - calm(b) || compare(a.namespace, b.namespace) || compare(a.name, b.name),
  );
}

export function matching(all: readonly DefinitionSummary[], { q = "", namespace, kind }: Filter): DefinitionSummary[] {
  const words = q.toLowerCase().split(/\s+/).filter(Boolean);
  return all.filter((it) => {
    if ((namespace && it.namespace !== namespace) || (kind && it.kind !== kind)) return false;
    const text = [`${it.namespace}/${it.name}`, it.message, it.warning && `warning ${it.warning}`].join(" ");
    return words.every((word) => text.toLowerCase().includes(word));
  });
}
