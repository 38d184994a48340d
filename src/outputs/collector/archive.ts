/** The plain text of an envelope: the index's length (32 bits, big-endian), the index in JSON, then each file's bytes. */
import { type Collected, MAX_OUTPUT_BYTES, type Problem } from "../../model/output.js";

const LENGTH_BYTES = 4;

interface ArchiveEntry {
  readonly path: string;
  readonly size: number;
}

export function pack({ files, problems }: Collected): Buffer {
  const entries = [...files].map(([path, bytes]): ArchiveEntry => ({ path, size: bytes.length }));
  const index = Buffer.from(JSON.stringify({ files: entries, problems }));
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(index.length);
  return Buffer.concat([length, index, ...files.values()]);
}

/** The sealing key is public, so an archive that opened is still checked like any input. */
export function unpack(archive: Buffer): Collected | undefined {
  if (archive.length < LENGTH_BYTES) return undefined;
  let offset = LENGTH_BYTES + archive.readUInt32BE();
  const index = parseIndex(archive.toString("utf8", LENGTH_BYTES, offset));
  if (!index || archive.length - offset > MAX_OUTPUT_BYTES) return undefined;
  const files = new Map<string, Uint8Array>();
  for (const { path, size } of index.files) {
    files.set(path, new Uint8Array(archive.subarray(offset, offset + size)));
    offset += size;
  }
  return offset === archive.length ? { files, problems: index.problems } : undefined;
}

function parseIndex(json: string): { files: ArchiveEntry[]; problems: Problem[] } | undefined {
  try {
    const { files, problems }: Record<string, unknown> = JSON.parse(json);
    return isListOf(files, isEntry) && isListOf(problems, isProblem) ? { files, problems } : undefined;
  } catch {
    return undefined;
  }
}

function isListOf<T>(value: unknown, isItem: (item: unknown) => item is T): value is T[] {
  return Array.isArray(value) && value.every(isItem);
}

function hasPath(value: unknown): value is { path: string } {
  return typeof value === "object" && value !== null && "path" in value && typeof value.path === "string";
}

function isEntry(value: unknown): value is ArchiveEntry {
  return hasPath(value) && "size" in value && Number.isSafeInteger(value.size) && Number(value.size) >= 0;
}

function isProblem(value: unknown): value is Problem {
  return hasPath(value) && "message" in value && typeof value.message === "string";
}
