/** What a browser keeps for us. It is signed, so any replica with the key can trust it, also after a restart. */
import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { Context } from "hono";
import { deleteCookie, getSignedCookie, setSignedCookie } from "hono/cookie";
import type { z } from "zod";
import { type Instant, SECOND } from "../../model/time.js";
import { Refusal } from "../refusal.js";

/** Browsers drop a cookie of more than 4,096 bytes, with its name and its signature. */
const MAX_VALUE_BYTES = 3900;

export class SignedCookie<T extends { readonly until: Instant }> {
  readonly #name: string;
  readonly #key: string;
  readonly #attributes: { httpOnly: true; sameSite: "Lax"; path: "/"; secure: boolean };

  constructor(
    name: string,
    private readonly schema: z.ZodType<T>,
    { url, key }: { readonly url: URL; readonly key: string },
  ) {
    const secure = url.protocol === "https:";
    // With this prefix, no other host of the domain can set it.
    this.#name = secure ? `__Host-${name}` : name;
    // One cookie cannot pass for another, or for one of another install with the same key.
    this.#key = `${name} ${url.origin} ${key}`;
    this.#attributes = { httpOnly: true, sameSite: "Lax", path: "/", secure };
  }

  async read(c: Context): Promise<T | undefined> {
    const text = await getSignedCookie(c, this.#key, this.#name);
    if (!text) return undefined;
    const { data } = this.schema.safeParse(JSON.parse(inflateRawSync(Buffer.from(text, "base64url")).toString()));
    return data && data.until > Date.now() ? data : undefined;
  }

  async write(c: Context, value: T): Promise<void> {
    const text = deflateRawSync(JSON.stringify(value)).toString("base64url");
    if (text.length > MAX_VALUE_BYTES) {
      throw new Refusal(403, "you are in more groups than a cookie can hold. Have the identity provider send fewer");
    }
    const maxAge = Math.ceil((value.until - Date.now()) / SECOND);
    await setSignedCookie(c, this.#name, text, this.#key, { ...this.#attributes, maxAge });
  }

  clear(c: Context): void {
    deleteCookie(c, this.#name, this.#attributes);
  }
}
