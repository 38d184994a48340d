import { expect, test } from "vitest";
import { convertObjects } from "../../../../test/support/convert.js";
import { keptnDefinition } from "../../../../test/support/keptn.js";
import { isGateKey } from "../../../model/scheduling-gate.js";

const PRE = "keptn.sh/pre-deployment-tasks";
const POST = "keptn.sh/post-deployment-tasks";
const named = { "keptn.sh/workload": "api", [PRE]: "migrate" };
const definitions = [
  keptnDefinition("migrate", { container: { name: "task", image: "busybox" }, timeout: "1m", retries: 0 }),
  keptnDefinition("notify.team", { deno: { inline: { code: "run()" }, parameters: { map: { to: "$(a)" } } } }),
];
const deployment = (podMetadata, metadata = {}, image = "shop/api:2.1") => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "api", ...metadata },
  spec: { template: { metadata: podMetadata, spec: { containers: [{ name: "api", image }] } } },
});
const convert = (workload) => convertObjects(workload, ...definitions);

test("the tasks become an Errand that a gate waits for, and one that follows the rollout", () => {
  const annotations = {
    ...named,
    [POST]: "migrate,notify.team",
    "keptn.sh/app": "shop",
    "keptn.sh/metadata": "commit=abc",
    "keptn.sh/pre-deployment-evaluations": "cpu",
  };
  const { converted, errors, notes } = convert(deployment({ annotations }, { namespace: "shop", labels: { a: "b" } }));
  const [pre, post] = converted.map(({ errand }) => errand);
  expect(errors).toEqual([]);
  expect(pre.metadata).toEqual({ name: "api-pre-deployment", namespace: "shop" });
  expect(pre.spec).toMatchObject({
    triggers: { once: { key: "2.1" } },
    retry: { maxAttempts: 1 },
    timeouts: { run: "1m" },
  });
  expect(JSON.parse(pre.spec.template.spec.containers[0].env[0].value)).toEqual({
    workloadName: "shop-api",
    appName: "shop",
    appVersion: "",
    workloadVersion: "2.1",
    taskType: "pre",
    objectType: "Workload",
    metadata: { commit: "abc" },
  });
  expect(notes).toContain("schedulingGates: [{name: api-pre-deployment.errand.dev/2.1}]");
  expect(notes).toContain("app-level tasks, evaluations (cpu) and promotion");
  expect(post.spec).toMatchObject({
    triggers: { afterRollout: [{ kind: "Deployment", name: "api" }] },
    timeouts: { run: "5m" },
    steps: [
      { name: "migrate", needs: [], timeouts: { attempt: "1m" } },
      {
        name: "notify-team",
        needs: [],
        script: { env: [{ name: "DATA", value: '{"to":"$$(a)"}' }, { name: "KEPTN_CONTEXT" }] },
      },
    ],
  });
  expect(converted[1].notes.join()).toContain("starts no run");
});

test.each([
  [
    "an annotation, over a label",
    deployment({ annotations: { ...named, "keptn.sh/version": "3" }, labels: { "keptn.sh/version": "4" } }),
    /^3$/,
  ],
  ["the recommended label", deployment({ labels: { ...named, "app.kubernetes.io/version": "4" } }), /^4$/],
  ["the workload's own marks", deployment({}, { annotations: { ...named, "keptn.sh/version": "5" } }), /^5$/],
  ["a hash, for latest", deployment({ annotations: named }, {}, "api:latest"), /^[0-9a-f]{8}$/],
  ["a hash, for no tag", deployment({ annotations: named }, {}, "registry:5000/api"), /^[0-9a-f]{8}$/],
  [
    "a version that no gate can name",
    deployment({ annotations: { ...named, "keptn.sh/version": "1.0+b7" } }),
    /^1.0-b7-/,
  ],
  ["a digest", deployment({ annotations: named }, {}, `api@sha256:${"a".repeat(64)}`), /^a+-/],
])("the key comes from %s", (_name, workload, want) => {
  const { key } = convert(workload).errand.spec.triggers.once;
  expect([key, isGateKey(key)]).toEqual([expect.stringMatching(want), true]);
});

test.each([
  [{ ...named, [POST]: "absent" }, /names "absent", which is no KeptnTaskDefinition/],
  [{ ...named, [PRE]: "migrate, notify.team" }, /Remove the space/],
  [{ [PRE]: "migrate" }, /Keptn runs none of its tasks/],
  [{ ...named, "keptn.sh/version": 2 }, /expected string/],
])("%j is refused whole", (annotations, error) => {
  expect(convert(deployment({ annotations }))).toMatchObject({
    errors: [expect.stringMatching(error)],
    refused: ["Deployment api"],
    converted: { length: definitions.length },
  });
});

test("a workload without tasks is left out", () => {
  expect(convert(deployment({ annotations: { "keptn.sh/workload": "api" } })).leftOut).toEqual(["Deployment api"]);
});
