/** Picks the requests and limits of the collector and of a script, so that their namespace admits the pod. */
import type { Container, PodSpec, Resources } from "../kube/objects.js";
import type { NamespacePolicy } from "./namespace-policy.js";
import { COMPUTE_RESOURCES, type ComputeResource, quantityOf } from "./quantity.js";
import { quotaApplies } from "./quota-scope.js";
import {
  type Amounts,
  type Bounds,
  boundsOf,
  defaulted,
  greatestLimitFor,
  leastRequestFor,
  statedIn,
  type Total,
  totalOf,
} from "./resource-bounds.js";

const MI = 1024 * 1024;
const QOS_RESOURCES = ["cpu", "memory"] as const;
const NOTHING: Total = { request: 0, limit: 0 };

const COLLECTOR: Readonly<Record<ComputeResource, Total>> = {
  cpu: { request: 50, limit: 500 },
  memory: { request: 64 * MI, limit: 128 * MI },
  "ephemeral-storage": { request: 16 * MI, limit: 64 * MI },
};

const SCRIPT: Readonly<Record<ComputeResource, Total>> = {
  cpu: { request: 50, limit: 500 },
  memory: { request: 64 * MI, limit: 256 * MI },
  "ephemeral-storage": { request: 64 * MI, limit: 1024 * MI },
};

/** A pod that has less than this to spare is better refused than started with a container that cannot work. */
const LEAST_LIMIT: Readonly<Record<ComputeResource, number>> = {
  cpu: 10,
  memory: 32 * MI,
  "ephemeral-storage": 4 * MI,
};

/** All that decides one container's request and limit of one resource. */
interface Sizing {
  /** What the author set. It is never changed. */
  readonly fixed: Amounts;
  /** The amounts to use if the namespace admits them. */
  readonly wanted: Amounts;
  /** Used where `wanted` has no amount and a quota or LimitRange demands one. */
  readonly fallback: Total;
  /** What the pod's other containers take. */
  readonly others: Total;
  /** Room left for the collector, which is sized afterwards. */
  readonly reserved: Total;
}

/** The amounts nearest to those wanted that are within the bounds. If there are none, the API server says why. */
function nearestAdmitted(
  resource: ComputeResource,
  sizing: Sizing,
  { container, pod, budget, demanded }: Bounds,
): Amounts {
  const { fixed, wanted, fallback, others, reserved } = sizing;
  const minRequest = Math.max(container.min, pod.min - others.request);
  const maxRequest = Math.max(minRequest, budget.request - others.request - reserved.request);
  const isAlone = others.limit + reserved.limit === 0;
  const needsLimit =
    demanded.limit || container.ratio < Infinity || (isAlone && Math.min(pod.max, pod.ratio) < Infinity);

  let limit = wanted.limit ?? (needsLimit ? fallback.limit : undefined);
  if (limit !== undefined && fixed.limit === undefined) {
    const request = fixed.request ?? Math.max(maxRequest, LEAST_LIMIT[resource]);
    const room = Math.max(LEAST_LIMIT[resource], budget.limit - others.limit - reserved.limit);
    const inRatio = Math.min(
      greatestLimitFor(request, container.ratio),
      greatestLimitFor(others.request + request, pod.ratio) - others.limit,
    );
    const least = Math.max(1, fixed.request ?? minRequest, pod.min - others.limit);
    limit = Math.max(least, Math.min(limit, container.max, room, inRatio));
  }
  const needsRequest = limit !== undefined || demanded.request || minRequest > 0;
  const request = wanted.request ?? (needsRequest ? fallback.request : undefined);
  if (request === undefined || fixed.request !== undefined) return { request, limit };
  const least = Math.max(
    minRequest,
    leastRequestFor(limit ?? 0, container.ratio),
    leastRequestFor(others.limit + (limit ?? 0), pod.ratio) - others.request,
  );
  return { request: Math.min(limit ?? Infinity, Math.max(least, Math.min(request, maxRequest))), limit };
}

/** `given`, with the amounts that it does not state. */
function withAmounts(
  given: Resources | undefined,
  amountsOf: (resource: ComputeResource) => Amounts,
): Resources | undefined {
  const amounts = COMPUTE_RESOURCES.map((resource) => [resource, amountsOf(resource)] as const);
  const add = (resources: Resources | undefined, field: keyof Amounts): Resources | undefined => {
    const list = field === "request" ? "requests" : "limits";
    const added = amounts.flatMap(([resource, { [field]: amount }]) =>
      amount === undefined || statedIn(resource, given)[field] !== undefined
        ? []
        : [[resource, quantityOf(resource, amount)]],
    );
    return added.length > 0 ? { ...resources, [list]: { ...Object.fromEntries(added), ...given?.[list] } } : resources;
  };
  return add(add(given, "request"), "limit");
}

function withQuotasFor(policy: NamespacePolicy, pod: PodSpec, bestEffort: boolean): NamespacePolicy {
  return { ...policy, quotas: policy.quotas.filter((quota) => quotaApplies(quota, pod, bestEffort)) };
}

/** The operator's setting over the defaults, which give way where they would contradict it. */
function collectorAmounts(resource: ComputeResource, setting: Resources): Amounts {
  const usual: Amounts = resource === "ephemeral-storage" ? {} : COLLECTOR[resource];
  const { request = usual.request } = statedIn(resource, { requests: setting.requests });
  const { limit = usual.limit && Math.max(usual.limit, request ?? 0) } = statedIn(resource, { limits: setting.limits });
  return { request, limit };
}

/** For the collector that is about to join `pod`. */
export function collectorResources(pod: PodSpec, setting: Resources, policy: NamespacePolicy): Resources | undefined {
  const isGuaranteed = [...(pod.initContainers ?? []), ...pod.containers].every((container) =>
    QOS_RESOURCES.map((it) => defaulted(it, container, policy)).every(
      ({ request, limit }) => limit && request === limit,
    ),
  );
  return withAmounts(undefined, (resource) => {
    const byDefault = defaulted(resource, { name: "" }, policy);
    const sizing = {
      fixed: {},
      fallback: COLLECTOR[resource],
      others: totalOf(resource, pod, policy),
      reserved: NOTHING,
    };
    // A pod with resources of its own shares them among its containers, and only they count for its class and quota.
    if (statedIn(resource, pod.resources).request !== undefined) {
      const limits = policy.limits.filter(({ type }) => type === "Container");
      return nearestAdmitted(resource, { ...sizing, wanted: byDefault }, boundsOf(resource, { limits, quotas: [] }));
    }
    const { request = byDefault.request, limit = byDefault.limit } = collectorAmounts(resource, setting);
    const bounds = boundsOf(resource, withQuotasFor(policy, pod, false));
    const ratio = isGuaranteed && resource !== "ephemeral-storage" ? 1000 : bounds.container.ratio;
    return nearestAdmitted(
      resource,
      { ...sizing, wanted: { request, limit } },
      { ...bounds, container: { ...bounds.container, ratio } },
    );
  });
}

/** For a pod whose one container is a script. `collector` is the setting of a collector that will join it. */
export function withScriptResources(pod: PodSpec, policy: NamespacePolicy, collector?: Resources): PodSpec {
  const fitted = (script: Container, bestEffort: boolean): Container => {
    const resources = withAmounts(script.resources, (resource) => {
      const bounds = boundsOf(resource, withQuotasFor(policy, pod, bestEffort));
      const coming = collector ? collectorAmounts(resource, collector) : {};
      const share = (field: keyof Total): number =>
        Math.max(
          collector ? bounds.container.min : 0,
          Math.min(coming[field] ?? 0, Math.floor(bounds.budget[field] / 2)),
        );
      const sizing = {
        fixed: statedIn(resource, script.resources),
        wanted: defaulted(resource, script, policy),
        fallback: SCRIPT[resource],
        others: NOTHING,
        reserved: { request: share("request"), limit: share("limit") },
      };
      return nearestAdmitted(resource, sizing, bounds);
    });
    return resources ? { ...script, resources } : script;
  };
  // Which quotas count a pod depends on whether it has any resources, and one quota can make it have some.
  const containers = pod.containers.map((script) => {
    const least = fitted(script, true);
    const isBestEffort = !collector && QOS_RESOURCES.every((it) => !statedIn(it, least.resources).request);
    return isBestEffort ? least : fitted(script, false);
  });
  return { ...pod, containers };
}
