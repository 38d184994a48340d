/** Who may write a native output's Secret or ConfigMap, and the writes that store it. */
import type { Stamp } from "../../engine/run/outputs.js";
import type { Strings } from "../../model/json.js";
import { MAX_OUTPUT_BYTES, overTheLimit } from "../../model/output.js";
import type { ReasonName } from "../../model/reasons.js";
import { invalid, ok, type Reason, type Result } from "../../model/result.js";
import type { LogicalTime } from "../../model/time.js";
import { create, patch, type Write } from "../../model/write.js";
import { inputLabel } from "../../workload/inputs.js";
import {
  bodyOf,
  type Content,
  contentOf,
  type Data,
  encode,
  type Output,
  resourceOf,
  sizeOf,
  type Target,
  typeOf,
  unmetNeed,
} from "./data.js";
import { LEDGER_ANNOTATION, type LedgerEntry, ledgerOf, ledgerText, recorded, verdictOn } from "./ledger.js";
import { type VersionFacts, versionWrites } from "./versions.js";

const OWNER_ANNOTATION = "errand.dev/owner";
const WRITABLE_BY_ANNOTATION = "errand.dev/writable-by";
/** The API server's limit for all of an object's annotations. */
export const MAX_ANNOTATION_BYTES = 256 * 1024;

export interface SaveFacts extends VersionFacts {
  readonly data: Data;
  readonly errandName: string;
  readonly stamp: Stamp;
  /** Stamps that the target had before the run started, and so are older than its own whatever they say. */
  readonly precededBy?: readonly LogicalTime[];
  readonly existing: Target | undefined;
}

/** Why the errand may not write this target. Ask before the run starts; the save asks again. */
export function refusal(output: Output, existing: Target | undefined, errandName: string): Reason | undefined {
  const refused = (reason: ReasonName, message: string): Reason => ({
    reason,
    message: `${inputLabel(output)} ${message}`,
  });
  const { [OWNER_ANNOTATION]: owner, [WRITABLE_BY_ANNOTATION]: guests } = existing?.metadata.annotations ?? {};
  const isOwn = !existing || owner === errandName;
  if (!isOwn && !guests?.split(",").some((guest) => guest.trim() === errandName)) {
    return refused(
      "OutputNotOwned",
      "exists and is not this errand's. Name another target, or allow the write with the annotation " +
        `${WRITABLE_BY_ANNOTATION}: ${errandName} (separate several errands with commas).`,
    );
  }
  const reserved = Object.keys({ ...output.labels, ...output.annotations }).find(
    (key) => key.startsWith("errand.dev/") && !(isOwn && key === WRITABLE_BY_ANNOTATION),
  );
  if (reserved)
    return refused("OutputNotWritable", `cannot be given ${reserved}, which is reserved. Remove it from the output.`);
  if (!existing) return undefined;
  if (existing.metadata.deletionTimestamp) {
    return refused("OutputNotWritable", "is being deleted. Let that finish, or remove its finalizers.");
  }
  if (existing.immutable) return refused("OutputNotWritable", "is immutable. Delete it, or name another target.");
  if (output.kind === "Secret" && typeOf(existing) !== typeOf(output)) {
    return refused(
      "OutputNotWritable",
      `has type ${typeOf(existing)}, not ${typeOf(output)}, and a type cannot change. Set the output's type, or delete it.`,
    );
  }
  return undefined;
}

export type Storing =
  { readonly kind: "superseded" } | { readonly kind: "write" | "alreadyWritten"; readonly writes: readonly Write[] };

/**
 * The writes still needed, in order. The target comes first because its guarded write decides between runs: a run
 * that loses there makes no version.
 */
export function storingOf(facts: SaveFacts): Result<Storing> {
  const { output, existing, errandName, precededBy = [] } = facts;
  const ledger = ledgerOf(existing);
  const mine = entryOf(facts);
  const kind = verdictOn(
    ledger.filter(({ logicalTime }) => !precededBy.includes(logicalTime)),
    mine,
  );
  if (kind === "superseded") return ok({ kind });
  if (kind === "alreadyWritten") return ok({ kind, writes: versionWrites(facts, contentOf(output, existing)) });
  const why = refusal(output, existing, errandName);
  if (why) return { kind: "invalid", why };

  const previous = ledger.find(({ errand }) => errand === errandName);
  const content = contentOf(output, existing);
  for (const key of previous?.keys ?? []) content.delete(key);
  for (const [key, value] of facts.data) content.set(key, value);
  const annotations = { ...output.annotations, [LEDGER_ANNOTATION]: ledgerText(recorded(ledger, mine)) };
  const unfit = whyUnfit(output, content, { ...existing?.metadata.annotations, ...annotations });
  if (unfit) return unfit;
  const write = existing ? update(facts, existing, previous, annotations) : creation(facts, annotations);
  return ok({ kind, writes: [write, ...versionWrites(facts, content)] });
}

function entryOf({ errandName, stamp: { definitionUid, logicalTime }, data, output }: SaveFacts): LedgerEntry {
  return {
    errand: errandName,
    definitionUid,
    logicalTime,
    keys: [...data.keys()].sort(),
    labels: Object.keys(output.labels ?? {}),
    annotations: Object.keys(output.annotations ?? {}),
  };
}

/** What the API server would refuse however often the save were tried. */
function whyUnfit(output: Output, content: Content, annotations: Strings): Result<never> | undefined {
  const size = sizeOf(content);
  if (size > MAX_OUTPUT_BYTES) {
    return invalid(
      "OutputTooLarge",
      `With the keys it already has, ${inputLabel(output)} would hold ${overTheLimit(size)}`,
    );
  }
  if (Buffer.byteLength(Object.entries(annotations).flat().join("")) > MAX_ANNOTATION_BYTES) {
    return invalid(
      "OutputTooLarge",
      `The annotations of ${inputLabel(output)}, which list its keys, would pass the limit of 256 KiB. Use fewer or shorter keys.`,
    );
  }
  const need = output.kind === "Secret" ? unmetNeed(typeOf(output), content) : undefined;
  if (need === undefined) return undefined;
  return invalid(
    "OutputMalformed",
    `${inputLabel(output)} has type ${typeOf(output)}, so the task must write ${need}.`,
  );
}

function creation({ output, data, namespace, errandName }: SaveFacts, annotations: Strings): Write {
  return create(resourceOf(output), {
    ...bodyOf(output, data),
    metadata: {
      namespace,
      name: output.name,
      labels: { ...output.labels },
      annotations: { ...annotations, [OWNER_ANNOTATION]: errandName },
    },
  });
}

function update(
  { output, data }: SaveFacts,
  existing: Target,
  previous: LedgerEntry | undefined,
  annotations: Strings,
): Write {
  // The new keys are cleared too: in a ConfigMap a key may be moving between `data` and `binaryData`.
  const keys = [...(previous?.keys ?? []), ...data.keys()];
  const fields = Object.entries(encode(output, data)).map(([field, values]) => [field, replacing(keys, values)]);
  return patch(resourceOf(output), existing, {
    ...Object.fromEntries(fields),
    metadata: {
      labels: replacing(previous?.labels, output.labels),
      annotations: replacing(previous?.annotations, annotations),
    },
  });
}

/** A merge patch that removes `old` and sets `values`. */
function replacing(old: readonly string[] = [], values: Strings = {}): Record<string, string | null> {
  return { ...Object.fromEntries(old.map((key) => [key, null])), ...values };
}
