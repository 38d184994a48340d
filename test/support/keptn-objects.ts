/** Stored Keptn objects, and a cluster made of them, for the unit tests. */
import { sharedScriptIndexes } from "../../src/dialects/keptn/definition/shared-script.js";

export const created = "2030-01-01T09:00:00Z";
export const now = Date.parse(created) + 60_000;
export const meta = (name, more = {}) => ({
  name,
  namespace: "shop",
  uid: `uid-${name}`,
  resourceVersion: "1",
  creationTimestamp: created,
  ...more,
});
const keptn = (kind, metadata, spec, status?) => ({
  apiVersion: "lifecycle.keptn.sh/v1",
  kind,
  metadata,
  spec,
  status,
});
const defaults = { retries: 10, timeout: "5m" };
export const task = (spec = {}, status?, metadata = {}) =>
  keptn("KeptnTask", meta("check", metadata), { taskDefinition: "def", ...defaults, ...spec }, status);
export const definition = (spec, name = "def", metadata = {}) =>
  keptn("KeptnTaskDefinition", meta(name, metadata), { ...defaults, ttlSecondsAfterFinished: 300, ...spec });
export const configMap = (name, data, metadata = {}) => ({ kind: "ConfigMap", metadata: meta(name, metadata), data });
export const inline = { inline: { code: "run()" } };
export const ownedBy = (uid) => ({ ownerReferences: [{ uid, controller: true }] });

/** A task that has started with the script in its definition's ConfigMap. */
export const sharing = (script, state = {}) =>
  task({}, { errand: { format: 1, attempts: [], work: { script, sharedWith: "def" }, ...state } }, { name: "earlier" });

const keysOf = (index, object) =>
  sharedScriptIndexes[index]?.keysOf(object) ?? [object.metadata.ownerReferences[0].uid];

export function clusterOf(objects) {
  const cluster = {
    now,
    get: ({ kind }, { namespace, name }) =>
      objects.find((o) => o.kind === kind && o.metadata.namespace === namespace && o.metadata.name === name),
    list: ({ kind }, index, key) => objects.filter((o) => o.kind === kind && keysOf(index, o).includes(key)),
  };
  return { ...cluster, specs: cluster };
}
