/**
 * An envelope is lines of `errand-output:VERSION:PART/PARTS:BASE64.` whose parts join to the HPKE encapsulated key and
 * the ciphertext. Pods outlive an upgrade of the operator, so a version, once released, must stay readable.
 */

import { decrypt, sealerTo } from "../../model/hpke.js";
import type { Collected } from "../../model/output.js";
import { invalid, ok, type Result } from "../../model/result.js";
import { pack, unpack } from "./archive.js";

const VERSION = "1";
/** Container runtimes split log lines at 16 KiB. */
const PART_CHARACTERS = 8000;
/** The full stop shows that a line is whole. Whatever else is in the log is passed over. */
const LINE = /errand-output:(?:(\d{1,4}):(\d{1,4})\/(\d{1,4}):([^\s.:]*)\.)?/g;

/** Voids the envelopes before it in a log. */
export const NO_ENVELOPE = "errand-output:\n";

/** Rejects a bad key now, so that the collector fails before the task starts rather than after its work is done. */
export async function sealerFor(publicKey: string, podUid: string): Promise<(collected: Collected) => Promise<string>> {
  const seal = await sealerTo(publicKey, bindingTo(podUid));
  return async (collected) => toLines((await seal(pack(collected))).toString("base64"));
}

/** Opens the last envelope in `text`, a termination message or a whole log. */
export async function openSealed(text: string, privateKey: string, podUid: string): Promise<Result<Collected>> {
  const sealed = fromLines(text);
  if (sealed.kind !== "ok") return sealed;
  const archive = await decrypt(sealed.value, privateKey, bindingTo(podUid));
  const collected = archive && unpack(archive);
  if (collected) return ok(collected);
  return invalid(
    "OutputUnreadable",
    "The output cannot be opened: it was sealed to another key or for another pod, or it was altered. " +
      "If the operator's key was replaced during the run, run the errand again.",
  );
}

function bindingTo(podUid: string): string {
  return `errand-output:${VERSION}:${podUid}`;
}

function toLines(base64: string): string {
  const parts = Math.ceil(base64.length / PART_CHARACTERS);
  return Array.from({ length: parts }, (_, index) => {
    const part = base64.slice(index * PART_CHARACTERS, (index + 1) * PART_CHARACTERS);
    return `errand-output:${VERSION}:${index + 1}/${parts}:${part}.\n`;
  }).join("");
}

function fromLines(text: string): Result<Buffer> {
  const all = [...text.matchAll(LINE)].map(([, version, part, parts, base64]) => ({
    version,
    part: Number(part),
    parts: Number(parts),
    base64,
  }));
  const last = all.at(-1);
  if (!last) {
    return invalid(
      "OutputLost",
      "The collector left no output: it was killed, or its log is gone with the pod or the node. " +
        "Check what the task did before you run it again.",
    );
  }
  if (last.version !== undefined && last.version !== VERSION) {
    return invalid(
      "OutputUnreadable",
      `The output is in format ${last.version} and this operator reads format ${VERSION}. ` +
        "Give --collector-image the operator's own version.",
    );
  }
  // An earlier envelope is from before the task had finished: never fall back on it.
  const lines = all.slice(-last.parts);
  if (lines.length === last.parts && lines.every((line, index) => line.part === index + 1)) {
    return ok(Buffer.from(lines.map((line) => line.base64).join(""), "base64"));
  }
  return invalid(
    "OutputLost",
    "The collector's output is incomplete: it was killed while writing, or its log was cut. " +
      "Check what the task did before you run it again.",
  );
}
