/** The collector's process: it waits until the task has ended, then seals the task's files. */
import { chmodSync, constants, existsSync, lstatSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Collected } from "../../model/output.js";
import { LAUNCHER_FILES } from "../../workload/launcher.js";
import { NO_ENVELOPE, sealerFor } from "./envelope.js";
import { gather } from "./gather.js";

/** The kubelet cuts a message here, or sooner in a pod of many containers. The operator then reads the log. */
const MAX_MESSAGE_BYTES = 4096;
/** A busy containerd can drop the end of a log that is written just before its container exits. Nothing tells when it has all. */
const LOG_DRAIN_MS = 500;
/** Files are polled, since a node runs out of inotify instances. The longer a task runs, the less often. */
const POLL_MS = { least: 5, most: 200, whileStopping: 100 };
/** Leaves room for the last envelope in a log that the kubelet rotates at 10 MiB. */
const MAX_INTERIM_BYTES = 5 * 1024 * 1024;

export interface CollectOptions {
  readonly root: string;
  /** Collected if they exist. */
  readonly paths: readonly string[];
  /** Made before the task starts, and collected. */
  readonly folders: readonly string[];
  readonly publicKey: string;
  readonly podUid: string;
  readonly terminationLog: string;
  /** Only make the folders and check the key. */
  readonly prepare?: boolean;
  /** Has content once the operator has seen the task end. A native sidecar has none: its SIGTERM says the same. */
  readonly taskEnded?: string;
  /** The folder that it shares with a script's launcher. */
  readonly launcher?: string;
}

/** Safe to start again at any time. */
export async function collect(options: CollectOptions): Promise<void> {
  const { root, folders, paths, taskEnded, launcher } = options;
  let isStopped = false;
  // The handler stays, so that a second signal cannot interrupt the sealing.
  const stopped = new Promise((resolve) => process.on("SIGTERM", resolve)).then(() => {
    isStopped = true;
  });
  const seal = await sealerFor(options.publicKey, options.podUid).catch(() => {
    throw new Error("--public-key is not a P-256 public key in base64");
  });
  for (const folder of folders) prepareFolder(join(root, folder));
  if (options.prepare) return;

  const read = (): Collected => gather(root, [...folders, ...paths]);
  const send = (envelope: string): Promise<void> => publish(envelope, options.terminationLog);
  const isTold = (): boolean => Boolean(taskEnded && statSync(taskEnded, { throwIfNoEntry: false })?.size);
  if (launcher) {
    const has = (file: string): boolean => existsSync(join(launcher, file));
    const hasEnded = (): boolean => has(LAUNCHER_FILES.ended) || isTold();
    writeFileSync(join(launcher, LAUNCHER_FILES.ready), "");
    await until(() => isStopped || hasEnded());
    // A launcher that has not started by now finds no collector, and so never starts its script.
    rmSync(join(launcher, LAUNCHER_FILES.ready), { force: true });
    if (has(LAUNCHER_FILES.started)) await sendChangesUntil(hasEnded, read, seal, send);
  } else if (taskEnded) {
    await until(() => isStopped || isTold());
  } else {
    const ready = await (await import("./readiness.js")).announceReady(options.podUid);
    await stopped;
    ready.close();
  }
  const envelope = await seal(read());
  await send(envelope);
  if (envelope.length > MAX_MESSAGE_BYTES) await sleep(LOG_DRAIN_MS);
}

async function until(holds: () => boolean): Promise<void> {
  while (!holds()) await sleep(Math.min(Math.max(performance.now() / 100, POLL_MS.least), POLL_MS.most));
}

/** A script that outlasts its grace period is killed together with the collector. The last envelope then counts. */
async function sendChangesUntil(
  hasEnded: () => boolean,
  read: () => Collected,
  seal: (collected: Collected) => Promise<string>,
  send: (envelope: string) => Promise<void>,
): Promise<void> {
  let sent: Collected | undefined;
  for (let bytes = 0; !hasEnded() && bytes <= MAX_INTERIM_BYTES; await sleep(POLL_MS.whileStopping)) {
    const collected = read();
    if (isDeepStrictEqual(collected, sent)) continue;
    const envelope = await seal(collected);
    sent = collected;
    bytes += envelope.length;
    await send(bytes <= MAX_INTERIM_BYTES ? envelope : NO_ENVELOPE);
  }
  await until(hasEnded);
}

/** An init container, or the task before a restart of the collector, may have been here first: nothing is removed. */
function prepareFolder(folder: string): void {
  const existing = lstatSync(folder, { throwIfNoEntry: false });
  if (!existing) mkdirSync(folder, { recursive: true });
  const stats = existing ?? lstatSync(folder);
  // Even as root the collector lacks the capability to change another user's folder.
  if (stats.isDirectory() && stats.uid === process.getuid?.()) chmodSync(folder, stats.mode | 0o777);
}

/** An envelope that is too large for the termination message still clears an earlier one from it. */
async function publish(envelope: string, terminationLog: string): Promise<void> {
  const message = envelope.length <= MAX_MESSAGE_BYTES ? envelope : "";
  // Only the kubelet makes this file. Without it the log still has everything.
  await writeFile(terminationLog, message, { flag: constants.O_WRONLY | constants.O_TRUNC }).catch(() => {
    process.stderr.write("errand collect: cannot write the termination message; the output is in this log\n");
  });
  await new Promise((resolve) => process.stdout.write(envelope, resolve));
}
