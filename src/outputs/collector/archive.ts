/** The plain text of an envelope: the index's length (32 bits, big-endian), the index in JSON, then each file's bytes. */
import { isRecord, parseJson } from "../../model/json.js";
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
  const index = parseJson(json);
  const { files, problems } = isRecord(index) ? index : {};
  return isListOf(files, isEntry) && isListOf(problems, isProblem) ? { files, problems } : undefined;
}

function isListOf<T>(value: unknown, isItem: (item: unknown) => item is T): value is T[] {
  return Array.isArray(value) && value.every(isItem);
}

function isEntry(value: unknown): value is ArchiveEntry {
  const { path, size } = isRecord(value) ? value : {};
  return typeof path === "string" && Number.isSafeInteger(size) && Number(size) >= 0;
}

function isProblem(value: unknown): value is Problem {
  return isRecord(value) && typeof value.path === "string" && typeof value.message === "string";
}
