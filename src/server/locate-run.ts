/** Finds a run for one caller: in the cluster, in the archive, or yet to be made. */
import type { ArchivedRun } from "../archive/history.js";
import { uidOf } from "../archive/uid.js";
import { NotFound } from "../client/errors.js";
import { type FoundRun, findAwaited, type Name, type RunPlace, refTo } from "../client/find.js";
import { detailOfRun } from "../client/runs.js";
import type { RunDetail } from "../client/types.js";
import { archivedRun } from "./archived.js";
import { type Owned, ownerOf, ownerOfFound, type Visit } from "./visit.js";

export type Located =
  | { readonly kind: "live"; readonly owner: Owned; readonly detail: RunDetail; readonly found: FoundRun }
  | { readonly kind: "archived"; readonly owner: Owned; readonly detail: RunDetail; readonly run: ArchivedRun };

type AwaitedRun = { readonly kind: "awaited"; readonly owner: Owned; readonly place: RunPlace };

/** The UID of an archived run may stand for its name. */
export async function locateRun(visit: Visit, at: Name): Promise<Located> {
  try {
    return live(await visit.run(at, "get"));
  } catch (error) {
    const run = error instanceof NotFound ? await archivedRun(visit, at) : undefined;
    if (!run) throw error;
    const { detail } = run;
    const found = detail.name === at.name ? undefined : await visit.run(detail, "get").catch(() => undefined);
    if (found && uidOf({ object: found.run.object, run: found.run }) === run.uid) return live(found);
    return { kind: "archived", owner: ownerOf(detail), detail, run };
  }
}

function live(found: FoundRun): Located {
  return { kind: "live", owner: ownerOfFound(found), detail: detailOfRun(found.adapter, found.run), found };
}

/** In this order, a run that is made between the two reads is found by the second. */
export async function locateOrAwait(visit: Visit, at: Name): Promise<Located | AwaitedRun> {
  const awaited = await findAwaited(visit.cluster, visit.within(at));
  const owner = awaited && refTo(awaited.adapter, awaited.at);
  if (!awaited || !owner || !(await visit.may("get", owner))) return locateRun(visit, at);
  const place = { adapter: awaited.adapter, ref: refTo(awaited.adapter, at), holder: awaited.at };
  return { kind: "awaited", owner, place: { ...place, uid: awaited.object?.metadata.uid } };
}
