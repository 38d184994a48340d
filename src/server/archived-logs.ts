/** Chooses between the cluster and the archive for the logs of a finished run that is in both. */

import { ArchiveUnavailable, shownUid, uidOf } from "../archive/contract.js";
import type { ArchivedRun } from "../archive/history.js";
import type { FoundRun } from "../client/find.js";
import { attemptsByPods } from "../client/logs.js";
import type { RunDetail } from "../client/types.js";
import type { Access } from "./access.js";
import { archivedRun } from "./archived.js";

interface LiveRun {
  readonly found: FoundRun;
  readonly detail: RunDetail;
}

export interface LogsOrigin {
  /** Absent to read the cluster. */
  readonly archived?: ArchivedRun;
  /** Why the logs of pods that are gone are not shown. */
  readonly warning?: string;
  /** Set if nothing at all can be shown, for want of the database. */
  readonly failure?: ArchiveUnavailable;
}

/** Of this very run, and not of another under its name. */
export function copyOf(access: Access, { found: { run }, detail }: LiveRun): Promise<ArchivedRun | undefined> {
  return archivedRun(access, { ...detail, name: shownUid(uidOf({ object: run.object, run })) });
}

/** The archive comes first, since it has what was rotated away, and the pods that were replaced. */
export async function originOfLogs(access: Access, live: LiveRun): Promise<LogsOrigin> {
  const { history } = access.backend;
  const { found, detail } = live;
  if (!history || !detail.finishTime) return {};
  const { present, gone } = await attemptsByPods(access.cluster, found, detail);
  try {
    const archived = await copyOf(access, live);
    if (archived && (gone.length > 0 || !(await history.lacksLogs(archived)))) return { archived };
    return gone.length > 0 ? { warning: "Some pods are gone, and the archive does not have this run" } : {};
  } catch (error) {
    if (!(error instanceof ArchiveUnavailable)) throw error;
    if (gone.length === 0) return {};
    const hasNothing = present.length === 0 && !gone.some(({ logTail }) => logTail);
    return { warning: `Some pods are gone, and ${error.message}`, failure: hasNothing ? error : undefined };
  }
}
