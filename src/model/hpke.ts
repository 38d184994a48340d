import { Aes256Gcm, CipherSuite, DhkemP256HkdfSha256, HkdfSha256 } from "@hpke/core";

/** Part of the envelopes' formats: another suite needs other versions. */
export const suite = new CipherSuite({ kem: new DhkemP256HkdfSha256(), kdf: new HkdfSha256(), aead: new Aes256Gcm() });

/** Gives the encapsulated key and the ciphertext, joined. Rejects a bad key before anything is sealed. */
export async function sealerTo(publicKey: string, info: string): Promise<(plain: Uint8Array) => Promise<Buffer>> {
  const recipientPublicKey = await suite.kem.deserializePublicKey(Buffer.from(publicKey, "base64"));
  return async (plain) => {
    const { enc, ct } = await suite.seal({ recipientPublicKey, info: Buffer.from(info) }, plain);
    return Buffer.concat([Buffer.from(enc), Buffer.from(ct)]);
  };
}

/** Undefined if it was sealed to another key or under another `info`, or altered. */
export async function decrypt(sealed: Buffer, privateKey: string, info: string): Promise<Buffer | undefined> {
  try {
    const recipientKey = await suite.kem.deserializePrivateKey(Buffer.from(privateKey, "base64"));
    const enc = sealed.subarray(0, suite.kem.encSize);
    return Buffer.from(await suite.open({ recipientKey, enc, info: Buffer.from(info) }, sealed.subarray(enc.length)));
  } catch {
    return undefined;
  }
}
