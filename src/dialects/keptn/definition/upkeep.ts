/** Keeps the ConfigMap that Keptn stores an inline script in. */

import {
  definitions,
  type KeptnTask,
  type KeptnTaskDefinition,
  SCRIPT_KEY,
  tasks,
} from "../../../api/keptn/resources.js";
import { type ConfigMap, configMaps, controlledBy, controllerOf } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { patch, remove, type Write } from "../../../model/write.js";
import type { Upkeep } from "../../contract/dialect.js";
import { eventOf } from "../events.js";
import { runtimeOf } from "./lookup.js";
import { isInUse, scriptIn, scriptMap, sharedScriptAt, sharedScriptOf } from "./shared-script.js";

export const definitionUpkeep: Upkeep<KeptnTaskDefinition> = {
  resource: definitions,
  review(definition, cluster) {
    if (definition.metadata.deletionTimestamp) return { writes: [] };
    const { inline, configMapRef } = runtimeOf(definition)?.spec ?? {};
    const at = sharedScriptAt(definition.metadata);
    const generated = cluster.get(configMaps, at);
    const controller = generated && controllerOf(generated);
    const isOurs = controller?.uid === definition.metadata.uid;
    if (inline?.code) {
      if (controller && !isOurs) return { writes: [], status: statusOf(definition, undefined) };
      return { writes: store(definition, inline.code, generated, cluster), status: statusOf(definition, at.name) };
    }
    const target = configMapRef?.name ? cluster.get(configMaps, { ...at, name: configMapRef.name }) : undefined;
    const isUnwanted = generated && isOurs && configMapRef?.name !== at.name && !isInUse(at, generated, cluster);
    return {
      writes: isUnwanted ? [remove(configMaps, generated)] : [],
      status: statusOf(definition, target?.metadata.name),
    };
  },
  refused(definition, message) {
    const detail = `could not store the script: ${message}`;
    const event = { type: "Warning", phase: "Reconcile Task", status: "Failed", detail } as const;
    return [eventOf(definition, event, "keptntaskdefinition-controller")];
  },
};

/** A task puts back the ConfigMap that it mounts, as when that went with its definition. */
export const taskUpkeep: Upkeep<KeptnTask> = {
  resource: tasks,
  review(task, cluster) {
    const shared = task.metadata.deletionTimestamp ? undefined : sharedScriptOf(task);
    if (!shared || cluster.get(configMaps, shared.at)) return { writes: [] };
    const owner = { ...controlledBy(task), controller: false, blockOwnerDeletion: false };
    return { writes: [scriptMap(shared.at, shared.code, owner)] };
  },
};

function store(
  definition: KeptnTaskDefinition,
  code: string,
  existing: ConfigMap | undefined,
  cluster: ClusterReader,
): Write[] {
  const at = sharedScriptAt(definition.metadata);
  const owner = controlledBy(definition);
  if (scriptIn(existing) !== code && isInUse(at, existing, cluster)) return [];
  if (!existing) return [scriptMap(at, code, owner)];
  if (controllerOf(existing) && scriptIn(existing) === code) return [];
  const others = existing.metadata.ownerReferences?.filter(({ uid }) => uid !== owner.uid) ?? [];
  const changes = { metadata: { ownerReferences: [...others, owner] }, data: { [SCRIPT_KEY]: code } };
  return [patch(configMaps, existing, changes)];
}

function statusOf(definition: KeptnTaskDefinition, configMap: string | undefined): KeptnTaskDefinition["status"] {
  if (configMap) return { function: { configMap } };
  return definition.status?.function?.configMap ? { function: {} } : undefined;
}
