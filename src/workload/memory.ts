/** More memory for containers that have run out of it. */
import type { Container, PodSpec } from "../kube/objects.js";
import type { NamespacePolicy } from "./namespace-policy.js";
import { quantityOf } from "./quantity.js";
import { defaulted } from "./resource-bounds.js";

const MEBIBYTE = 1024 * 1024;

export interface Growth {
  readonly factor: number;
  readonly maxBytes: number;
}

/** `ranOut` names a container once for each time. Its request grows with its limit, so the pod keeps its QoS class. */
export function withMoreMemory(
  spec: PodSpec,
  ranOut: readonly string[],
  { factor, maxBytes }: Growth,
  policy: NamespacePolicy,
): PodSpec {
  const grown = <T extends Pick<Container, "resources">>(holder: T, times: number, defaults: NamespacePolicy): T => {
    const { request, limit } = defaulted("memory", { name: "", resources: holder.resources }, defaults);
    const largest = limit ?? request;
    if (times === 0 || !largest || largest >= maxBytes) return holder;
    const multiple = Math.min(factor ** times, maxBytes / largest);
    const more = (bytes: number): string =>
      quantityOf("memory", Math.min(maxBytes, Math.ceil((bytes * multiple) / MEBIBYTE - 1e-6) * MEBIBYTE));
    const { requests, limits } = holder.resources ?? {};
    const resources = {
      ...holder.resources,
      ...(request && { requests: { ...requests, memory: more(request) } }),
      ...(limit && { limits: { ...limits, memory: more(limit) } }),
    };
    return { ...holder, resources };
  };
  const each = (container: Container): Container =>
    grown(container, ranOut.filter((name) => name === container.name).length, policy);
  // The pod's own amounts, if it has any, bound all of its containers.
  const pod = grown(spec, ranOut.length, { ...policy, limits: [] });
  return { ...pod, initContainers: spec.initContainers?.map(each), containers: spec.containers.map(each) };
}
