/** The API server says who a token belongs to, and what they may do. */
import { hash } from "node:crypto";
import type { Api } from "../../kube/api.js";
import { SECOND } from "../../model/time.js";
import type { ResourceAttributes, Verb } from "../caller.js";
import { TtlCache } from "./ttl-cache.js";

export interface Identity {
  readonly username: string;
  readonly groups?: readonly string[];
  readonly uid?: string;
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

interface TokenStatus {
  readonly authenticated?: boolean;
  readonly audiences?: readonly string[];
  readonly user?: Identity;
}

/** With the cache's life and the pause between a stream's checks, this keeps a lost right under a minute. */
const TIMEOUT_MS = 15 * SECOND;
const MOST_ACCEPTED_KEPT = 10_000;

export class Reviews {
  /** Digests of the tokens that were valid when last reviewed, oldest first. */
  readonly #accepted = new Set<string>();
  readonly #tokens: TtlCache<Identity | undefined>;
  readonly #rights: TtlCache<boolean>;

  constructor(
    private readonly client: Api,
    private readonly audiences: readonly string[],
    lifeMs: number,
  ) {
    this.#tokens = new TtlCache(lifeMs);
    this.#rights = new TtlCache(lifeMs);
  }

  /** `beforeAsking` can throw, to spare the API server. It is not called for a token that was valid last time. */
  ownerOf(token: string, beforeAsking?: () => void): Promise<Identity | undefined> {
    const key = hash("sha256", token, "base64url");
    return this.#tokens.get(key, async () => {
      if (!this.#accepted.has(key)) beforeAsking?.();
      const spec = { token, audiences: this.audiences };
      const status = await this.#review<TokenStatus>("authentication.k8s.io/v1", "TokenReview", spec);
      // An authenticator that knows nothing of audiences accepts any token, and names none of ours.
      const isForUs = status.audiences?.some((audience) => this.audiences.includes(audience));
      this.#accepted.delete(key);
      if (!status.authenticated || !isForUs) return undefined;
      const [oldest = ""] = this.#accepted.add(key);
      if (this.#accepted.size > MOST_ACCEPTED_KEPT) this.#accepted.delete(oldest);
      return status.user;
    });
  }

  rightsOf({ username, groups, uid, extra }: Identity): (verb: Verb, target: ResourceAttributes) => Promise<boolean> {
    const who = { user: username, groups, uid, extra };
    const key = hash("sha256", JSON.stringify(who), "base64url");
    return (verb, { resource, namespace, name }) =>
      this.#rights.get([key, verb, resource.apiVersion, resource.plural, namespace, name].join("/"), async () => {
        const [group] = resource.apiVersion.split("/");
        const spec = { ...who, resourceAttributes: { verb, group, resource: resource.plural, namespace, name } };
        const kind = "SubjectAccessReview";
        return (await this.#review<{ allowed?: boolean }>("authorization.k8s.io/v1", kind, spec)).allowed === true;
      });
  }

  async #review<Status>(apiVersion: string, kind: string, spec: object): Promise<Status> {
    const { status } = await this.client.request<{ status: Status }>({
      method: "POST",
      path: `/apis/${apiVersion}/${kind.toLowerCase()}s`,
      body: { apiVersion, kind, spec },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return status;
  }
}
