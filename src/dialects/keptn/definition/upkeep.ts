/** Keeps the ConfigMap that Keptn stores an inline script in. Tasks do not mount it, but people and tools read it. */
import { type ConfigMap, configMaps, controlledBy, controllerOf } from "../../../kube/objects.js";
import { own } from "../../../model/json.js";
import { create, patch, remove, type Write } from "../../../model/write.js";
import type { Upkeep } from "../../contract/upkeep.js";
import { definitions, type KeptnTaskDefinition, SCRIPT_KEY } from "../api.js";
import { eventOf } from "../events.js";
import { runtimeOf } from "./lookup.js";

export const definitionUpkeep: Upkeep<KeptnTaskDefinition> = {
  resource: definitions,
  review(definition, cluster) {
    if (definition.metadata.deletionTimestamp) return { writes: [] };
    const { namespace } = definition.metadata;
    const { inline, configMapRef } = runtimeOf(definition)?.spec ?? {};
    const name = `keptnfn-${definition.metadata.name.slice(0, 245).replace(/[-.]+$/, "")}`;
    const generated = cluster.get(configMaps, { namespace, name });
    const controller = generated && controllerOf(generated);
    const isOurs = controller?.uid === definition.metadata.uid;
    if (inline?.code) {
      if (controller && !isOurs) return { writes: [], status: statusOf(definition, undefined) };
      return { writes: store(definition, name, inline.code, generated), status: statusOf(definition, name) };
    }
    const target = configMapRef?.name ? cluster.get(configMaps, { namespace, name: configMapRef.name }) : undefined;
    const writes = generated && isOurs && configMapRef?.name !== name ? [remove(configMaps, generated)] : [];
    return { writes, status: statusOf(definition, target?.metadata.name) };
  },
  refused(definition, message) {
    const detail = `could not store the script: ${message}`;
    const event = { type: "Warning", phase: "Reconcile Task", status: "Failed", detail } as const;
    return [eventOf(definition, event, "keptntaskdefinition-controller")];
  },
};

function store(definition: KeptnTaskDefinition, name: string, code: string, existing: ConfigMap | undefined): Write[] {
  const data = { [SCRIPT_KEY]: code };
  const owner = controlledBy(definition);
  if (!existing) {
    const metadata = { namespace: definition.metadata.namespace, name, ownerReferences: [owner] };
    return [create(configMaps, { apiVersion: configMaps.apiVersion, kind: configMaps.kind, metadata, data })];
  }
  if (controllerOf(existing) && own(existing.data, SCRIPT_KEY) === code) return [];
  const others = existing.metadata.ownerReferences?.filter(({ uid }) => uid !== owner.uid) ?? [];
  return [patch(configMaps, existing, { metadata: { ownerReferences: [...others, owner] }, data })];
}

function statusOf(definition: KeptnTaskDefinition, configMap: string | undefined): KeptnTaskDefinition["status"] {
  if (configMap) return { function: { configMap } };
  return definition.status?.function?.configMap ? { function: {} } : undefined;
}
