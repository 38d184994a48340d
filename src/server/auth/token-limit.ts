/**
 * Bounds the TokenReviews that strangers can cause. Behind a proxy that is not trusted, or a NAT, many callers have one
 * address, so tokens are also told apart by whose they claim to be.
 */
import { z } from "zod";
import { SECOND } from "../../model/time.js";
import { RateLimit } from "./rate-limit.js";

/** How many subjects at one address can each use their whole rate. */
const SUBJECTS_EACH = 10;

const Payload = z.object({ sub: z.string().max(512), aud: z.string().or(z.array(z.string())), exp: z.number() });

export class TokenLimit {
  readonly #bySubject: RateLimit;
  readonly #byAddress: RateLimit;

  constructor(
    perSecond: number,
    private readonly audiences: readonly string[],
  ) {
    this.#bySubject = new RateLimit(perSecond);
    this.#byAddress = new RateLimit(perSecond * SUBJECTS_EACH);
  }

  admits(address: string, token: string): boolean {
    return this.#bySubject.admits(`${address} ${this.#claimedSubject(token)}`, 1) && this.#byAddress.admits(address, 1);
  }

  /** Nothing is verified here. Empty for what is no JWT, has expired, or is for another audience. */
  #claimedSubject(token: string): string {
    try {
      const { sub, aud, exp } = Payload.parse(
        JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()),
      );
      return exp * SECOND > Date.now() && [aud].flat().some((it) => this.audiences.includes(it)) ? sub : "";
    } catch {
      return "";
    }
  }
}
