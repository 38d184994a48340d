import { suite } from "../../model/hpke.js";

/** Both keys in base64, serialised as RFC 9180 says. */
export async function generateKeyPair(): Promise<{ publicKey: string; privateKey: string }> {
  const pair = await suite.kem.generateKeyPair();
  return {
    publicKey: Buffer.from(await suite.kem.serializePublicKey(pair.publicKey)).toString("base64"),
    privateKey: Buffer.from(await suite.kem.serializePrivateKey(pair.privateKey)).toString("base64"),
  };
}
