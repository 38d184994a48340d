import { expect, test } from "vitest";
import { admission, admittedPod, unusedOptions } from "./admission.js";

const settings = { defaultTTLSecondsAfterFinished: 60, defaultPendingTimeoutSeconds: 30 };
const templateOf = (name) => ({ taskTemplate: { pod: { spec: { containers: [{ name }] } } } });
const config = {
  apiVersion: "execution.furiko.io/v1alpha1",
  kind: "JobConfig",
  metadata: { name: "c", namespace: "n", uid: "u" },
  spec: {
    concurrency: { policy: "Forbid" },
    template: { metadata: { labels: { a: "config", b: "config" } }, spec: templateOf("config") },
    option: { options: [{ type: "String", name: "x", required: true }] },
  },
};

test("configName replaces the whole template, while the Job's own labels, policy and substitutions win", () => {
  const spec = {
    configName: "c",
    template: { ...templateOf("job"), parallelism: { withCount: 2 } },
    startPolicy: { concurrencyPolicy: "Allow" },
    optionValues: "x: given",
    substitutions: { "option.x": "mine" },
  };
  const patch = admission({ metadata: { labels: { a: "job" } }, spec }, config, settings).value;
  expect(patch.metadata.labels).toEqual({ b: "config", "execution.furiko.io/job-config-uid": "u" });
  expect(patch.spec).toEqual({
    configName: null,
    type: "Adhoc",
    ttlSecondsAfterFinished: 60,
    optionValues: '{"x":"given"}',
    substitutions: { "jobconfig.uid": "u", "jobconfig.name": "c", "jobconfig.namespace": "n" },
    template: {
      parallelism: null,
      taskPendingTimeoutSeconds: 30,
      taskTemplate: { pod: { spec: { containers: [{ name: "config" }], restartPolicy: "Never" } } },
    },
  });
});

test("a substitution does not satisfy a required option", () => {
  const job = { metadata: {}, spec: { configName: "c", substitutions: { "option.x": "mine" } } };
  expect(admission(job, config, settings).why.message).toContain("option x is required");
});

test("a Job that Furiko has seen is admitted as it is", () => {
  const job = { metadata: {}, spec: { template: templateOf("job") } };
  expect(admittedPod(job)).toBeUndefined();
  expect(admittedPod({ ...job, status: { phase: "Queued" } })).toEqual(job.spec.template.taskTemplate.pod);
});

test.each([
  [{ "jobconfig.uid": "u", "option.x": "1" }, "no such option: z"],
  [undefined, "has no JobConfig"],
])("values that nothing uses are warned of (%#)", (substitutions, message) => {
  expect(unusedOptions({ metadata: {}, spec: { optionValues: "{x: a, z: b}", substitutions } })).toContain(message);
});
