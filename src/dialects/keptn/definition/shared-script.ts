/**
 * The ConfigMap `keptnfn-<definition>`, which holds an inline script and which Jobs mount. A task's script is fixed
 * when it starts, so the ConfigMap is kept as it is for as long as an unfinished task may mount it.
 */

import { type KeptnTask, type KeptnTaskDefinition, SCRIPT_KEY, tasks } from "../../../api/keptn/resources.js";
import { type Address, type ConfigMap, configMaps, controllerOf, type OwnerReference } from "../../../kube/objects.js";
import type { ClusterReader, Indexes } from "../../../model/cluster-reader.js";
import { own } from "../../../model/json.js";
import { statusErrand } from "../../../model/stored/status.js";
import { type Creation, create } from "../../../model/write.js";
import { runtimeOf } from "./lookup.js";

const BY_SHARED_SCRIPT = "keptnSharedScript";

export function sharedScriptAt({ namespace, name }: Address): Address {
  return { namespace, name: `keptnfn-${name.slice(0, 245).replace(/[-.]+$/, "")}` };
}

export function scriptIn(configMap: ConfigMap | undefined): string | undefined {
  return own(configMap?.data, SCRIPT_KEY);
}

export function scriptMap(at: Address, code: string, owner: OwnerReference, immutable?: true): Creation {
  const { apiVersion, kind } = configMaps;
  const metadata = { ...at, ownerReferences: [owner] };
  return create(configMaps, { apiVersion, kind, metadata, immutable, data: { [SCRIPT_KEY]: code } });
}

/** The ConfigMap that an unfinished task may mount, and what it must find there. */
export function sharedScriptOf(task: KeptnTask): { at: Address; code: string } | undefined {
  const { work, finish } = statusErrand.decodeOrSkip(task) ?? {};
  if (finish || work?.sharedWith === undefined || work.script === undefined) return undefined;
  return { at: sharedScriptAt({ namespace: task.metadata.namespace, name: work.sharedWith }), code: work.script };
}

const keyOf = ({ namespace, name }: Address): string => `${namespace}/${name}`;

export const sharedScriptIndexes: Indexes<KeptnTask> = {
  [BY_SHARED_SCRIPT]: {
    keysOf(task) {
      const shared = sharedScriptOf(task);
      return shared ? [keyOf(shared.at)] : [];
    },
  },
};

/** Whether a task needs the ConfigMap as it is or, if it is gone, as it was. */
export function isInUse(at: Address, stored: ConfigMap | undefined, cluster: ClusterReader): boolean {
  const users = cluster.list(tasks, BY_SHARED_SCRIPT, keyOf(at));
  return users.some((task) => !stored || sharedScriptOf(task)?.code === scriptIn(stored));
}

/** Whether the ConfigMap holds the definition's present script. `soon` means that the operator is about to write it. */
export function isStored(definition: KeptnTaskDefinition, cluster: ClusterReader): "yes" | "soon" | "no" {
  const code = runtimeOf(definition)?.spec.inline?.code;
  if (!code || definition.metadata.deletionTimestamp) return "no";
  const at = sharedScriptAt(definition.metadata);
  const stored = cluster.get(configMaps, at);
  const controller = stored && controllerOf(stored);
  if (stored?.metadata.deletionTimestamp || (controller && controller.uid !== definition.metadata.uid)) return "no";
  if (scriptIn(stored) === code) return "yes";
  return stored?.immutable || isInUse(at, stored, cluster) ? "no" : "soon";
}
