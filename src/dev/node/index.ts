/** A stand-in for the scheduler and the kubelet that runs containers' commands with this machine's programs. */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, readdir, realpath, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { promisify } from "node:util";
import { loadConnection } from "../../kube/auth/connection.js";
import { Informer } from "../../kube/cache/informer.js";
import { Client } from "../../kube/client/client.js";
import { messageOf } from "../../kube/errors.js";
import { type Pod, persistentVolumeClaims, pods } from "../../kube/objects.js";
import type { ControlPlane } from "../control-plane.js";
import { findProgram } from "../process.js";
import { NodeApi } from "./api.js";
import { shellWords } from "./container-process.js";
import { hostView } from "./host-view.js";
import { startLogServer } from "./log-server.js";
import { PodWorker } from "./pod-worker.js";
import { LOCAL_NODE, nodes, registerNode } from "./registration.js";
import type { Host } from "./runtime.js";
import { chooseSandbox } from "./sandbox.js";
import { schedule } from "./scheduler.js";

export interface LocalNodeOptions {
  readonly controlPlane: ControlPlane;
  /** Holds the pods' volumes and logs, and the claims. It may be the control plane's folder. */
  readonly dir: string;
  /** What `errand` means inside a container, with absolute paths. */
  readonly errandCommand: readonly string[];
  /** Where containers find their programs. By default, this process's PATH. */
  readonly path?: string;
  readonly progress?: (line: string) => void;
}

export interface LocalNode {
  /** Has `errand`. */
  readonly binDir: string;
  /** Kills all containers. The next start in the same folder reports their pods as ended. */
  stop(): Promise<void>;
}

export async function startLocalNode(options: LocalNodeOptions): Promise<LocalNode> {
  const { controlPlane, progress = console.error } = options;
  const podsDir = resolve(options.dir, "pods");
  await mkdir(podsDir, { recursive: true, mode: 0o700 });
  const host = await prepareHost(options, progress);
  const connection = await loadConnection({ kubeconfig: controlPlane.kubeconfig });
  const client = new Client(connection, { userAgent: "errand-local-node" });
  const stopping = new AbortController();
  const api = new NodeApi(client, stopping.signal, progress);
  const [podCache, nodeCache] = [new Informer(client, pods), new Informer(client, nodes)];
  const claimCache = new Informer(client, persistentVolumeClaims);
  const workers = new Map<string, PodWorker>();

  function follow(pod: Pod): void {
    const { uid } = pod.metadata;
    const [node, worker] = [nodeCache.get(LOCAL_NODE), workers.get(uid)];
    if (stopping.signal.aborted) return;
    if (worker) worker.update(pod);
    else if (pod.spec.nodeName === LOCAL_NODE.name) workers.set(uid, new PodWorker(pod, join(podsDir, uid), host, api));
    else if (node) schedule(api, pod, node);
  }

  async function release(uid: string): Promise<void> {
    await workers.get(uid)?.forget();
    workers.delete(uid);
    await removeFolder(join(podsDir, uid)).catch((error: unknown) => progress(messageOf(error)));
  }

  async function reclaim(uid: string): Promise<void> {
    await removeFolder(join(host.claimsDir, uid)).catch((error: unknown) => progress(messageOf(error)));
  }

  const logs = await startLogServer(controlPlane.credentials, ({ namespace, pod, container, previous }) => {
    const worker = workers.get(podCache.get({ namespace, name: pod })?.metadata.uid ?? "");
    return worker?.log(container, previous) ?? `container "${container}" in pod "${pod}" is waiting to start`;
  });

  async function stop(): Promise<void> {
    stopping.abort();
    logs.close();
    client.close();
    await Promise.all([...workers.values()].map((worker) => worker.kill()));
  }

  podCache.subscribe((before, after) => {
    if (before && before.metadata.uid !== after?.metadata.uid) void release(before.metadata.uid);
    if (after) follow(after);
  });
  claimCache.subscribe((before, after) => {
    if (before && before.metadata.uid !== after?.metadata.uid) void reclaim(before.metadata.uid);
  });
  nodeCache.subscribe(() => {
    for (const pod of podCache.all()) if (!pod.spec.nodeName) follow(pod);
  });
  try {
    await registerNode(client, logs.port);
    // Before any pod starts, which may make the folder of a claim that the cache has yet to see.
    await claimCache.start(stopping.signal);
    const claimed = new Set([...claimCache.all()].map(({ metadata }) => metadata.uid));
    for (const uid of await readdir(host.claimsDir)) if (!claimed.has(uid)) await reclaim(uid);
    await Promise.all([nodeCache.start(stopping.signal), podCache.start(stopping.signal)]);
    for (const uid of await readdir(podsDir)) if (!workers.has(uid)) await release(uid);
  } catch (error) {
    await stop();
    throw error;
  }
  return { binDir: host.toolsDir, stop };
}

async function prepareHost(options: LocalNodeOptions, progress: (line: string) => void): Promise<Host> {
  const { controlPlane, errandCommand, path = process.env.PATH ?? "" } = options;
  const dir = await realpath(options.dir);
  const toolsDir = join(dir, "bin");
  const claimsDir = join(dir, "claims");
  await mkdir(toolsDir, { recursive: true });
  await mkdir(claimsDir, { recursive: true, mode: 0o700 });
  await writeFile(join(toolsDir, "errand"), `#!/bin/sh\nexec ${shellWords(errandCommand)} "$@"\n`, { mode: 0o755 });

  const folders = [...path.split(delimiter), controlPlane.binDir].filter((folder) => isAbsolute(folder));
  const errandFolders = errandCommand.filter((word) => isAbsolute(word) && existsSync(word)).map(dirname);
  // On many hosts the resolver's settings are a link into /run.
  const view = hostView(
    [controlPlane.dir, dir, join(homedir(), ".kube")],
    [...folders, ...errandFolders, "/etc/resolv.conf"],
  );
  const bwrap = findProgram("bwrap", [controlPlane.binDir, path].join(delimiter));
  const sandbox = await chooseSandbox(bwrap, view, progress);
  return { sandbox, toolsDir, claimsDir, path: folders.join(delimiter), apiServer: new URL(controlPlane.server) };
}

async function removeFolder(dir: string): Promise<void> {
  const remove = (): Promise<void> => rm(dir, { recursive: true, force: true });
  // A container may have left a folder that its owner cannot write to.
  await remove().catch(() => promisify(execFile)("chmod", ["-R", "u+rwX", dir]).then(remove));
}
