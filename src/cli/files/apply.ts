/** `errand run -f`: applies a file, and names the errand in it. */

import { setTimeout as sleep } from "node:timers/promises";
import { errands } from "../../api/errand/resources.js";
import { parseDocuments } from "../../check/documents.js";
import { inspect } from "../../check/inspect.js";
import { UserError } from "../../client/errors.js";
import type { Name } from "../../client/find.js";
import { series } from "../../client/words.js";
import { configMaps, type Resource, secrets } from "../../kube/objects.js";
import { isRecord } from "../../model/json.js";
import type { NamespacedCluster } from "../connect/cluster.js";
import type { RunFlags } from "../program/command.js";
import { say, styled } from "../terminal/print.js";
import { type FileObject, mayApply, scratchCopy } from "./managed.js";
import { errorsIn, findingLines } from "./manifests.js";
import { MAX_MANIFEST_MIB, requireText, shownName } from "./read.js";

const RESOURCES: readonly Resource[] = [configMaps, secrets, errands];
const OPERATOR_PATIENCE_MS = 5000;

/** Nothing is applied unless all of it is sound. `wanted` picks among several Errands. */
export async function applyFile(
  cluster: NamespacedCluster,
  path: string,
  wanted: string | undefined,
  { namespace: named, scratch }: Pick<RunFlags, "namespace" | "scratch">,
): Promise<Name> {
  const [file, documents] = [shownName(path), parseDocuments(await requireText(path, MAX_MANIFEST_MIB))];
  const { findings } = inspect([{ file, documents }], cluster.namespace, Date.now());
  for (const line of findingLines(findings)) say(line);
  if (errorsIn(findings) > 0) throw new UserError("nothing was applied");

  const items = documents.flatMap((document) =>
    document.kind === "value" ? itemOf(document.value, cluster.namespace, file) : [],
  );
  const stray = items.find(({ at }) => named && at.namespace !== named);
  if (stray) throw new UserError(`${file} puts ${stray.at.name} in namespace ${stray.at.namespace}. Leave out -n`);
  const all = items.filter(({ resource }) => resource === errands);
  const [chosen, other] = all.filter(({ at: { name } }) => name === (wanted ?? name));
  const names = series(
    all.map(({ at }) => at.name),
    "or",
  );
  if (!chosen || other)
    throw new UserError(all.length > 0 ? `name the errand in ${file} to run: ${names}` : `${file} has no Errand`);

  const target = scratch ? scratchCopy(chosen) : chosen;
  // Errands come last, so that no trigger fires on half of the file.
  const ordered = [...items.filter(({ resource }) => resource !== errands), ...(scratch ? [target] : all)];
  const isApplied = await Promise.all(ordered.map((item) => mayApply(cluster.client, item)));
  for (const { resource, at, manifest } of ordered.filter((_item, position) => isApplied[position])) {
    await cluster.client.patch(resource, at, manifest, { type: "apply" });
    say(styled("dim", `${resource.kind} ${at.name} applied`));
  }
  await untilObserved(cluster, target.at);
  return { ...target.at, dialect: "errand" };
}

function itemOf(manifest: unknown, usualNamespace: string, file: string): FileObject {
  const { apiVersion, kind, metadata } = isRecord(manifest) ? manifest : {};
  const { name, namespace = usualNamespace } = isRecord(metadata) ? metadata : {};
  const resource = RESOURCES.find((each) => each.apiVersion === apiVersion && each.kind === kind);
  if (!resource || !isRecord(manifest))
    throw new UserError(`${file} has a ${kind}; only Errands, ConfigMaps and Secrets are applied. Use kubectl apply`);
  if (typeof name !== "string") throw new UserError(`${file}: a ${kind} has no metadata.name`);
  return { resource, at: { namespace: String(namespace), name }, manifest };
}

/** The operator watches Errands and runs apart, so it could otherwise start the new run from the old Errand. */
async function untilObserved({ client }: NamespacedCluster, at: Name): Promise<void> {
  for (const deadline = performance.now() + OPERATOR_PATIENCE_MS; performance.now() < deadline; await sleep(50)) {
    const errand = await client.get(errands, at);
    if (errand?.status?.observedGeneration === errand?.metadata.generation) return;
  }
}
