import { createHmac, randomBytes } from "node:crypto";
import type { Api } from "../kube/api.js";
import { hasStatus } from "../kube/errors.js";
import { type Secret, secrets } from "../kube/objects.js";
import { suite } from "../model/hpke.js";
import type { Collected } from "../model/output.js";
import type { Result } from "../model/result.js";
import { type Binding, openParameter } from "../model/sealed-parameter.js";
import { openSealed } from "./collector/envelope.js";

const KEY_SECRET = "errand-keys";

export interface Keys {
  readonly keyId: string;
  readonly publicKey: string;
  /** Opens what the collector of the pod sealed with `publicKey`. */
  readonly unseal: (sealed: string, podUid: string) => Promise<Result<Collected>>;
  /** Undefined unless it was sealed with `publicKey`, under this binding. */
  readonly openParameter: (envelope: string, binding: Binding) => Promise<string | undefined>;
  readonly digest: (text: string) => string;
}

/** Reads the key Secret, making it on the first start. A damaged one is reported and never replaced. */
export async function loadKeys(client: Api, namespace: string): Promise<Keys> {
  const secret = (await client.get(secrets, { namespace, name: KEY_SECRET })) ?? (await createKeys(client, namespace));
  const field = (name: string): string => {
    const value = secret?.data?.[name];
    if (value) return value;
    throw new Error(
      `Secret ${namespace}/${KEY_SECRET} has no ${name}; restore it, or delete it to start with new keys`,
    );
  };
  const hashKey = Buffer.from(field("hash-key"), "base64");
  const digest = (text: string): string => createHmac("sha256", hashKey).update(text).digest("base64url").slice(0, 16);
  const [publicKey, privateKey] = [field("public-key"), field("private-key")];
  return {
    keyId: digest("key id").slice(0, 8),
    publicKey,
    unseal: (sealed, podUid) => openSealed(sealed, privateKey, podUid),
    openParameter: (envelope, binding) => openParameter(envelope, privateKey, binding),
    digest,
  };
}

async function createKeys(client: Api, namespace: string): Promise<Secret | undefined> {
  const { publicKey, privateKey } = await generateKeyPair();
  const data = { "hash-key": randomBytes(32).toString("base64"), "public-key": publicKey, "private-key": privateKey };
  const metadata = { namespace, name: KEY_SECRET };
  try {
    return await client.create(secrets, { apiVersion: "v1", kind: "Secret", metadata, immutable: true, data });
  } catch (error) {
    if (hasStatus(error, 409)) return client.get(secrets, metadata);
    throw error;
  }
}

/** Both keys in base64, serialised as RFC 9180 says. */
export async function generateKeyPair(): Promise<{ publicKey: string; privateKey: string }> {
  const pair = await suite.kem.generateKeyPair();
  return {
    publicKey: Buffer.from(await suite.kem.serializePublicKey(pair.publicKey)).toString("base64"),
    privateKey: Buffer.from(await suite.kem.serializePrivateKey(pair.privateKey)).toString("base64"),
  };
}
