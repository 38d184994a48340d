/** What the files show to be wrong with the links between their Errands. Others may exist in the cluster. */

import { type Errand, errands } from "../../api/errand/resources.js";
import { type Chains, chainsOf } from "../../engine/triggers/chain.js";
import { mayFollow } from "../../errand/definition/adapter.js";
import { revisionInputs, targetOf } from "../../errand/run/work.js";
import { isA } from "../../kube/objects.js";
import { memoize, perObject } from "../../model/memoize.js";
import { type FieldError, fieldError } from "../../model/result.js";
import { closest } from "../../model/spelling.js";
import { inputLabel } from "../../workload/inputs.js";
import type { CheckContext } from "../manifest-kind.js";

interface ErrandGraph {
  readonly names: ReadonlySet<string>;
  readonly chains: Chains;
}

const namespacesIn = perObject(({ objects }: CheckContext) => {
  const all = objects.filter((object) => isA(errands, object));
  return memoize(all.length, (name: string) => graphOf(all.filter(({ metadata }) => metadata.namespace === name)));
});

export function chainWarnings({ metadata, spec }: Errand, context: CheckContext): FieldError[] {
  const { names, chains } = namespacesIn(context)(metadata.namespace);
  const after = (spec.triggers.after ?? []).map(({ errand }) => errand);
  const typos = after.flatMap((name, position) => {
    if (names.has(name)) return [];
    const others = [...names].filter((other) => other !== metadata.name && !after.includes(other));
    const meant = closest(name, others);
    return meant
      ? fieldError(`spec.triggers.after[${position}]`, `these files have no Errand ${name}. Did you mean ${meant}?`)
      : [];
  });
  const cycle = chains.cycleThrough(metadata.name);
  return cycle ? [...typos, fieldError("spec.triggers", cycle.message)] : typos;
}

function graphOf(all: readonly Errand[]): ErrandGraph {
  const writers = new Map<string, string[]>();
  for (const { metadata, spec } of all) {
    for (const target of (spec.outputs ?? []).map(targetOf).map(inputLabel))
      writers.set(target, [...(writers.get(target) ?? []), metadata.name]);
  }
  // To run after itself is an error of its own.
  const upstreamsOf = ({ metadata, spec }: Errand): string[] => [
    ...(spec.triggers.after ?? []).map(({ errand }) => errand).filter((name) => name !== metadata.name),
    ...revisionInputs(spec).flatMap((input) => writers.get(inputLabel(input)) ?? []),
  ];
  return {
    names: new Set(all.map(({ metadata }) => metadata.name)),
    chains: chainsOf(new Map(all.filter(mayFollow).map((errand) => [errand.metadata.name, upstreamsOf(errand)]))),
  };
}
