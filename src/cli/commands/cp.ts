import { spawn } from "node:child_process";
import { createWriteStream, existsSync, statSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import type { Readable, Writable } from "node:stream";
import { text as textOf } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { workspacePod } from "../../client/debug-pods.js";
import { UserError } from "../../client/errors.js";
import { WORKSPACE_MOUNT } from "../../errand/run/pod/workspace.js";
import { existingClaim, withTarget } from "../debug/target.js";
import { exitCodeOf, inTemporaryPod, type KubectlExec, type PodFlags } from "../debug/temporary-pod.js";
import { EXIT } from "../program/command.js";
import { say } from "../terminal/print.js";

const ROOT = WORKSPACE_MOUNT.mountPath;
const STANDARD_OUTPUT = "-";
/** A shell's exit code for a command that it lacks. */
const NOT_FOUND = 127;
/** Prints `folder`, a file's size, or nothing. */
const DESCRIBE = 'if [ -d "$0" ]; then echo folder; elif [ -f "$0" ]; then wc -c <"$0"; fi';
/** Only root may read the `lost+found` of a new file system, and busybox's tar may lack `--exclude`. Zeros are an empty archive. */
const PACK = `cd "$0" || exit
[ -d lost+found ] && [ ! -r lost+found ] && [ -r . ] || exec tar -cf - .
for entry in ./* ./.[!.]* ./..?*; do
  if [ "$entry" != ./lost+found ] && { [ -e "$entry" ] || [ -L "$entry" ]; }; then set -- "$@" "$entry"; fi
done
[ $# = 0 ] || exec tar -cf - "$@"
head -c 10240 /dev/zero`;

export async function cp(source: string, dest: string, flags: PodFlags): Promise<number> {
  const { name, path } = parseSource(source);
  return withTarget(name, flags, async (target) => {
    const { object, run, pods } = target;
    const [workspace, claim] = [object.status?.work?.workspace, await existingClaim(target)];
    if (!workspace || !claim)
      throw new UserError(`run ${run.name} has no workspace: it has not started, or its errand sets no spec.workspace`);
    const copy = async (exec: KubectlExec): Promise<number> => {
      const found = (await fromPod(exec, DESCRIBE, path, textOf)).trim();
      if (!found)
        throw new UserError(`the workspace of run ${run.name} has no file or folder ${posix.relative(ROOT, path)}`);
      const to = destinationOf(dest, path === ROOT ? run.name : posix.basename(path));
      await (found === "folder" ? copyFolder(exec, path, to) : copyFile(exec, path, Number(found), to));
      if (to !== STANDARD_OUTPUT) say(`Copied to ${to}`);
      return EXIT.success;
    };
    const model = pods.find(({ status }) => status?.phase === "Failed") ?? pods.at(-1);
    return inTemporaryPod(target, flags, (options) => workspacePod(object, claim, workspace, model, options), copy);
  });
}

/** The path comes back as the pod has it. */
export function parseSource(source: string): { name: string; path: string } {
  const [, name, given] = /^([^:]+):(.*)$/s.exec(source) ?? [];
  if (name === undefined || given === undefined)
    throw new UserError("write the source as RUN:PATH, or RUN:. for the whole workspace. Nothing is copied into a run");
  const path = posix.resolve(ROOT, given);
  if (path === ROOT || path.startsWith(`${ROOT}/`)) return { name, path };
  throw new UserError(`${given} is outside the workspace, and nothing else outlives a pod. Give a path within it`);
}

/** As with `cp`, it goes into a folder that exists. */
function destinationOf(dest: string, name: string): string {
  if (dest === STANDARD_OUTPUT) return dest;
  return dest.endsWith("/") || statSync(dest, { throwIfNoEntry: false })?.isDirectory() ? join(dest, name) : dest;
}

async function copyFile(exec: KubectlExec, path: string, size: number, to: string): Promise<void> {
  const read = async (sink: Writable): Promise<void> => {
    let received = 0;
    const count = (chunk: Buffer): void => {
      received += chunk.length;
    };
    await fromPod(exec, 'cat "$0"', path, (output) => pipeline(output.on("data", count), sink));
    if (received !== size)
      throw new UserError(`${received} bytes came of ${size}. If it is still being written, try later`);
  };
  await (to === STANDARD_OUTPUT ? read(process.stdout) : allOrNothing(to, (draft) => read(createWriteStream(draft))));
}

/** It counts only if tar succeeds at both ends. */
async function copyFolder(exec: KubectlExec, path: string, to: string): Promise<void> {
  if (to === STANDARD_OUTPUT) throw new UserError("only a file can go to standard output. Name a folder to copy to");
  if (existsSync(to)) throw new UserError(`${to} exists. Remove it, or name another place`);
  await allOrNothing(to, async (draft) => {
    await mkdir(draft);
    const flags = ["-xf", "-", "--ignore-zeros", "--no-same-owner", "--no-same-permissions"];
    const tar = spawn("tar", flags, { cwd: draft, stdio: ["pipe", "ignore", "pipe"] });
    const complaint = textOf(tar.stderr);
    const sending = fromPod(exec, PACK, path, (output) => pipeline(output, tar.stdin));
    const [sent, unpacked] = await Promise.allSettled([sending, exitCodeOf(tar)]);
    if (unpacked.status === "rejected") throw new UserError("a folder needs tar on PATH");
    if (sent.status === "rejected") throw sent.reason;
    if (unpacked.value !== 0) throw new UserError(`it could not be unpacked: ${await complaint}`);
  });
}

/** A copy that breaks off leaves nothing that could be taken for the whole. */
async function allOrNothing(to: string, write: (draft: string) => Promise<void>): Promise<void> {
  await mkdir(dirname(to), { recursive: true });
  const folder = await mkdtemp(join(dirname(to), ".errand-cp-"));
  try {
    await write(join(folder, "draft"));
    await rename(join(folder, "draft"), to);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Runs a line of `sh` in the pod, and hands its output to `consume`. The path is `$0`, never a part of the line. */
async function fromPod<T>(
  exec: KubectlExec,
  line: string,
  path: string,
  consume: (output: Readable) => Promise<T>,
): Promise<T> {
  const child = exec(["sh", "-c", line, path], ["ignore", "pipe", "pipe"]);
  const { stdout, stderr } = child;
  if (!stdout || !stderr) throw new Error("kubectl was started without pipes");
  const [value, errors, code] = await Promise.all([consume(stdout), textOf(stderr), exitCodeOf(child)]);
  if (code === 0) return value;
  const cure = code === NOT_FOUND ? ". Give an image that has it with --image" : "";
  throw new UserError(`it could not be read: ${errors.trim().slice(0, 1000)}${cure}`);
}
