import type { Resources } from "../kube/objects.js";
import type { ClusterReader } from "../model/cluster-reader.js";
import type { CollectorSettings } from "./collector.js";
import type { NamespacePolicy, PolicySettings } from "./namespace-policy.js";

export interface ScriptSettings extends PolicySettings {
  /** Takes the place of the registry in the names of stock images. */
  readonly imageMirror?: string;
}

/** The operator's flags that shape the containers which it adds to pods. */
export interface PodSettings extends ScriptSettings {
  readonly collectorImage: string;
  readonly collectorPullPolicy?: string;
  readonly collectorResources?: Resources;
}

export function collectorSettings(
  settings: PodSettings,
  policy: NamespacePolicy,
  cluster: ClusterReader,
): CollectorSettings {
  const { collectorImage: image, collectorPullPolicy: pullPolicy, collectorResources: resources } = settings;
  return { image, pullPolicy, resources, policy, publicKey: cluster.publicKey };
}
