/** The requests and limits that the LimitRanger and ResourceQuota admission plugins accept of one more container. */
import type { Container, LimitRangeItem, PodSpec, Resources } from "../kube/objects.js";
import type { NamespacePolicy } from "./namespace-policy.js";
import { amountOf, type ComputeResource, parseQuantity } from "./quantity.js";

export interface Amounts {
  readonly request?: number | undefined;
  readonly limit?: number | undefined;
}

export interface Total {
  readonly request: number;
  readonly limit: number;
}

/** Ratios are in thousandths. A bound that is not set is 0 or infinite. */
interface Range {
  readonly min: number;
  readonly max: number;
  readonly ratio: number;
}

export interface Bounds {
  readonly container: Range;
  readonly pod: Range;
  /** The most that the whole pod may have, by its LimitRanges and its quotas. */
  readonly budget: Total;
  /** What a quota wants every container to state. */
  readonly demanded: { readonly request: boolean; readonly limit: boolean };
}

export function boundsOf(resource: ComputeResource, { limits, quotas }: NamespacePolicy): Bounds {
  const hard = (...names: string[]): number =>
    Math.min(...quotas.flatMap(({ hard }) => names.flatMap((name) => amountOf(resource, hard?.[name]) ?? [])));
  const quota = { request: hard(resource, `requests.${resource}`), limit: hard(`limits.${resource}`) };
  const demands = (amount: number): boolean => amount < Infinity && resource !== "ephemeral-storage";
  const pod = rangeOf(resource, limits, "Pod");
  return {
    container: rangeOf(resource, limits, "Container"),
    pod,
    budget: { request: Math.min(pod.max, quota.request), limit: Math.min(pod.max, quota.limit) },
    demanded: { request: demands(quota.request), limit: demands(quota.limit) },
  };
}

function rangeOf(resource: ComputeResource, limits: readonly LimitRangeItem[], type: string): Range {
  const items = limits.filter((item) => item.type === type);
  return {
    min: Math.max(0, ...items.flatMap(({ min }) => amountOf(resource, min?.[resource]) ?? [])),
    max: Math.min(...items.flatMap(({ max }) => amountOf(resource, max?.[resource]) ?? [])),
    ratio: Math.min(...items.flatMap((item) => parseQuantity(item.maxLimitRequestRatio?.[resource], 3) ?? [])),
  };
}

/** A limit with no request is also the request. */
export function statedIn(resource: ComputeResource, resources: Resources | undefined): Amounts {
  const limit = amountOf(resource, resources?.limits?.[resource]);
  return { request: amountOf(resource, resources?.requests?.[resource]) ?? limit, limit };
}

/** What a container has once the namespace's defaults are filled in. */
export function defaulted(resource: ComputeResource, container: Container, { limits }: NamespacePolicy): Amounts {
  const fallback = (field: "default" | "defaultRequest"): number | undefined =>
    limits.flatMap((item) => (item.type === "Container" ? (amountOf(resource, item[field]?.[resource]) ?? []) : []))[0];
  const { request = fallback("defaultRequest"), limit = fallback("default") } = statedIn(resource, container.resources);
  return { request, limit };
}

/** The sum over the containers that run side by side. */
export function totalOf(resource: ComputeResource, pod: PodSpec, policy: NamespacePolicy): Total {
  const sidecars = pod.initContainers?.filter(({ restartPolicy }) => restartPolicy === "Always") ?? [];
  const amounts = [...sidecars, ...pod.containers].map((container) => defaulted(resource, container, policy));
  const sum = (field: keyof Total): number => amounts.reduce((total, each) => total + (each[field] ?? 0), 0);
  return { request: sum("request"), limit: sum("limit") };
}

/** The API server divides in floating point, so a pair that is exactly at the ratio can be over it. */
function exceeds(limit: number, request: number, ratio: number): boolean {
  return (limit / request) * 1000 > ratio;
}

export function leastRequestFor(limit: number, ratio: number): number {
  const request = Math.ceil((limit * 1000) / ratio);
  return exceeds(limit, request, ratio) ? request + 1 : request;
}

export function greatestLimitFor(request: number, ratio: number): number {
  if (ratio === Infinity) return Infinity;
  const limit = Math.floor((request * ratio) / 1000);
  return exceeds(limit, request, ratio) ? limit - 1 : limit;
}
