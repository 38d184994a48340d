/** Names and label values, spelt as quarks-job spelt them: consumers look Secrets up by these. */
import { createHash } from "node:crypto";
import type { KubeObject } from "../../../kube/objects.js";
import { MAX_LABEL_LENGTH, shortHash } from "../../../model/names.js";

const MAX_NAME_LENGTH = 253;
const JOB_PREFIX_LENGTH = 39;
const JOB_SUFFIX_LENGTH = 16;

function within(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const hash = createHash("md5").update(text).digest("hex");
  return `${text.slice(0, maxLength - hash.length - 1)}-${hash}`;
}

function lowerKebab(text: string): string {
  return text.replaceAll("_", "-").toLowerCase();
}

export function asLabel(text: string): string {
  const kept = lowerKebab(text).replace(/[^a-z0-9-]/g, "");
  return within(kept.match(/[^-](.*[^-])?/)?.[0] ?? "", MAX_LABEL_LENGTH);
}

export function asSubdomain(text: string): string {
  const kept = lowerKebab(text).replace(/[^a-z0-9.-]/g, "");
  return within(kept.replace(/^-|-$/g, "").replace(/^\.|\.$/g, ""), MAX_NAME_LENGTH);
}

/** The same for the same run, so that a repeated create meets `AlreadyExists`. */
export function jobName({ metadata }: KubeObject, sequence: number): string {
  const prefix = metadata.name.slice(0, JOB_PREFIX_LENGTH).replace(/\.$/, "");
  return `${prefix}-${shortHash(`${metadata.uid}/${sequence}`, JOB_SUFFIX_LENGTH)}`;
}
