/** What the page's form shows before a run, a rerun or a resume. */
import type { Cluster } from "../client/cluster.js";
import { UserError } from "../client/errors.js";
import { definitionOf, type FoundDefinition, readable, refTo } from "../client/find.js";
import { offerToResume } from "../client/permissions.js";
import { Policies } from "../client/policies.js";
import { prunedRefusal, repetitionOf } from "../client/rerun.js";
import type { Ref } from "../client/types.js";
import type { Access } from "./access.js";
import { earlierRunOf, locateRun } from "./locate-run.js";
import type { StartForm } from "./protocol.js";

export async function formToStart(access: Access, ref: Ref): Promise<StartForm> {
  return formOf(access, await access.definition(ref, "get"));
}

export async function formToRepeat(access: Access, ref: Ref, resume: boolean): Promise<StartForm> {
  const { cluster } = access;
  const earlier = earlierRunOf(await locateRun(access, ref));
  if (!resume) {
    const { definition, request } = await repetitionOf(cluster, earlier);
    return { ...(await formOf(access, definition)), values: request.parameters };
  }
  if ("archived" in earlier) throw prunedRefusal(earlier.archived);
  const offer = await offerToResume(cluster, earlier);
  if (!offer?.possible) throw new UserError(offer?.why ?? `run ${ref.name} has nothing to carry on from`);
  const form = await formOf(access, await definitionOf(cluster, earlier));
  // A resume has the earlier run's values, but secret ones end with their run.
  return { ...form, parameters: form.parameters.filter(({ type }) => type === "secret"), redo: offer.redo };
}

async function formOf(access: Access, found: FoundDefinition): Promise<StartForm> {
  const { adapter, at } = found;
  const errand = refTo(adapter, at);
  const { parameters } = adapter.describe(readable(found));
  const freeze = await freezeOn(access.cluster, found);
  const mayOverride = freeze !== undefined && adapter.isNative === true && (await access.may("override", errand));
  return { errand, can: adapter.can, parameters, values: {}, freeze, mayOverride };
}

async function freezeOn(cluster: Cluster, { at, object }: FoundDefinition): Promise<string | undefined> {
  const policies = await Policies.read(cluster);
  return policies.freezeAt(await policies.applyingTo({ ...at, labels: object?.metadata.labels }), Date.now())?.message;
}
