/** Reads the task's files. The volume is in memory and nothing else runs by now, so the calls are synchronous. */
import { closeSync, constants, lstatSync, opendirSync, openSync, readSync, type Stats, statfsSync } from "node:fs";
import { join } from "node:path";
import {
  type Collected,
  MAX_OUTPUT_BYTES,
  MAX_OUTPUT_DEPTH,
  MAX_OUTPUT_ENTRIES,
  overTheLimit,
  type Problem,
} from "../../model/output.js";

const NOT_REGULAR = "it is a link or a special file, and only regular files are collected. Copy it with `cp -L`.";
const BAD_PATH = 'it must be a path inside the output folder, through no link and without "..".';
const TOO_DEEP = `it is nested beyond the limit of ${MAX_OUTPUT_DEPTH} folders. Move its files up.`;
const TOO_MANY = `it takes the run over the limit of ${MAX_OUTPUT_ENTRIES} files and folders. Write fewer, or an archive.`;
const VOLUME_FULL = "its volume is full, so it may be cut short. Keep large scratch files elsewhere.";
const CHANGED = "it changed while it was read. Finish writing before the task exits.";

interface FileListing {
  readonly root: string;
  readonly sizes: Map<string, number>;
  readonly problems: Problem[];
  entries: number;
}

/** Collects `paths`, which are files or folders relative to `root`. Whatever goes wrong becomes a problem. */
export function gather(root: string, paths: readonly string[]): Collected {
  const listing: FileListing = { root, sizes: new Map(), problems: [], entries: 0 };
  const present = [...new Set(paths)].filter((path) => orProblem(listing, path, () => listPath(listing, path)));
  const files = readFiles(listing);
  for (const path of present) {
    // A script that ignores a failed write exits 0 and leaves half a file.
    const full = orProblem(listing, path, () => statfsSync(join(root, path)).bavail === 0);
    if (full) listing.problems.push({ path, message: VOLUME_FULL, tooLarge: true });
  }
  return { files, problems: listing.problems };
}

/** Whether there is anything at `path` to read. */
function listPath(listing: FileListing, path: string): boolean {
  let stats: Stats | undefined;
  let reached = listing.root;
  for (const step of path.split("/")) {
    if (step === ".." || stats?.isSymbolicLink()) {
      listing.problems.push({ path, message: BAD_PATH });
      return false;
    }
    reached = join(reached, step);
    stats = lstatSync(reached, { throwIfNoEntry: false });
    if (!stats) return false;
  }
  if (!stats) return false;
  if (!visit(listing, path, stats, 1)) listing.problems.push({ path, message: TOO_MANY, tooLarge: true });
  return stats.isFile() || stats.isDirectory();
}

/** False once there are too many entries. */
function visit(listing: FileListing, path: string, stats: Stats, depth: number): boolean {
  if (stats.isFile()) listing.sizes.set(path, stats.size);
  else if (!stats.isDirectory()) listing.problems.push({ path, message: NOT_REGULAR });
  else if (depth > MAX_OUTPUT_DEPTH) listing.problems.push({ path, message: TOO_DEEP });
  else return visitFolder(listing, path, depth);
  return true;
}

function visitFolder(listing: FileListing, path: string, depth: number): boolean {
  const folder = opendirSync(join(listing.root, path));
  try {
    for (let entry = folder.readSync(); entry; entry = folder.readSync()) {
      if (++listing.entries > MAX_OUTPUT_ENTRIES) return false;
      const child = `${path}/${entry.name}`;
      const fits = orProblem(listing, child, () =>
        visit(listing, child, lstatSync(join(listing.root, child)), depth + 1),
      );
      if (fits === false) return false;
    }
    return true;
  } finally {
    folder.closeSync();
  }
}

function readFiles(listing: FileListing): Map<string, Uint8Array> {
  const files = new Map<string, Uint8Array>();
  let total = 0;
  // Smallest first, so that the blame for the limit falls on the largest.
  for (const [path, size] of [...listing.sizes].sort(([, a], [, b]) => a - b)) {
    if (total + size > MAX_OUTPUT_BYTES) {
      const message =
        size > MAX_OUTPUT_BYTES
          ? `it has ${overTheLimit(size)}`
          : `it brings the run's outputs to ${overTheLimit(total + size)}`;
      listing.problems.push({ path, message, tooLarge: true });
      continue;
    }
    const bytes = orProblem(listing, path, () => readUpTo(join(listing.root, path), size + 1));
    if (bytes?.length === size) {
      files.set(path, bytes);
      total += size;
    } else if (bytes) listing.problems.push({ path, message: CHANGED });
  }
  return files;
}

function readUpTo(file: string, limit: number): Uint8Array {
  // The flags matter if the file has become a link or a pipe since it was listed.
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const bytes = new Uint8Array(limit);
    let length = 0;
    while (length < limit) {
      const read = readSync(descriptor, bytes, length, limit - length, length);
      if (read === 0) break;
      length += read;
    }
    return bytes.subarray(0, length);
  } finally {
    closeSync(descriptor);
  }
}

function orProblem<T>(listing: FileListing, path: string, action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    listing.problems.push({ path, message: explain(error) });
    return undefined;
  }
}

function explain(error: unknown): string {
  const code = error instanceof Error && "code" in error ? String(error.code) : "unknown error";
  if (code === "EACCES") {
    return (
      `the collector (user ${process.getuid?.()}) may not read it. ` +
      "Set the pod's securityContext.runAsUser to the user that writes it, or run `chmod a+rX` on it."
    );
  }
  return `it cannot be read (${code}). Write a regular file with a plain name, and finish before the task exits.`;
}
