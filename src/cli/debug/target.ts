/** The run that `errand debug` or `errand cp` is about, and what is left of it. */
import { type ErrandRun, errandRuns, RESUMED_BY_ANNOTATION } from "../../api/errand/resources.js";
import { UserError } from "../../client/errors.js";
import { findRun } from "../../client/find.js";
import { detailOfRun } from "../../client/runs.js";
import type { RunDetail } from "../../client/types.js";
import { claimName } from "../../errand/run/pod/workspace.js";
import { hasStatus } from "../../kube/errors.js";
import { isA, type Pod, persistentVolumeClaims, pods } from "../../kube/objects.js";
import type { Run } from "../../model/run.js";
import type { NamespacedCluster } from "../connect/cluster.js";
import { latestRun, overLink, requireKubeconfig } from "../connect/link.js";
import type { ClusterFlags } from "../connect/session.js";
import { say } from "../terminal/print.js";

export interface DebugTarget {
  readonly cluster: NamespacedCluster;
  readonly object: ErrandRun;
  readonly run: Run;
  readonly detail: RunDetail;
  readonly pods: readonly Pod[];
}

export function withTarget<T>(
  text: string,
  flags: ClusterFlags,
  work: (target: DebugTarget) => Promise<T>,
): Promise<T> {
  return overLink(flags, async (session) => {
    const cluster = requireKubeconfig(session, "it");
    const { adapter, run } = await findRun(cluster, await latestRun(session, text));
    const { object } = run;
    if (!isA(errandRuns, object)) throw new UserError(`${run.name} is no ErrandRun. Use kubectl debug --copy-to`);
    const detail = detailOfRun(adapter, run);
    const selection = { namespace: detail.namespace, labelSelector: adapter.podsOf(object, detail) };
    return work({ cluster, object, run, detail, pods: await cluster.client.list(pods, selection) });
  });
}

/** The name of its workspace's claim, if it has a workspace. A pod would wait for ever for one that is gone. */
export async function existingClaim({ cluster, object }: DebugTarget): Promise<string | undefined> {
  const { metadata, status } = object;
  if (!status?.work?.workspace) return undefined;
  const name = claimName(object, status.work);
  try {
    const claim = await cluster.client.get(persistentVolumeClaims, { namespace: metadata.namespace, name });
    if (!claim || claim.metadata.deletionTimestamp)
      throw new UserError(`the workspace of run ${metadata.name} is gone: it was released or deleted, or never made`);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
  }
  const resumer = metadata.annotations?.[RESUMED_BY_ANNOTATION];
  if (resumer) say("A later run has resumed this one, and may have changed the workspace");
  return name;
}
