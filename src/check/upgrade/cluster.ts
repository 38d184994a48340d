import { errandPolicies, errandRuns, errands } from "../../api/errand/resources.js";
import type { Client } from "../../kube/client/client.js";
import { hasStatus } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import { type Inspection, inspect, type ManifestFile } from "../inspect.js";

/** Inspects what a cluster stores as if each object were a file. Finished runs are left out: nothing changes for them. */
export async function inspectCluster(client: Client, namespace: string | undefined): Promise<Inspection> {
  const [definitions, runs, policies] = await Promise.all([
    client.list(errands, { namespace }),
    client.list(errandRuns, { namespace }),
    // A release without policies has no such CRD.
    client.list(errandPolicies).catch((error: unknown) => (hasStatus(error, 404) ? [] : Promise.reject(error))),
  ]);
  const objects = [...policies, ...definitions, ...runs.filter(({ status }) => !status?.finishTime)];
  return inspect(objects.map(sourceOf), "", Date.now());
}

function sourceOf(object: KubeObject): ManifestFile {
  const { namespace = "", name, labels = {}, annotations = {} } = object.metadata;
  const value = { ...object, metadata: { namespace, name, labels, annotations } };
  const file = namespace ? `${namespace}/${name}` : name;
  return { file, documents: [{ kind: "object", value }] };
}
