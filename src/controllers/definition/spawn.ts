import type { DefinitionDialect, TriggerOutcome } from "../../dialects/contract/definitions.js";
import { noteHandled, noteRun, noteSkipped, predatesSlot, skipsInvalidRun } from "../../engine/triggers/cursors.js";
import { isSigned, sign } from "../../facts/signature.js";
import { controllerOf, type KubeObject } from "../../kube/objects.js";
import type { Memory } from "../../model/definition.js";
import type { Reason } from "../../model/result.js";
import type { Trigger } from "../../model/run.js";
import { parseTime } from "../../model/time.js";
import { faultsOf, isMalformed, nameTaken } from "../../runtime/refusals.js";
import type { ReconcileContext } from "../context.js";

/** The definition and its memory as they will be stored. */
export interface Draft {
  readonly object: KubeObject;
  readonly memory: Memory;
}

/** Makes the run for a trigger, or records that there will be none. */
export async function spawn(
  { reader, writer }: ReconcileContext,
  dialect: DefinitionDialect,
  { object, memory }: Draft,
  trigger: Trigger,
): Promise<Draft & { readonly outcome: TriggerOutcome }> {
  const spawned = (name: string): TriggerOutcome => ({ kind: "spawned", trigger, name });
  const skip = (why: Reason): Draft & { outcome: TriggerOutcome } => ({
    object,
    memory: noteSkipped(memory, trigger),
    outcome: { kind: "skipped", trigger, why },
  });
  const answer = await reader.ask((cluster) => {
    const made = dialect.spawn(object, trigger, cluster);
    return made.kind === "create" ? { ...made, manifest: sign(made.run.manifest, object, trigger, cluster) } : made;
  });
  if (answer.kind === "skip") return skip(answer.why);
  if (answer.kind === "embed") {
    return { object: answer.object, memory: noteHandled(memory, trigger), outcome: spawned(object.metadata.name) };
  }
  let made: { object: KubeObject; created: boolean };
  try {
    made = await writer.ensure(answer.run.resource, answer.manifest);
  } catch (error) {
    if (!isMalformed(error) || !skipsInvalidRun(trigger)) throw error;
    return skip({ reason: "InvalidRun", message: faultsOf(error) });
  }
  const run = made.object;
  const { name, creationTimestamp } = run.metadata;
  const createdAt = parseTime(creationTimestamp) ?? 0;
  const isOwn =
    made.created ||
    (controllerOf(run)?.uid === object.metadata.uid &&
      (!predatesSlot(createdAt, trigger) || (await reader.ask((cluster) => isSigned(run, object, trigger, cluster)))));
  if (isOwn) return { object, memory: noteRun(memory, trigger, createdAt), outcome: spawned(name) };
  const { final: _, ...why } = nameTaken(run);
  return skip(why);
}
