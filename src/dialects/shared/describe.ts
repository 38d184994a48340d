/** Parts of a description that dialects share. */
import cronstrue from "cronstrue";
import type { Address, Resource } from "../../kube/objects.js";
import { memoize } from "../../model/memoize.js";
import type { Write } from "../../model/write.js";
import { distinctReferences, type Reference } from "../../workload/inputs.js";
import type { Input } from "../contract/client-adapter.js";

// `H H * * *` alone stands for 1,440 expressions.
const inWords = memoize(4000, (cron: string): string => {
  try {
    return cronstrue.toString(cron, { use24HourTimeFormat: true, verbose: false });
  } catch {
    return `On the schedule "${cron}"`;
  }
});

/** For expressions with no `H` left in them. */
export function cronInWords(expressions: readonly string[]): string {
  return expressions
    .map(inWords)
    .map((words) => (/^At \d\d:\d\d(:\d\d)?( and [\d:]+)?$/.test(words) ? `${words}, every day` : words))
    .map((words, position) => (position === 0 ? words : words.charAt(0).toLowerCase() + words.slice(1)))
    .join("; and ");
}

export function inputsOf(references: readonly Reference[], triggers: (reference: Reference) => boolean): Input[] {
  return distinctReferences(references).map((reference) => ({ ...reference, triggers: triggers(reference) }));
}

/** A change that a person asks for holds whatever the operator has written meanwhile, but never reaches a namesake. */
export function edit(
  resource: Resource,
  { namespace, name, uid }: Address & { uid: string },
  spec: object,
  annotations?: object,
): Write {
  return { kind: "patch", resource, at: { namespace, name }, patch: { metadata: { uid, annotations }, spec } };
}
