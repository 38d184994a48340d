import {
  type ConfigMap,
  configMaps,
  type PodSpec,
  type PodTemplateSpec,
  type Secret,
  secrets,
} from "../../kube/objects.js";
import { canonicalJson, own } from "../../model/json.js";
import type { Reason } from "../../model/result.js";
import { UNKNOWN_PART } from "../../model/trigger-inputs.js";
import type { ClusterReader } from "../contract/cluster-reader.js";

export type ConfigKind = "Secret" | "ConfigMap";

/** One place where a pod reads a Secret or a ConfigMap. */
export interface Reference {
  readonly kind: ConfigKind;
  readonly name: string;
  /** Absent if it reads every key. */
  readonly keys?: readonly string[];
  readonly optional: boolean;
}

const MAX_SHOWN = 5;

interface Source {
  readonly name?: string;
  readonly key?: string;
  readonly items?: readonly { readonly key: string }[];
  readonly optional?: boolean;
}

/** Every reference in env, envFrom, volumes and projected volumes, those of init containers included. */
export function referencesOf(pod: PodSpec): Reference[] {
  const found: Reference[] = [];
  const add = (kind: ConfigKind, source: Source | undefined): void => {
    if (!source?.name) return;
    const keys = source.key === undefined ? source.items?.map((item) => item.key) : [source.key];
    found.push({ kind, name: source.name, keys: keys?.length ? keys : undefined, optional: source.optional === true });
  };
  for (const container of [...(pod.initContainers ?? []), ...pod.containers]) {
    for (const { valueFrom } of container.env ?? []) {
      add("Secret", valueFrom?.secretKeyRef);
      add("ConfigMap", valueFrom?.configMapKeyRef);
    }
    for (const source of container.envFrom ?? []) {
      add("Secret", source.secretRef);
      add("ConfigMap", source.configMapRef);
    }
  }
  for (const { secret, configMap, projected } of pod.volumes ?? []) {
    add("Secret", secret && { ...secret, name: secret.secretName });
    add("ConfigMap", configMap);
    for (const source of projected?.sources ?? []) {
      add("Secret", source.secret);
      add("ConfigMap", source.configMap);
    }
  }
  return found;
}

/** On a pod template, it names Secrets that exist only once the pod mounts its volumes. They are no inputs. */
const MADE_BY_POD_ANNOTATION = "errand.dev/pod-creates-secrets";

export function isInputOf({ metadata }: PodTemplateSpec): (reference: Reference) => boolean {
  const made = metadata?.annotations?.[MADE_BY_POD_ANNOTATION]?.split(/[\s,]+/) ?? [];
  return ({ kind, name }) => kind !== "Secret" || !made.includes(name);
}

/** How messages and revisions name an input. */
export function inputLabel({ kind, name }: Pick<Reference, "kind" | "name">): string {
  return `${kind} ${name}`;
}

export function readConfig(
  { kind, name }: Pick<Reference, "kind" | "name">,
  namespace: string,
  cluster: ClusterReader,
): Secret | ConfigMap | undefined {
  return kind === "Secret" ? cluster.get(secrets, { namespace, name }) : cluster.get(configMaps, { namespace, name });
}

function valueAt(config: ConfigMap, key: string): string | undefined {
  const binary = own(config.binaryData, key);
  return binary === undefined ? own(config.data, key) : `binary:${binary}`;
}

function lack(reference: Reference, config: ConfigMap | undefined): string | undefined {
  if (reference.optional) return undefined;
  if (!config) return `${inputLabel(reference)}, which does not exist`;
  const key = reference.keys?.find((key) => valueAt(config, key) === undefined);
  return key === undefined ? undefined : `key ${key} of ${inputLabel(reference)}, which has no such key`;
}

/** Why a pod with these references could not start yet. */
export function missingInput(
  references: readonly Reference[],
  pod: PodSpec | undefined,
  namespace: string,
  cluster: ClusterReader,
): Reason | undefined {
  const lacks = references.flatMap((reference) => lack(reference, readConfig(reference, namespace, cluster)) ?? []);
  if (lacks.length === 0) return undefined;
  const waiting = `Waiting for ${[...new Set(lacks)].slice(0, MAX_SHOWN).join("; and for ")}`;
  const absent = references.filter((it) => it.kind === "Secret" && !it.optional && !readConfig(it, namespace, cluster));
  const names = [...new Set(absent.map(({ name }) => name))].slice(0, MAX_SHOWN).join(",");
  const cure = `If the pod's own CSI volume creates such a Secret, name it in the pod's annotation ${MADE_BY_POD_ANNOTATION}: "${names}"`;
  return {
    reason: "MissingInput",
    message: names && pod?.volumes?.some((volume) => volume.csi) ? `${waiting}. ${cure}` : waiting,
  };
}

// Many errands may read one large object; it is hashed once for each version of it.
const wholeDigests = new WeakMap<ConfigMap, string>();

function wholeDigest(config: ConfigMap, cluster: ClusterReader): string {
  const digest =
    wholeDigests.get(config) ?? cluster.digest(canonicalJson([config.data ?? {}, config.binaryData ?? {}]));
  wholeDigests.set(config, digest);
  return digest;
}

function digestOf(references: readonly Reference[], config: ConfigMap | undefined, cluster: ClusterReader): string {
  if (references.some((reference) => lack(reference, config))) return UNKNOWN_PART;
  if (references.some(({ keys }) => !keys)) return config ? wholeDigest(config, cluster) : cluster.digest("absent");
  const keys = [...new Set(references.flatMap(({ keys }) => keys ?? []))].sort();
  return cluster.digest(JSON.stringify(keys.map((key) => [key, config && valueAt(config, key)])));
}

/** A digest of each input, narrowed to the keys that are read. */
export function inputDigests(
  references: readonly Reference[],
  namespace: string,
  cluster: ClusterReader,
): Record<string, string> {
  const digests: Record<string, string> = {};
  for (const reference of references) {
    const label = inputLabel(reference);
    const alike = ({ kind, name }: Reference): boolean => kind === reference.kind && name === reference.name;
    digests[label] ??= digestOf(references.filter(alike), readConfig(reference, namespace, cluster), cluster);
  }
  return digests;
}
