/** The envelope of a secret parameter. Runs outlive an upgrade, so a version, once released, must stay readable. */
import { partsOf } from "./envelope.js";
import { decrypt, sealerTo } from "./hpke.js";
import { canonicalJson } from "./json.js";
import { shortHash } from "./names.js";
import type { Reason } from "./result.js";
import type { Instant } from "./time.js";

/** An envelope opens only for the one parameter of the one request that it was sealed for. */
export interface Binding {
  readonly namespace: string;
  readonly definitionUid: string;
  readonly run: string;
  readonly name: string;
  /** Once a run is pruned its name is free, so the name alone would let anyone use the envelope again. */
  readonly request: {
    readonly requestedBy?: string;
    readonly parameters?: Readonly<Record<string, string>>;
    readonly key?: string;
    readonly resume?: string;
  };
}

function infoOf({ namespace, definitionUid, run, name, request }: Binding, sealedAt: Instant | undefined): string {
  const place = `${namespace}:${definitionUid}:${run}:${name}`;
  if (sealedAt === undefined) return `errand-parameter:1:${place}`;
  const { requestedBy, parameters = {}, key, resume } = request;
  // HPKE limits the length of `info`, and parameters can be long.
  const digest = shortHash(canonicalJson([place, sealedAt, { requestedBy, parameters, key, resume }]), 64);
  return `errand-parameter:2:${digest}`;
}

/** `now` is by the API server's clock, which will date the run. */
export async function sealParameter(value: string, publicKey: string, binding: Binding, now: Instant): Promise<string> {
  const seal = await sealerTo(publicKey, infoOf(binding, now));
  return `sealed2:${now}:${(await seal(Buffer.from(value))).toString("base64url")}`;
}

export function parameterUnreadable(name: string): Reason {
  const message = `parameter ${name} was sealed for another request or to another key. Ask for a new run`;
  return { reason: "ParameterUnreadable", message };
}

export async function openParameter(
  envelope: string,
  privateKey: string,
  binding: Binding,
): Promise<string | undefined> {
  const { sealedAt, body } = partsOf(envelope);
  return (await decrypt(Buffer.from(body, "base64url"), privateKey, infoOf(binding, sealedAt)))?.toString();
}
