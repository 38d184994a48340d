import { expect, test } from "vitest";
import { amountOf } from "./quantity.js";
import { collectorResources, withScriptResources } from "./resources.js";

const policy = ({ container, pod, hard, ...scope } = {}) => ({
  limits: [container && { type: "Container", ...container }, pod && { type: "Pod", ...pod }].filter(Boolean),
  quotas: hard ? [{ hard, ...scope }] : [],
});
const podWith = (resources, more = {}) => ({ containers: [{ name: "task", resources }], ...more });
const cpuOf = (resources) => [resources?.requests?.cpu, resources?.limits?.cpu];
const cpu = (request, limit) => ({ requests: { cpu: request }, limits: { cpu: limit } });

test.each([
  ["cpu", "1.1", 1100],
  ["cpu", 0.25, 250],
  ["cpu", "100u", 1],
  ["memory", "1.5Gi", 1610612736],
  ["memory", "129e6", 129000000],
  ["memory", "1E", 1e18],
  ["memory", "1GB", undefined],
])("%s of %j is %s", (resource, quantity, want) => {
  expect(amountOf(resource, quantity)).toBe(want);
});

test("the collector has its usual resources where nothing is asked", () => {
  expect(collectorResources(podWith(), {}, policy())).toEqual({
    requests: { cpu: "50m", memory: "64Mi" },
    limits: { cpu: "500m", memory: "128Mi" },
  });
});

test.each([
  ["a least", { container: { min: { cpu: "100m" } } }, undefined, ["100m", "500m"]],
  ["a least above its limit", { container: { min: { cpu: "1" } } }, undefined, ["1000m", "1000m"]],
  ["a most below its request", { container: { max: { cpu: "40m" } } }, undefined, ["40m", "40m"]],
  ["a ratio", { container: { maxLimitRequestRatio: { cpu: "2" } } }, undefined, ["250m", "500m"]],
  ["a pod's most", { pod: { max: { cpu: "1" } } }, cpu("100m", "800m"), ["50m", "200m"]],
  [
    "a pod's most and a default",
    { pod: { max: { cpu: "1" } }, container: { default: { cpu: "700m" } } },
    undefined,
    ["50m", "300m"],
  ],
  ["a pod's ratio", { pod: { maxLimitRequestRatio: { cpu: "2" } } }, cpu("300m", "400m"), ["150m", "500m"]],
  [
    "a quota that the task all but fills",
    { hard: { "limits.cpu": "1", cpu: "900m" } },
    cpu("900m", "900m"),
    ["0m", "100m"],
  ],
])("the collector's CPU fits %s", (_name, rules, task, want) => {
  expect(cpuOf(collectorResources(podWith(task), {}, policy(rules)))).toEqual(want);
});

const whole = { cpu: "1", memory: "1Gi" };

test.each([
  ["its own limits", podWith({ limits: whole }), {}],
  ["the namespace's defaults", podWith(), { container: { default: whole, defaultRequest: whole } }],
])("a pod that is Guaranteed by %s gets a Guaranteed collector", (_name, pod, rules) => {
  const each = { cpu: "500m", memory: "128Mi" };
  expect(collectorResources(pod, {}, policy(rules))).toEqual({ requests: each, limits: each });
});

test("the collector shares the resources that a pod has as a whole", () => {
  expect(collectorResources(podWith(undefined, { resources: { limits: whole } }), {}, policy())).toBeUndefined();
});

const demanding = { hard: { "limits.cpu": "4" } };
const forClass = {
  scopeSelector: { matchExpressions: [{ scopeName: "PriorityClass", operator: "In", values: ["high"] }] },
};

test.each([
  ["nothing where nothing is asked", {}, podWith(), [undefined, undefined]],
  ["what a quota demands", demanding, podWith(), ["50m", "500m"]],
  ["no limit where only a request is demanded", { hard: { cpu: "4" } }, podWith(), ["50m", undefined]],
  ["a limit that covers its own request", demanding, podWith({ requests: { cpu: 2 } }), [2, "2000m"]],
  ["its own amounts, whatever the rules", { container: { max: { cpu: "1" } } }, podWith(cpu("2", "3")), ["2", "3"]],
  ["nothing for a quota of other pods", { ...demanding, ...forClass }, podWith(), [undefined, undefined]],
  [
    "what a quota of its class demands",
    { ...demanding, ...forClass },
    podWith(undefined, { priorityClassName: "high" }),
    ["50m", "500m"],
  ],
  [
    "nothing for a quota that spares BestEffort",
    { ...demanding, scopes: ["NotBestEffort"] },
    podWith(),
    [undefined, undefined],
  ],
  [
    "a request in ratio to a default",
    { container: { default: { cpu: "1" }, defaultRequest: { cpu: "100m" }, maxLimitRequestRatio: { cpu: "4" } } },
    podWith(),
    ["250m", "1000m"],
  ],
])("a script gets %s", (_name, rules, pod, want) => {
  expect(cpuOf(withScriptResources(pod, policy(rules)).containers[0].resources)).toEqual(want);
});

test("a script leaves room for its collector", () => {
  const rules = policy({ hard: { "limits.cpu": "600m" } });
  const pod = withScriptResources(podWith(), rules, {});
  expect([pod.containers[0].resources, collectorResources(pod, {}, rules)].map(cpuOf)).toEqual([
    ["50m", "300m"],
    ["50m", "300m"],
  ]);
});
