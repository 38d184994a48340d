/** The envelope of a secret parameter. Runs outlive an upgrade, so a version, once released, must stay readable. */
import { decrypt, sealerTo } from "./hpke.js";

const PREFIX = "sealed1:";

/** An envelope opens only for the one parameter of the one run that it was sealed for. */
export interface Binding {
  readonly namespace: string;
  readonly definitionUid: string;
  readonly run: string;
  readonly name: string;
}

function infoOf({ namespace, definitionUid, run, name }: Binding): string {
  return `errand-parameter:1:${namespace}:${definitionUid}:${run}:${name}`;
}

export async function sealParameter(value: string, publicKey: string, binding: Binding): Promise<string> {
  const seal = await sealerTo(publicKey, infoOf(binding));
  return PREFIX + (await seal(Buffer.from(value))).toString("base64url");
}

export async function openParameter(
  envelope: string,
  privateKey: string,
  binding: Binding,
): Promise<string | undefined> {
  const sealed = Buffer.from(envelope.slice(PREFIX.length), "base64url");
  return (await decrypt(sealed, privateKey, infoOf(binding)))?.toString();
}
