/**
 * Each session is a Lease in the server's namespace. So every replica sees it end, and the cookie stays small however
 * many groups a person has. A Lease is named after a digest of what it holds, so an edit ends the session.
 */
import { hash, randomUUID } from "node:crypto";
import type { Client } from "../../kube/client/client.js";
import { type Lease, leases } from "../../kube/objects.js";
import { type Instant, SECOND } from "../../model/time.js";
import { HttpError } from "../refusal.js";
import type { Identity } from "./reviews.js";

/** As a label it has a digest of the user's name, and as an annotation the session. */
const MARK = "errand.dev/session";
/** Bounds what one person can store in the cluster. */
const SESSIONS_EACH = 20;
/** An object's annotations may have 256 KiB. */
const MAX_BYTES = 200_000;
const TIMEOUT_MS = 15 * SECOND;

export class Sessions {
  constructor(
    private readonly client: Client,
    private readonly namespace: string,
  ) {}

  /** Gives the session's name. */
  async begin(identity: Identity, until: Instant): Promise<string> {
    const record = JSON.stringify({ identity, salt: randomUUID() });
    if (Buffer.byteLength(record) > MAX_BYTES) {
      throw new HttpError(403, "you are in more groups than a session can hold. Set server.oidc.groupsFilter");
    }
    const [name, user] = [nameOf(record), digest(identity.username)];
    const earlier = (await this.#list(`${MARK}=${user}`)).sort((a, b) => endOf(b) - endOf(a));
    for (const { metadata } of earlier.slice(SESSIONS_EACH - 1)) await this.end(metadata.name);
    const metadata = { namespace: this.namespace, name, labels: { [MARK]: user }, annotations: { [MARK]: record } };
    const spec = { holderIdentity: identity.username, leaseDurationSeconds: Math.ceil((until - Date.now()) / SECOND) };
    await this.client.create(leases, { apiVersion: leases.apiVersion, kind: leases.kind, metadata, spec }, timeout());
    return name;
  }

  /** Undefined once it has been ended. It is never cached, so that holds at once. */
  async identityOf(name: string): Promise<Identity | undefined> {
    const lease = await this.client.get(leases, { namespace: this.namespace, name }, timeout());
    const record = lease?.metadata.annotations?.[MARK];
    return record && nameOf(record) === name ? JSON.parse(record).identity : undefined;
  }

  async end(name: string): Promise<void> {
    await this.client.delete(leases, { namespace: this.namespace, name }, timeout());
  }

  /** Only tidies up: the cookie says when a session expires. */
  async deleteExpired(): Promise<void> {
    for (const lease of await this.#list(MARK)) if (endOf(lease) < Date.now()) await this.end(lease.metadata.name);
  }

  #list(labelSelector: string): Promise<Lease[]> {
    return this.client.list(leases, { namespace: this.namespace, labelSelector, ...timeout() });
  }
}

const timeout = (): { signal: AbortSignal } => ({ signal: AbortSignal.timeout(TIMEOUT_MS) });
const digest = (text: string): string => hash("sha256", text).slice(0, 40);
const nameOf = (record: string): string => `errand-session-${digest(record)}`;

function endOf({ metadata, spec }: Lease): Instant {
  return Date.parse(metadata.creationTimestamp) + (spec?.leaseDurationSeconds ?? 0) * SECOND;
}
