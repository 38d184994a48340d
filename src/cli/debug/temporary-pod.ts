/** A pod that lasts for one command, and kubectl to run things in it. */
import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { DEBUG_LABEL, type DebugOptions, startupOf } from "../../client/debug-pods.js";
import { explainError, present, UserError } from "../../client/errors.js";
import { podEnded } from "../../engine/observe/pod.js";
import { hasRight } from "../../kube/access-review.js";
import { hasCode } from "../../kube/errors.js";
import { type Address, type Manifest, type Pod, pods } from "../../kube/objects.js";
import { formatDuration } from "../../model/duration.js";
import { HOUR, MINUTE, SECOND } from "../../model/time.js";
import type { NamespacedCluster } from "../connect/cluster.js";
import type { ClusterFlags } from "../connect/session.js";
import { EXIT } from "../program/command.js";
import { say } from "../terminal/print.js";
import type { DebugTarget } from "./target.js";

export interface PodFlags extends ClusterFlags {
  readonly image?: string;
  readonly timeout?: number;
}

/** Starts `kubectl exec`. It is killed when the command is interrupted. */
export type KubectlExec = (command: readonly string[], stdio: StdioOptions, flags?: readonly string[]) => ChildProcess;

const START_WITHIN_MS = 5 * MINUTE;
const POLL_MS = 200;
const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"];

export async function inTemporaryPod(
  { cluster, object }: DebugTarget,
  flags: PodFlags,
  build: (options: DebugOptions) => Manifest<Pod>,
  work: (exec: KubectlExec) => Promise<number>,
): Promise<number> {
  const { image, timeout = HOUR } = flags;
  const manifest = build({ suffix: randomBytes(3).toString("hex"), seconds: Math.ceil(timeout / SECOND), image });
  const at = { namespace: cluster.namespace, name: manifest.metadata.name ?? "" };
  await checkPrerequisites(cluster);
  await deleteLeftovers(cluster, object.metadata.uid);

  const interrupt = new AbortController();
  const { signal } = interrupt;
  const abort = (): void => interrupt.abort();
  for (const name of INTERRUPTS) process.on(name, abort);
  const deadline = Date.now() + timeout;
  try {
    // Not cut short by an interrupt, or the pod could come after its deletion.
    await cluster.client.create(pods, manifest);
    await untilRunning(cluster, at, signal);
    const exec: KubectlExec = (command, stdio, more = []) =>
      spawn("kubectl", ["exec", ...execFlags(flags, manifest), ...more, at.name, "--", ...command], { stdio, signal });
    return await work(exec);
  } catch (error) {
    if (signal.aborted) return EXIT.interrupted;
    throw error;
  } finally {
    await cluster.client.delete(pods, at, { gracePeriodSeconds: 0 }).catch((error: unknown) => {
      say(`Pod ${at.name} is left until its deadline: ${explainError(error)}`);
    });
    // Ends a kubectl whose output nobody reads any more.
    abort();
    for (const name of INTERRUPTS) process.off(name, abort);
    if (Date.now() >= deadline) say(`The pod's ${formatDuration(timeout)} were over. Give it longer with --timeout`);
  }
}

/** Once its streams have closed. A signal counts as a failure. */
export async function exitCodeOf(child: ChildProcess): Promise<number> {
  await once(child, "close");
  return child.exitCode ?? EXIT.runDidNotSucceed;
}

function execFlags({ kubeconfig, context }: PodFlags, { metadata, spec }: Manifest<Pod>): string[] {
  const values = { kubeconfig, context, namespace: metadata.namespace, container: spec.containers[0]?.name };
  return Object.entries(values).flatMap(([flag, value]) => (value ? `--${flag}=${value}` : []));
}

/** Checked first, so that no pod is made that could be neither entered nor deleted. */
async function checkPrerequisites({ client, namespace, signal }: NamespacedCluster): Promise<void> {
  await exitCodeOf(spawn("kubectl", ["version", "--client"], { stdio: "ignore" })).catch((error: unknown) => {
    throw hasCode(error, "ENOENT") ? new UserError("it needs kubectl on PATH") : error;
  });
  const needed = [{ verb: "create" }, { verb: "get" }, { verb: "delete" }, { verb: "create", subresource: "exec" }];
  for (const { verb, subresource } of needed) {
    if (await hasRight(client, { verb, subresource, resource: pods, at: { namespace } }, signal)) continue;
    const resource = subresource ? `pods/${subresource}` : "pods";
    throw new UserError(`you lack the verb ${verb} on ${resource} in namespace "${namespace}". Ask an administrator`);
  }
}

/** Deletes the ended pods that earlier commands left when they were killed. */
async function deleteLeftovers({ client, namespace }: NamespacedCluster, runUid: string): Promise<void> {
  const earlier = await client.list(pods, { namespace, labelSelector: `${DEBUG_LABEL}=${runUid}` });
  for (const { metadata } of earlier.filter(podEnded)) await client.delete(pods, metadata);
}

async function untilRunning({ client }: NamespacedCluster, at: Address, signal: AbortSignal): Promise<void> {
  const giveUpAt = Date.now() + START_WITHIN_MS;
  let said: string | undefined;
  while (Date.now() < giveUpAt) {
    const startup = startupOf(present(await client.get(pods, at, { signal }), at));
    if (startup.kind === "running") return;
    if (startup.kind === "failed") throw new UserError(`its pod cannot start: ${startup.why}`);
    if (startup.why && startup.why !== said) say(`Waiting: ${startup.why}`);
    said = startup.why;
    await sleep(POLL_MS, undefined, { signal });
  }
  const events = `kubectl events -n ${at.namespace} --for pod/${at.name}`;
  throw new UserError(`its pod did not start within ${formatDuration(START_WITHIN_MS)}. See "${events}"`);
}
