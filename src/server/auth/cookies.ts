/** What a browser keeps for us. It is signed, so any replica with the key can trust it, also after a restart. */
import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { Context } from "hono";
import { deleteCookie, getCookie, getSignedCookie, setSignedCookie } from "hono/cookie";
import type { z } from "zod";
import { type Instant, SECOND } from "../../model/time.js";

/** Of all cookies of one kind. nginx refuses a request whose cookies have more than 8 kB. */
const MAX_BYTES = 4000;
/** Each takes a header in the answer, and nginx has 4 kB for those. */
const MOST_CLEARED = 8;

/** A browser can hold several of one kind, each under an `id` of letters, digits, - and _. */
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

  async read(c: Context, id = ""): Promise<T | undefined> {
    const text = await getSignedCookie(c, this.#key, this.#name + id);
    if (!text) return undefined;
    const { data } = this.schema.safeParse(JSON.parse(inflateRawSync(Buffer.from(text, "base64url")).toString()));
    return data && data.until > Date.now() ? data : undefined;
  }

  async write(c: Context, value: T, id = ""): Promise<void> {
    if (id) this.#makeRoom(c);
    const text = deflateRawSync(JSON.stringify(value)).toString("base64url");
    const maxAge = Math.ceil((value.until - Date.now()) / SECOND);
    await setSignedCookie(c, this.#name + id, text, this.#key, { ...this.#attributes, maxAge });
  }

  clear(c: Context, id = ""): void {
    deleteCookie(c, this.#name + id, this.#attributes);
  }

  /** Clears the oldest, which a browser sends first. */
  #makeRoom(c: Context): void {
    const held = Object.entries(getCookie(c)).filter(([name]) => name.startsWith(this.#name));
    let bytes = held.flat().join("").length;
    for (const [name, value] of held.slice(0, MOST_CLEARED)) {
      if (bytes <= MAX_BYTES) return;
      deleteCookie(c, name, this.#attributes);
      bytes -= name.length + value.length;
    }
  }
}
