import type { CreateRefusal } from "../../engine/run/progress.js";
import type { KubeObject } from "../../kube/objects.js";
import { ok, type Result } from "../../model/result.js";
import { mayHaveCopies, type Run } from "../../model/run.js";
import type { Creation } from "../../model/write.js";
import type { Signals } from "../../runtime/calls.js";
import { refusalOf } from "../../runtime/refusals.js";
import type { ReconcileContext } from "../context.js";

/** Makes the copies of a run's approved inputs. Gives why its pods cannot read them, if they cannot. */
export async function makeCopies(
  { dialect: { runs }, reader, writer }: ReconcileContext,
  object: KubeObject,
  run: Run,
  signals: Signals,
  step?: string,
): Promise<CreateRefusal | undefined> {
  if (!mayHaveCopies(run)) return undefined;
  const missing = (): Promise<Result<readonly Creation[]>> =>
    reader.ask((cluster) => runs.missingCopies?.(object, run, run.state.work, cluster, step) ?? ok([]));
  // It asks again after the creates, since a name may turn out to be taken, and a webhook may change what is stored.
  for (let copies = await missing(); ; copies = await missing()) {
    if (copies.kind === "invalid") return { ...copies.why, final: true };
    if (copies.value.length === 0) return undefined;
    for (const { resource, manifest } of copies.value) {
      try {
        await writer.ensure(resource, manifest, signals);
      } catch (error) {
        return refusalOf(resource, error);
      }
    }
  }
}
