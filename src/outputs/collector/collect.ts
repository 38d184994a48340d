import { chmodSync, constants, lstatSync, mkdirSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sealerFor } from "./envelope.js";
import { gather } from "./gather.js";
import { announceReady } from "./readiness.js";

/** The kubelet cuts a message here, or sooner in a pod of many containers. The operator then reads the log. */
const MAX_MESSAGE_BYTES = 4096;
/** A busy containerd can drop the end of a log that is written just before its container exits. Nothing tells when it has all. */
const LOG_DRAIN_MS = 500;

export interface SidecarOptions {
  readonly root: string;
  /** Collected if they exist. */
  readonly paths: readonly string[];
  /** Made before the task starts, and collected. */
  readonly folders: readonly string[];
  readonly publicKey: string;
  readonly podUid: string;
  readonly terminationLog: string;
}

/** Waits for the kubelet's signal that the task has ended, then seals its files. Safe to start again at any time. */
export async function runSidecar(options: SidecarOptions): Promise<void> {
  // The handler stays, so that a second signal cannot interrupt the sealing.
  const taskEnded = new Promise((resolve) => process.on("SIGTERM", resolve));
  const seal = await sealerFor(options.publicKey, options.podUid).catch(() => {
    throw new Error("--public-key is not a P-256 public key in base64");
  });
  for (const folder of options.folders) prepareFolder(join(options.root, folder));
  const ready = await announceReady(options.podUid);
  await taskEnded;
  ready.close();

  const envelope = await seal(gather(options.root, [...options.folders, ...options.paths]));
  const fitsMessage = envelope.length <= MAX_MESSAGE_BYTES;
  if (fitsMessage) await leaveMessage(options.terminationLog, envelope);
  await new Promise((resolve) => process.stdout.write(envelope, resolve));
  if (!fitsMessage) await sleep(LOG_DRAIN_MS);
}

/** An init container, or the task before a restart of the collector, may have been here first: nothing is removed. */
function prepareFolder(folder: string): void {
  const existing = lstatSync(folder, { throwIfNoEntry: false });
  if (!existing) mkdirSync(folder, { recursive: true });
  const stats = existing ?? lstatSync(folder);
  // Even as root the collector lacks the capability to change another user's folder.
  if (stats.isDirectory() && stats.uid === process.getuid?.()) chmodSync(folder, stats.mode | 0o777);
}

async function leaveMessage(file: string, envelope: string): Promise<void> {
  // Only the kubelet makes this file. Without it the log still has everything.
  await writeFile(file, envelope, { flag: constants.O_WRONLY | constants.O_TRUNC }).catch(() => {
    process.stderr.write("errand collect: cannot write the termination message; the output is in this log\n");
  });
}
