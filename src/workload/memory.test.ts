import { expect, test } from "vitest";
import { withMoreMemory } from "./memory.js";
import { NO_POLICY } from "./namespace-policy.js";

const memory = (request, limit) => ({
  ...(request && { requests: { memory: request } }),
  ...(limit && { limits: { memory: limit } }),
});
const growth = { factor: 2, maxBytes: 1024 ** 3 };
const withDefault = { ...NO_POLICY, limits: [{ type: "Container", default: { memory: "100Mi" } }] };

test.each([
  ["both amounts", memory("64Mi", "128Mi"), 1, memory("128Mi", "256Mi")],
  ["once for each time", memory("64Mi", "128Mi"), 2, memory("256Mi", "512Mi")],
  ["up to the most, in proportion", memory("300Mi", "600Mi"), 1, memory("512Mi", "1024Mi")],
  ["a request alone", memory("64Mi"), 1, memory("128Mi")],
  ["a limit alone, which is also the request", memory(undefined, "100M"), 1, memory("191Mi", "191Mi")],
  ["the namespace's default", undefined, 1, memory(undefined, "200Mi"), withDefault],
  ["nothing that is over the most", memory("2Gi", "2Gi"), 1, memory("2Gi", "2Gi")],
  ["nothing where there is no amount", undefined, 1, undefined],
])("multiplies %s", (_name, resources, times, want, policy = NO_POLICY) => {
  const containers = ["a", "b"].map((name) => ({ name, resources }));
  const grown = withMoreMemory({ containers }, Array(times).fill("a"), growth, policy);
  expect(grown.containers.map((container) => container.resources)).toEqual([want, resources]);
});

test("multiplies an init container's, and the pod's own", () => {
  const resources = memory("64Mi", "64Mi");
  const spec = { resources, initContainers: [{ name: "a", resources }], containers: [] };
  const more = { resources: memory("128Mi", "128Mi") };
  expect(withMoreMemory(spec, ["a"], growth, NO_POLICY)).toMatchObject({ ...more, initContainers: [more] });
});
