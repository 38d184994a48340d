/** What a deploy tool will apply again, as far as the cluster shows it. */
import { gunzipSync } from "node:zlib";
import { parseDocuments } from "../check/documents.js";
import { deployToolsOf, INSTANCE_LABEL } from "../errand/deploy-marks.js";
import type { Client } from "../kube/client/client.js";
import { pathOf } from "../kube/client/wire.js";
import { hasStatus } from "../kube/errors.js";
import { type Address, type KubeObject, LAST_APPLIED, type Resource, secrets } from "../kube/objects.js";
import { valueAt } from "../model/json.js";

export const HELM_RELEASE_MARKS = ["meta.helm.sh/release-name", "meta.helm.sh/release-namespace"] as const;
const OUR_FIELD_MANAGER = /^errand/;

/** With its `managedFields`, which the client's other reads drop. Undefined if it does not exist. */
export function readWithManagers<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  at: Address,
): Promise<T | undefined> {
  return client
    .request<T>({ method: "GET", path: pathOf(resource, at) })
    .catch((error: unknown) => (hasStatus(error, 404) ? undefined : Promise.reject(error)));
}

/** Anyone may set the label by which Argo CD 2 tracks, so that alone counts only where Argo CD has written. */
export function managersOf({ metadata }: KubeObject): string[] {
  const { [INSTANCE_LABEL]: _, ...labels } = metadata.labels ?? {};
  const byArgo = metadata.managedFields?.some(({ manager }) => manager?.startsWith("argocd"));
  return deployToolsOf(byArgo ? metadata : { ...metadata, labels });
}

/** The value that the object's source gives a field. Undefined if it gives none, or if that cannot be told. */
export async function declaredValue(client: Client, live: KubeObject, path: readonly string[]): Promise<unknown> {
  const manifest = (await inHelmRelease(client, live)) ?? documentsIn(live.metadata.annotations?.[LAST_APPLIED])[0];
  if (manifest) return valueAt(manifest, ...path);
  const owned = path.map((field) => `f:${field}`);
  const isApplied = live.metadata.managedFields?.some(
    ({ manager = "", operation, fieldsV1 }) =>
      operation === "Apply" && !OUR_FIELD_MANAGER.test(manager) && valueAt(fieldsV1, ...owned),
  );
  return isApplied ? valueAt(live, ...path) : undefined;
}

function documentsIn(text: unknown): unknown[] {
  return typeof text === "string" ? parseDocuments(text).flatMap((it) => (it.kind === "value" ? [it.value] : [])) : [];
}

/** Helm keeps each release's manifests in a Secret, as gzipped JSON in base64. */
async function inHelmRelease(client: Client, { kind, metadata }: KubeObject): Promise<unknown> {
  const [name, namespace = metadata.namespace] = HELM_RELEASE_MARKS.map((key) => metadata.annotations?.[key]);
  if (!name) return undefined;
  const [stored] = await client
    .list(secrets, { namespace, labelSelector: `owner=helm,status=deployed,name=${name}` })
    .catch((error: unknown) => (hasStatus(error, 400, 403) ? [] : Promise.reject(error)));
  if (!stored?.data?.release) return undefined;
  const release: unknown = JSON.parse(gunzipSync(Buffer.from(atob(stored.data.release), "base64")).toString());
  return documentsIn(valueAt(release, "manifest")).find(
    (each) =>
      valueAt(each, "kind") === kind &&
      valueAt(each, "metadata", "name") === metadata.name &&
      (valueAt(each, "metadata", "namespace") || namespace) === metadata.namespace,
  );
}
