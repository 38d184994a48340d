import { podEnded } from "../../engine/observe/pod.js";
import { type KubeObject, persistentVolumeClaims, pods } from "../../kube/objects.js";
import { warning } from "../../model/event.js";
import type { Workspace } from "../../model/plan.js";
import { settleAll } from "../../runtime/calls.js";
import { isDenied } from "../../runtime/refusals.js";
import { BOOKKEEPING } from "../../runtime/writer.js";
import type { ReconcileContext } from "../context.js";

/** Deletes a finished run's claim and the pods that protect it. If that is denied, both go with the run. */
export async function deleteWorkspace(
  { client, writer, recorder }: ReconcileContext,
  run: KubeObject,
  workspace: Workspace,
): Promise<void> {
  const { namespace } = run.metadata;
  try {
    const claim = await client.get(persistentVolumeClaims, { namespace, name: workspace.claim });
    if (!claim) return;
    await writer.delete(persistentVolumeClaims, claim.metadata, { ...BOOKKEEPING, uid: claim.metadata.uid });
    // The cache has no finished pods, and those of the runs that this one resumed are here too.
    for await (const { items } of client.pages(pods, { namespace, labelSelector: workspace.pods, pageSize: 50 })) {
      const ended = items.filter(podEnded).map(({ metadata }) => metadata);
      await settleAll(ended.map((at) => writer.delete(pods, at, { ...BOOKKEEPING, uid: at.uid })));
    }
  } catch (error) {
    if (!isDenied(error)) throw error;
    recorder.record(run, [warning("WorkspaceKept", `Cannot delete the workspace: ${error.message}`)]);
  }
}
