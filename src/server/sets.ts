/** ErrandSets, for those who may list them, with the members that they may see. */
import { errandSets, SET_LABEL } from "../api/errand/resources.js";
import { listSets, type SetSummary } from "../client/sets.js";
import { refOf } from "../client/types.js";
import { labelValue } from "../model/names.js";
import type { Access } from "./access.js";
import { ERRANDS_LISTED, type SetAnswer } from "./protocol.js";
import { definitionsIn } from "./reads.js";
import { HttpError } from "./refusal.js";

export function maySeeSets({ caller }: Access): Promise<boolean> {
  return caller.may("list", { resource: errandSets });
}

export async function setsIn(access: Access): Promise<SetSummary[]> {
  if (await maySeeSets(access)) return listSets(access.cluster);
  throw new HttpError(403, "you lack the verb list on ErrandSets. Ask an administrator");
}

/** A member's label, which a long name is shortened for, may stand for the name. */
export async function setIn(access: Access, name: string): Promise<SetAnswer> {
  const set = (await setsIn(access)).find((it) => labelValue(it.name) === labelValue(name));
  if (!set) throw new HttpError(404, `there is no ErrandSet ${name}`);
  const members = (await definitionsIn(access)).filter(
    (it) => it.name === set.name && it.labels?.[SET_LABEL] === labelValue(name),
  );
  return { ...set, members: members.slice(0, ERRANDS_LISTED).map(refOf), memberCount: members.length };
}
