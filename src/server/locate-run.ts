/** Finds a run for one caller: in the cluster, in the archive, or yet to be made. */

import type { ArchivedRun } from "../archive/history.js";
import { uidOf } from "../archive/uid.js";
import { NotFound } from "../client/errors.js";
import { type FoundRun, findAwaited, type Name, type RunLocation, refTo } from "../client/find.js";
import { detailOfRun } from "../client/runs.js";
import type { Ref, RunDetail } from "../client/types.js";
import { type Access, ownerOf, ownerOfFound } from "./access.js";
import { archivedRun } from "./archived.js";

export type LocatedRun =
  | { readonly kind: "live"; readonly owner: Ref; readonly detail: RunDetail; readonly found: FoundRun }
  | { readonly kind: "archived"; readonly owner: Ref; readonly detail: RunDetail; readonly run: ArchivedRun };

type AwaitedRun = { readonly kind: "awaited"; readonly owner: Ref; readonly place: RunLocation };

/** The UID of an archived run may stand for its name. */
export async function locateRun(access: Access, at: Name): Promise<LocatedRun> {
  try {
    return live(await access.run(at, "get"));
  } catch (error) {
    const run = error instanceof NotFound ? await archivedRun(access, at) : undefined;
    if (!run) throw error;
    const { detail } = run;
    const found = detail.name === at.name ? undefined : await access.run(detail, "get").catch(() => undefined);
    if (found && uidOf({ object: found.run.object, run: found.run }) === run.uid) return live(found);
    return { kind: "archived", owner: ownerOf(detail), detail, run };
  }
}

function live(found: FoundRun): LocatedRun {
  return { kind: "live", owner: ownerOfFound(found), detail: detailOfRun(found.adapter, found.run), found };
}

/** In this order, a run that is made between the two reads is found by the second. */
export async function locateOrAwait(access: Access, at: Name): Promise<LocatedRun | AwaitedRun> {
  const awaited = await findAwaited(access.cluster, access.within(at));
  const owner = awaited && refTo(awaited.adapter, awaited.at);
  if (!awaited || !owner || !(await access.may("get", owner))) return locateRun(access, at);
  const place = { adapter: awaited.adapter, ref: refTo(awaited.adapter, at), holder: awaited.at };
  return { kind: "awaited", owner, place: { ...place, uid: awaited.object?.metadata.uid } };
}
