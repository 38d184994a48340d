import {
  type ConfigMap,
  configMaps,
  type PodSpec,
  type PodTemplateSpec,
  type Resource,
  type Secret,
  secrets,
} from "../kube/objects.js";
import type { ClusterReader } from "../model/cluster-reader.js";
import { type Extraction, extraction } from "../model/cluster-reader.js";
import { canonicalJson, own } from "../model/json.js";
import type { Reason } from "../model/result.js";
import { UNKNOWN_PART } from "../model/trigger-inputs.js";

export type ConfigKind = "Secret" | "ConfigMap";

/** One place where a pod reads a Secret or a ConfigMap. */
export interface Reference {
  readonly kind: ConfigKind;
  readonly name: string;
  /** Absent if it reads every key. */
  readonly keys?: readonly string[];
  readonly optional: boolean;
  /** It is in a volume that no container mounts, which the kubelet passes over. */
  readonly unmounted?: true;
}

const MAX_SHOWN = 5;

interface ConfigSelector {
  name?: string;
  /** What a volume calls `name`. */
  secretName?: string;
  readonly key?: string;
  readonly items?: readonly { readonly key: string }[];
  readonly optional?: boolean;
}

export const CONFIG_RESOURCES: Readonly<Record<ConfigKind, Resource<Secret | ConfigMap>>> = {
  Secret: secrets,
  ConfigMap: configMaps,
};

export function referencesOf(pod: PodSpec): Reference[] {
  return sourcesIn(pod).map(({ kind, name, source, unmounted }) => {
    const keys = source.key === undefined ? source.items?.map((item) => item.key) : [source.key];
    return { kind, name, keys: keys?.length ? keys : undefined, optional: source.optional === true, unmounted };
  });
}

/** `names` has the new ones, by the label of what they stand in for. */
export function withInputsRenamed(pod: PodSpec, names: ReadonlyMap<string, string>): PodSpec {
  const renamed = structuredClone(pod);
  for (const { source, field, ...input } of sourcesIn(renamed))
    source[field] = names.get(inputLabel(input)) ?? input.name;
  return renamed;
}

interface FoundSource extends Pick<Reference, "kind" | "name" | "unmounted"> {
  readonly source: ConfigSelector;
  readonly field: "name" | "secretName";
}

/** In env, envFrom, volumes and projected volumes, those of init containers included. */
function sourcesIn(pod: PodSpec): FoundSource[] {
  const found: FoundSource[] = [];
  const add = (
    kind: ConfigKind,
    source: ConfigSelector | undefined,
    unmounted?: true,
    field: FoundSource["field"] = "name",
  ): void => {
    const name = source?.[field];
    if (source && name) found.push({ kind, name, source, field, unmounted });
  };
  const containers = [...(pod.initContainers ?? []), ...pod.containers];
  for (const container of containers) {
    for (const { valueFrom } of container.env ?? []) {
      add("Secret", valueFrom?.secretKeyRef);
      add("ConfigMap", valueFrom?.configMapKeyRef);
    }
    for (const source of container.envFrom ?? []) {
      add("Secret", source.secretRef);
      add("ConfigMap", source.configMapRef);
    }
  }
  const mounted = new Set(containers.flatMap(({ volumeMounts }) => volumeMounts ?? []).map(({ name }) => name));
  for (const { name, secret, configMap, projected } of pod.volumes ?? []) {
    const unmounted = !mounted.has(name) || undefined;
    add("Secret", secret, unmounted, "secretName");
    add("ConfigMap", configMap, unmounted);
    for (const source of projected?.sources ?? []) {
      add("Secret", source.secret, unmounted);
      add("ConfigMap", source.configMap, unmounted);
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

/** Undefined if the Secret or ConfigMap does not exist. */
export function extractFrom<A, V>(
  { kind, name }: Pick<Reference, "kind" | "name">,
  namespace: string,
  cluster: ClusterReader,
  what: Extraction<A, V>,
  argument: A,
): V | undefined {
  return cluster.extract(CONFIG_RESOURCES[kind], { namespace, name }, what, argument);
}

/** What it holds under these keys, or under all. One that does not exist holds nothing. */
export function contentAt(
  config: ConfigMap | undefined,
  keys: readonly string[] | undefined,
): Pick<ConfigMap, "data" | "binaryData"> {
  const narrowed = (values: ConfigMap["data"] = {}): ConfigMap["data"] => {
    const kept = Object.entries(values).filter(([key]) => keys?.includes(key) ?? true);
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  };
  return { data: narrowed(config?.data), binaryData: narrowed(config?.binaryData) };
}

function valueAt(config: ConfigMap, key: string): string | undefined {
  const binary = own(config.binaryData, key);
  return binary === undefined ? own(config.data, key) : `binary:${binary}`;
}

/** Null stands for every key. */
type KeyNames = readonly string[] | null;

/** What is hashed here is in every stored revision, so it can never change. */
function hashedText(config: ConfigMap | undefined, keys: KeyNames): string {
  if (keys) return JSON.stringify(keys.map((key) => [key, config && valueAt(config, key)]));
  return config ? canonicalJson([config.data ?? {}, config.binaryData ?? {}]) : "absent";
}

const DIGEST = extraction("digest", (config, keys: KeyNames, digest) => digest(hashedText(config, keys)));
const ABSENT_KEYS = extraction(
  "absent keys",
  (config, keys: readonly string[]): ReadonlySet<string> =>
    new Set(keys.filter((key) => valueAt(config, key) === undefined)),
);

/** One Secret or ConfigMap, and all the references to it. */
interface Input extends Pick<Reference, "kind" | "name"> {
  readonly references: readonly Reference[];
  /** Those that any reference names, sorted. */
  readonly keys: readonly string[];
  /** Those of them that the object lacks. Undefined if it does not exist. */
  readonly absentKeys: ReadonlySet<string> | undefined;
}

function inputsOf(all: readonly Reference[], namespace: string, cluster: ClusterReader): Map<string, Input> {
  const groups = new Map<string, { first: Reference; references: Reference[] }>();
  for (const reference of all) {
    const group = groups.get(inputLabel(reference)) ?? { first: reference, references: [] };
    group.references.push(reference);
    groups.set(inputLabel(reference), group);
  }
  return new Map(
    [...groups].map(([label, { first, references }]) => {
      const keys = [...new Set(references.flatMap(({ keys }) => keys ?? []))].sort();
      const absentKeys = extractFrom(first, namespace, cluster, ABSENT_KEYS, keys);
      return [label, { kind: first.kind, name: first.name, references, keys, absentKeys }];
    }),
  );
}

function lack(reference: Reference, absentKeys: Input["absentKeys"]): string | undefined {
  if (reference.optional) return undefined;
  if (!absentKeys) return `${inputLabel(reference)}, which does not exist`;
  const key = reference.keys?.find((key) => absentKeys.has(key));
  return key === undefined ? undefined : `key ${key} of ${inputLabel(reference)}, which has no such key`;
}

/** Why a pod with these references could not start yet. */
export function missingInput(
  references: readonly Reference[],
  pod: PodSpec | undefined,
  namespace: string,
  cluster: ClusterReader,
): Reason | undefined {
  const inputs = inputsOf(references, namespace, cluster);
  const absentKeysOf = (reference: Reference): Input["absentKeys"] => inputs.get(inputLabel(reference))?.absentKeys;
  const lacks = references.flatMap((reference) => lack(reference, absentKeysOf(reference)) ?? []);
  if (lacks.length === 0) return undefined;
  const waiting = `Waiting for ${[...new Set(lacks)].slice(0, MAX_SHOWN).join("; and for ")}`;
  const absent = references.filter((it) => it.kind === "Secret" && !it.optional && !absentKeysOf(it));
  const names = [...new Set(absent.map(({ name }) => name))].slice(0, MAX_SHOWN).join(",");
  const cure = `If the pod's own CSI volume creates such a Secret, name it in the pod's annotation ${MADE_BY_POD_ANNOTATION}: "${names}"`;
  return {
    reason: "MissingInput",
    message: names && pod?.volumes?.some((volume) => volume.csi) ? `${waiting}. ${cure}` : waiting,
  };
}

function digestOf(input: Input, namespace: string, cluster: ClusterReader): string {
  const keys = input.references.every(({ keys }) => keys) ? input.keys : null;
  // Asked for even while something is lacking, or what is not loaded yet would have to be fetched twice.
  const digest = extractFrom(input, namespace, cluster, DIGEST, keys);
  if (input.references.some((reference) => lack(reference, input.absentKeys))) return UNKNOWN_PART;
  return digest ?? cluster.digest(hashedText(undefined, keys));
}

/** A digest of each input, narrowed to the keys that are read. */
export function inputDigests(
  references: readonly Reference[],
  namespace: string,
  cluster: ClusterReader,
): Record<string, string> {
  const inputs = [...inputsOf(references, namespace, cluster)];
  return Object.fromEntries(inputs.map(([label, input]) => [label, digestOf(input, namespace, cluster)]));
}

/** Each object once. It is optional only if every reference to it is. */
export function distinctReferences(references: readonly Reference[]): Reference[] {
  const found = new Map<string, Reference>();
  for (const { kind, name, optional } of references) {
    const label = inputLabel({ kind, name });
    found.set(label, { kind, name, optional: optional && found.get(label)?.optional !== false });
  }
  return [...found.values()];
}
