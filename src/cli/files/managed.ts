/** What `run -f` does about objects that are somebody else's to write. */
import { errands } from "../../api/errand/resources.js";
import { UserError } from "../../client/errors.js";
import type { Client } from "../../kube/client/client.js";
import { hasStatus } from "../../kube/errors.js";
import { type Address, controllerOf, type KubeObject, type Resource } from "../../kube/objects.js";
import { forErrand } from "../../migrate/convert/batch/marks.js";
import { managersOf, readWithManagers } from "../../migrate/deploy-source.js";
import { isRecord, sameJson } from "../../model/json.js";
import { childName } from "../../model/names.js";

const SCRATCH_ANNOTATION = "errand.dev/scratch-of";

export interface FileObject {
  readonly resource: Resource;
  readonly at: Address;
  readonly manifest: Readonly<Record<string, unknown>>;
}

/** A copy that nothing sets off, that writes no output and that tells nobody. */
export function scratchCopy({ resource, at, manifest }: FileObject): FileObject {
  const work = omit(manifest.spec, "triggers", "webhook", "outputs", "notify", "overdueAfter");
  const steps = Array.isArray(work.steps) ? work.steps.map((step) => omit(step, "outputs")) : undefined;
  const labels = Object.entries(recordOf(recordOf(manifest.metadata).labels)).map(([key, value]) => [
    key,
    String(value),
  ]);
  const name = childName(at.name, "scratch");
  // Policies select by label, so those stay.
  const metadata = {
    ...at,
    name,
    labels: forErrand(Object.fromEntries(labels)),
    annotations: { [SCRATCH_ANNOTATION]: at.name },
  };
  const { apiVersion, kind } = errands;
  return { resource, at: { ...at, name }, manifest: { apiVersion, kind, metadata, spec: { ...work, steps } } };
}

function recordOf(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {};
}

function omit(value: unknown, ...fields: string[]): Record<string, unknown> {
  return Object.fromEntries(Object.entries(recordOf(value)).filter(([field]) => !fields.includes(field)));
}

/** False for a deploy tool's Secret or ConfigMap that has the file's data already. Throws where it would be taken from its owner. */
export async function mayApply(client: Client, { resource, at, manifest }: FileObject): Promise<boolean> {
  // Someone may be allowed to apply what they cannot read.
  const live = await readWithManagers(client, resource, at).catch((error: unknown) =>
    hasStatus(error, 403) ? undefined : Promise.reject(error),
  );
  if (!live) return true;
  const title = `${resource.kind} ${at.name}`;
  const isScratch = SCRATCH_ANNOTATION in recordOf(recordOf(manifest.metadata).annotations);
  if (isScratch && !live.metadata.annotations?.[SCRATCH_ANNOTATION])
    throw new UserError(`${title} exists, and is no scratch copy. Give the file's Errand another name`);
  const set = [controllerOf(live)].find((owner) => owner?.kind === "ErrandSet");
  const managers = set ? `ErrandSet ${set.name}` : managersOf(live).join(" or ");
  if (!managers) return true;
  const refusal = `${managers} manages ${title}, so nothing was applied`;
  if (resource === errands) {
    throw new UserError(
      `${refusal}. Add --scratch to try the file as a copy without triggers or outputs, or leave out -f to run it as it is deployed`,
    );
  }
  const applied = await client.patch(resource, at, manifest, { type: "apply", dryRun: true });
  if (sameJson(dataOf(applied), dataOf(live))) return false;
  throw new UserError(`${refusal}. To try other data, give the file's ${resource.kind} another name`);
}

function dataOf(config: KubeObject & { data?: unknown; binaryData?: unknown }): unknown {
  return [config.data, config.binaryData];
}
