import { z } from "zod";
import { SECOND } from "../../model/time.js";

/** A quiet caller can save up for this long. */
const BURST_MS = 10 * SECOND;
const MAX_ENTRIES = 10_000;

/** A leaky bucket for each key, held as the time at which it will be empty. */
export class RateLimit {
  readonly #emptyAt = new Map<string, number>();

  constructor(private readonly perSecond: number) {}

  admits(key: string, cost: number, now = performance.now()): boolean {
    const emptyAt = Math.max(now, this.#emptyAt.get(key) ?? now) + (cost * SECOND) / this.perSecond;
    if (emptyAt - now > BURST_MS) return false;
    this.#emptyAt.delete(key);
    this.#emptyAt.set(key, emptyAt);
    for (const [idlest, at] of this.#emptyAt) {
      if (at > now && this.#emptyAt.size <= MAX_ENTRIES) break;
      this.#emptyAt.delete(idlest);
    }
    return true;
  }
}

/** How many subjects at one address can each use their whole rate. */
const SUBJECTS_EACH = 10;

const Payload = z.object({ sub: z.string().max(512), aud: z.string().or(z.array(z.string())), exp: z.number() });

/**
 * Bounds the TokenReviews that unknown tokens can cause. Behind a proxy that is not trusted, or a NAT, many callers have one
 * address, so tokens are also told apart by whose they claim to be.
 */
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
