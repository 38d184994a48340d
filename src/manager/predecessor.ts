/** Two operators on the same objects would each start every run. */
import type { Logger } from "pino";
import type { Dialect } from "../dialects/contract/dialect.js";
import type { Api } from "../kube/api.js";
import { pause } from "../kube/backoff.js";
import type { Feed } from "../kube/cache/feed.js";
import { Informer } from "../kube/cache/informer.js";
import type { Clock } from "../kube/clock.js";
import { hasStatus, messageOf } from "../kube/errors.js";
import { type Address, type Lease, leases, type Resource } from "../kube/objects.js";
import { type Instant, parseTime, SECOND } from "../model/time.js";

const RECHECK_MS = SECOND;

interface Schema {
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly "x-kubernetes-group-version-kind"?: readonly { readonly kind: string }[];
}

/** What has to stay true while the dialect is served. */
export interface PredecessorWatch {
  /** Without these we would not see the old operator come back. */
  readonly feeds: readonly Feed[];
  /** Resolves once the old operator and its CRDs are out of the way. */
  readonly recheck?: () => Promise<void>;
}

/** Calls `serve` once the dialect's old operator and its CRDs are out of the way, and rejects if it comes back. */
export async function inPlaceOfPredecessor(
  client: Api,
  clock: Clock,
  dialect: Dialect,
  log: Logger,
  signal: AbortSignal,
  serve: (succession: PredecessorWatch) => Promise<void>,
): Promise<void> {
  const { predecessor } = dialect;
  if (!predecessor) return serve({ feeds: [] });
  const cure = `run \`errand takeover ${dialect.name}\``;
  let said: string | undefined;
  const refuse = (why: string): void => {
    if (why !== said) log.error({ dialect: dialect.name }, `not serving ${dialect.name}: ${why}`);
    said = why;
  };
  const lease = predecessor.lease && (await watchLease(client, clock, predecessor.lease, refuse, signal));
  const untilClear = async (): Promise<void> => {
    for (;;) {
      const why = lease?.isHeld()
        ? `${predecessor.name} still holds its Lease ${lease.name}; stop it, or ${cure}`
        : await crdProblem(client, dialect, cure).catch(
            (error: unknown) => `cannot read its CRDs: ${messageOf(error)}`,
          );
      if (why === undefined && !lease?.isHeld()) break;
      if (why !== undefined) refuse(why);
      await pause(RECHECK_MS, signal, clock);
      signal.throwIfAborted();
    }
    said = undefined;
  };
  await untilClear();
  const back = lease
    ?.renewed()
    .then(() => Promise.reject(new Error(`${predecessor.name} has taken its Lease ${lease.name} again`)));
  await Promise.all([serve({ feeds: lease?.feeds ?? [], recheck: untilClear }), back]);
}

/** Until when its holder, if it has one, may act on it. */
export function heldUntil(lease: Lease | undefined, renewedAt = parseTime(lease?.spec?.renewTime) ?? 0): Instant {
  return lease?.spec?.holderIdentity ? renewedAt + (lease.spec.leaseDurationSeconds ?? 0) * SECOND : 0;
}

interface WatchedLease {
  readonly name: string;
  readonly feeds: readonly Feed[];
  isHeld(): boolean;
  renewed(): Promise<void>;
}

async function watchLease(
  client: Api,
  clock: Clock,
  at: Address,
  refuse: (why: string) => void,
  signal: AbortSignal,
): Promise<WatchedLease> {
  const name = `${at.namespace}/${at.name}`;
  let isListed = false;
  const onError = (error: unknown): void => {
    // A later refusal is reported by whoever follows the feed.
    if (!isListed && hasStatus(error, 403))
      refuse(`cannot tell whether its old operator has stopped; allow list and watch on the Lease ${name}`);
  };
  const informer = new Informer(client, leases, {
    namespaces: [at.namespace],
    fieldSelector: `metadata.name=${at.name}`,
    onError,
    clock,
  });
  await informer.start(signal);
  isListed = true;
  let until = heldUntil(informer.get(at));
  let onRenewal = (): void => undefined;
  informer.subscribe((before, after) => {
    if (!after || (before?.spec?.renewTime === after.spec?.renewTime && after.spec?.holderIdentity)) return;
    // A renewal that we see happen is timed by our own clock.
    until = heldUntil(after, clock.now());
    if (until > 0) onRenewal();
  });
  return {
    name,
    feeds: informer.feedsOf(at.namespace),
    isHeld: () => until > clock.now(),
    renewed: () =>
      new Promise((resolve) => {
        onRenewal = resolve;
      }),
  };
}

/** Under the old schema the API server would drop what we remember, and every restart would run things again. */
async function crdProblem(
  client: Api,
  { name, definitions, runs }: Dialect,
  cure: string,
): Promise<string | undefined> {
  for (const resource of new Set([definitions?.resource ?? runs.resource, runs.resource])) {
    const schema = await schemaOf(client, resource);
    if (!schema) return `the CRD of ${resource.kind} is not installed; apply \`errand crds --dialects ${name}\``;
    if (!schema.properties?.status?.properties?.errand)
      return `the CRD of ${resource.kind} lacks status.errand; ${cure}`;
  }
  return undefined;
}

/** From the API server's OpenAPI document, which needs no right to read CRDs. */
async function schemaOf(client: Api, { apiVersion, kind }: Resource): Promise<Schema | undefined> {
  try {
    const path = `/openapi/v3/apis/${apiVersion}`;
    const document = await client.request<{ components?: { schemas?: Record<string, Schema> } }>({
      method: "GET",
      path,
    });
    const schemas = Object.values(document.components?.schemas ?? {});
    return schemas.find((schema) => schema["x-kubernetes-group-version-kind"]?.some((each) => each.kind === kind));
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}
