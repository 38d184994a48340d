/** The file system that a container sees under bubblewrap: the host, read-only, with the pod's volumes on top. */
import { type Dirent, existsSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";

export interface BindMount {
  readonly source: string;
  readonly target: string;
  readonly readOnly: boolean;
}

export interface HostView {
  /** Folders that no container may read. */
  readonly hidden: readonly string[];
  /** Files and folders that containers need even where they lie in a private or hidden folder. */
  readonly needed: readonly string[];
}

/** Each container has its own. `/run` holds the host's sockets, which a read-only mount would leave usable. */
const PRIVATE_FOLDERS = ["/tmp", "/run"];
const KERNEL_FOLDERS = ["/dev", "/proc"];

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}

/** Follows the host's links, such as /var/run, as far as the path exists. */
function canonical(path: string): string {
  try {
    return KERNEL_FOLDERS.some((folder) => isWithin(path, folder)) ? path : realpathSync.native(path);
  } catch {
    return join(canonical(dirname(path)), basename(path));
  }
}

/**
 * Makes the view for `paths` that must stay usable. Of a private folder the whole top-level entry is kept, because a
 * program's libraries lie around it. Of a hidden one, only the path itself.
 */
export function hostView(secretFolders: readonly string[], paths: readonly string[]): HostView {
  const hidden = secretFolders.filter((folder) => existsSync(folder)).map(canonical);
  const needed = paths
    .filter((path) => existsSync(path))
    .flatMap((path) => [path, canonical(path)])
    .flatMap((path) => {
      if (hidden.some((folder) => isWithin(path, folder))) return hidden.includes(path) ? [] : [path];
      return PRIVATE_FOLDERS.some((folder) => isWithin(dirname(path), folder)) ? [path.split("/", 3).join("/")] : [];
    });
  return { hidden, needed: [...new Set(needed)] };
}

export function fileSystemArguments({ hidden, needed }: HostView, volumes: readonly BindMount[]): string[] {
  const mounts = volumes
    .map((mount) => ({ ...mount, target: canonical(mount.target) }))
    .sort((a, b) => a.target.length - b.target.length);
  const targets = mounts.map(({ target }) => target);
  const isHidden = (path: string): boolean => hidden.some((folder) => isWithin(path, folder));
  const isPrivate = ({ target }: BindMount): boolean => PRIVATE_FOLDERS.includes(target);
  const bind = ({ source, target }: BindMount): string[] => ["--bind", source, target];
  return [
    ...exposeEntries("/", [...targets, ...PRIVATE_FOLDERS, ...KERNEL_FOLDERS]),
    ...["--dev", "/dev", "--proc", "/proc", "--perms", "1777", "--dir", "/tmp", "--dir", "/run"],
    // A volume at /tmp goes under the programs that are installed there, not over them.
    ...mounts.filter(isPrivate).flatMap(bind),
    ...needed.filter((path) => !isHidden(path)).flatMap((path) => expose(path, targets)),
    ...hidden.flatMap((folder) => ["--tmpfs", folder]),
    ...needed.filter(isHidden).flatMap((path) => expose(path, targets)),
    ...mounts.filter((mount) => !isPrivate(mount)).flatMap(bind),
    // Last, so that a mount point can still be made inside a read-only volume.
    ...mounts.filter(({ readOnly }) => readOnly).flatMap(({ target }) => ["--remount-ro", target]),
  ];
}

/** No mount point can be made in a read-only folder, so one that holds a mount is rebuilt entry by entry. */
function expose(path: string, reserved: readonly string[]): string[] {
  if (reserved.includes(path)) return [];
  if (!reserved.some((target) => isWithin(target, path))) return ["--ro-bind-try", path, path];
  return exposeEntries(path, reserved);
}

function exposeEntries(folder: string, reserved: readonly string[]): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isSymbolicLink() && !reserved.includes(path)
      ? ["--symlink", readlinkSync(path), path]
      : expose(path, reserved);
  });
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    // The container could not have read it either.
    return [];
  }
}
