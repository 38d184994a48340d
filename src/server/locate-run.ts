/** Finds a run for one caller: in the cluster, in the archive, or yet to be made. */

import { uidOf } from "../archive/contract.js";
import type { ArchivedRun } from "../archive/history.js";
import { NotFound } from "../client/errors.js";
import { type FoundRun, findAwaited, type RunLocation, refTo } from "../client/find.js";
import type { EarlierRun } from "../client/rerun.js";
import { detailOfRun } from "../client/runs.js";
import type { Ref, RunDetail } from "../client/types.js";
import { type Access, ownerOf, ownerOfFound, type RunName } from "./access.js";
import { archivedRun } from "./archived.js";
import type { Verb } from "./caller.js";

export type LocatedRun =
  | { readonly kind: "live"; readonly owner: Ref; readonly detail: RunDetail; readonly found: FoundRun }
  | { readonly kind: "archived"; readonly owner: Ref; readonly detail: RunDetail; readonly run: ArchivedRun };

type AwaitedRun = { readonly kind: "awaited"; readonly owner: Ref; readonly place: RunLocation };

/**
 * The UID of an archived run may stand for its name. With `errand`, which a reader knows who has seen the run before,
 * the answer tells a lost right from a deletion.
 */
export async function locateRun(access: Access, at: RunName, verb: Verb = "get"): Promise<LocatedRun> {
  try {
    return live(await access.run(at, verb));
  } catch (error) {
    const run = error instanceof NotFound ? await archivedRun(access, at) : undefined;
    if (!run) throw error;
    const { detail } = run;
    await access.require(verb, ownerOf(detail));
    const found = detail.name === at.name ? undefined : await access.run(detail, verb).catch(() => undefined);
    if (found && uidOf({ object: found.run.object, run: found.run }) === run.uid) return live(found);
    return { kind: "archived", owner: ownerOf(detail), detail, run };
  }
}

export function earlierRunOf(located: LocatedRun): EarlierRun {
  return located.kind === "live" ? located.found : { archived: located.detail };
}

function live(found: FoundRun): LocatedRun {
  return { kind: "live", owner: ownerOfFound(found), detail: detailOfRun(found.adapter, found.run), found };
}

/** In this order, a run that is made between the two reads is found by the second. */
export async function locateOrAwait(access: Access, at: RunName): Promise<LocatedRun | AwaitedRun> {
  const awaited = await findAwaited(access.cluster, access.within(at));
  const owner = awaited && refTo(awaited.adapter, awaited.at);
  if (!awaited || !owner || !(await access.may("get", owner))) return locateRun(access, at);
  const place = { adapter: awaited.adapter, ref: refTo(awaited.adapter, at), holder: awaited.at };
  return { kind: "awaited", owner, place: { ...place, uid: awaited.object?.metadata.uid } };
}
