import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import type { ConfigMapProjection, ServiceAccountTokenProjection, VolumeProjection } from "kubernetes-types/core/v1.js";
import type { Container, Pod, Volume } from "../../kube/objects.js";
import { expand, type ReadSource, readReferenced, type SourceKind } from "./environment.js";
import { containersOf, podField, resourceField } from "./fields.js";
import { type BindMount, isWithin } from "./host-view.js";

export interface VolumeSources {
  readonly read: ReadSource;
  token(request: ServiceAccountTokenProjection): Promise<string>;
  /** The UID of a PersistentVolumeClaim. Throws if it cannot be mounted. */
  claim(name: string): Promise<string>;
}

export interface VolumeFolders {
  /** Holds the pod's volumes. */
  readonly volumesDir: string;
  /** Holds a folder for each claim, named after its UID. */
  readonly claimsDir: string;
}

interface ProjectedFile {
  readonly path: string;
  readonly content: Buffer | string;
  readonly mode?: number;
}

/** Makes the volume's folder under `volumesDir`. Later changes of a Secret or ConfigMap do not reach it. */
export async function setUpVolume(
  pod: Pod,
  volume: Volume,
  folders: VolumeFolders,
  from: VolumeSources,
): Promise<void> {
  const dir = join(folders.volumesDir, volume.name);
  if (volume.persistentVolumeClaim)
    return linkTo(join(folders.claimsDir, await from.claim(volume.persistentVolumeClaim.claimName)), dir);
  const { sources = [], defaultMode = 0o644 } = projectionOf(volume);
  const files = await Promise.all(sources.map((source) => filesOf(pod, source, from)));
  rmSync(dir, { recursive: true, force: true });
  makeOpenFolder(dir);
  for (const { path, content, mode = defaultMode } of files.flat()) {
    const file = join(dir, path);
    mkdirSync(dirname(file), { recursive: true });
    rmSync(file, { force: true });
    writeFileSync(file, content);
    chmodSync(file, mode);
  }
}

/** Brings the pod's labels and annotations up to date in the volumes that are set up. Each file changes at once. */
export function updateDownwardApi(pod: Pod, volumesDir: string): void {
  for (const { name, downwardAPI, projected } of pod.spec.volumes ?? []) {
    const sources = projected?.sources ?? [{ downwardAPI }];
    for (const { path, fieldRef } of sources.flatMap((source) => source.downwardAPI?.items ?? [])) {
      const file = join(volumesDir, name, path);
      const content = fieldRef && podField(pod, fieldRef.fieldPath);
      if (content === undefined || !existsSync(file) || readFileSync(file, "utf8") === content) continue;
      const next = join(volumesDir, name, "..next");
      writeFileSync(next, content, { mode: statSync(file).mode });
      renameSync(next, file);
    }
  }
}

function linkTo(claimDir: string, dir: string): void {
  makeOpenFolder(claimDir);
  mkdirSync(dirname(dir), { recursive: true });
  rmSync(dir, { force: true });
  symlinkSync(claimDir, dir);
}

function makeOpenFolder(dir: string): void {
  mkdirSync(dir, { recursive: true });
  chmodSync(dir, 0o777);
}

/** Every other supported volume is a projection of some sources; an emptyDir, of none. */
function projectionOf(volume: Volume): NonNullable<Volume["projected"]> {
  const { name: _name, emptyDir, projected, secret, configMap, downwardAPI, ...other } = volume;
  if (emptyDir) return {};
  if (projected) return projected;
  if (secret) return { ...secret, sources: [{ secret: { ...secret, name: secret.secretName } }] };
  if (configMap) return { ...configMap, sources: [{ configMap }] };
  if (downwardAPI) return { ...downwardAPI, sources: [{ downwardAPI }] };
  throw new Error(`the local node does not support ${Object.keys(other).join()} volumes`);
}

async function filesOf(pod: Pod, source: VolumeProjection, from: VolumeSources): Promise<ProjectedFile[]> {
  const { secret, configMap, downwardAPI, serviceAccountToken } = source;
  if (secret) return keyFiles("secret", secret, from.read);
  if (configMap) return keyFiles("configmap", configMap, from.read);
  if (serviceAccountToken) return [{ path: serviceAccountToken.path, content: await from.token(serviceAccountToken) }];
  if (!downwardAPI) throw new Error(`the local node does not support ${Object.keys(source).join()} sources`);
  return (downwardAPI.items ?? []).map(({ path, mode, fieldRef, resourceFieldRef }) => {
    if (!resourceFieldRef) return { path, mode, content: podField(pod, fieldRef?.fieldPath ?? "") };
    const container = containersOf(pod).find(({ name }) => name === resourceFieldRef.containerName);
    return { path, mode, content: resourceField(container, resourceFieldRef) };
  });
}

async function keyFiles(kind: SourceKind, source: ConfigMapProjection, read: ReadSource): Promise<ProjectedFile[]> {
  const data = await readReferenced(read, kind, source);
  if (!source.items?.length) return [...data].map(([path, content]) => ({ path, content }));
  return source.items.flatMap(({ key, path, mode }) => {
    const content = data.get(key);
    if (!content && !source.optional) throw new Error(`${kind} "${source.name}" has no key ${key}`);
    return content ? [{ path, content, mode }] : [];
  });
}

export function mountsOf(
  pod: Pod,
  container: Container,
  volumesDir: string,
  variables: ReadonlyMap<string, string>,
): BindMount[] {
  return (container.volumeMounts ?? []).map(({ name, mountPath, readOnly, subPath = "", subPathExpr }) => ({
    source: subPathOf(join(volumesDir, name), subPathExpr ? expand(subPathExpr, variables) : subPath),
    target: resolve("/", mountPath),
    readOnly: readOnly || !isWritable(pod.spec.volumes?.find((volume) => volume.name === name)),
  }));
}

function isWritable(volume: Volume | undefined): boolean {
  return volume?.persistentVolumeClaim ? !volume.persistentVolumeClaim.readOnly : volume?.emptyDir !== undefined;
}

/** An earlier container may have left a link in the volume, so each step is checked before anything is made. */
function subPathOf(volumeDir: string, subPath: string): string {
  const root = realpathSync(volumeDir);
  let path = root;
  for (const step of subPath.split("/")) {
    if (step !== ".." && !existsSync(join(path, step))) makeOpenFolder(join(path, step));
    path = realpathSync(join(path, step));
    if (isAbsolute(subPath) || !isWithin(path, root)) throw new Error("a subPath must stay inside its volume");
  }
  return path;
}
