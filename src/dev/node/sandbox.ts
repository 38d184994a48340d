import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { messageOf } from "../../kube/errors.js";
import { type BindMount, fileSystemArguments, type HostView } from "./host-view.js";

export interface SandboxSpec {
  readonly mounts: readonly BindMount[];
  readonly hostname: string;
  readonly user?: number;
  readonly group?: number;
}

export interface Sandboxed {
  /** Goes before the container's command. */
  readonly prefix: readonly string[];
  /** Rewrites the mount paths in a command, a variable or a folder name to where the container finds them. */
  locate(text: string): string;
}

export type Sandbox = (spec: SandboxSpec) => Sandboxed;

/** Bubblewrap if it works here. If not, plain processes, and `warn` is told why. */
export async function chooseSandbox(
  bwrap: string | undefined,
  view: HostView,
  warn: (line: string) => void,
): Promise<Sandbox> {
  let obstacle = "it is not installed";
  if (bwrap) {
    const sandbox: Sandbox = (spec) => bubblewrap(bwrap, view, spec);
    try {
      await promisify(execFile)(bwrap, [
        ...sandbox({ mounts: [], hostname: "probe" }).prefix.slice(1),
        "/bin/sh",
        "-c",
        ":",
      ]);
      return sandbox;
    } catch (error) {
      obstacle = messageOf(error).trim().split("\n").at(-1) ?? "";
    }
  }
  warn(
    `Cannot use bubblewrap (${obstacle}). Containers run as plain processes that can read and write whatever you ` +
      "can, with mount paths rewritten in their commands and variables.",
  );
  return ({ mounts }) => ({ prefix: [], locate: (text) => mapMountPaths(text, mounts) });
}

function bubblewrap(bwrap: string, view: HostView, { mounts, hostname, user, group }: SandboxSpec): Sandboxed {
  const prefix = [
    bwrap,
    ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--hostname", hostname],
    ...["--die-with-parent", "--new-session", "--cap-drop", "ALL"],
    ...(user === undefined ? [] : ["--uid", `${user}`]),
    ...(group === undefined ? [] : ["--gid", `${group}`]),
    ...fileSystemArguments(view, mounts),
    ...["--chdir", "/", "--"],
  ];
  return { prefix, locate: (text) => text };
}

/** Replaces each mount path that stands as a whole path or as the start of one. The deepest mount wins. */
export function mapMountPaths(text: string, mounts: readonly BindMount[]): string {
  const sources = new Map(mounts.map(({ target, source }) => [target, source]));
  const targets = [...sources.keys()]
    .sort((a, b) => b.length - a.length)
    .map((target) => target.replace(/[^\w/]/g, "\\$&"));
  const pattern = new RegExp(`(?<![\\w./})-])(?:${targets.join("|")})(?![\\w.-])`, "g");
  return text.replace(pattern, (target) => sources.get(target) ?? target);
}
