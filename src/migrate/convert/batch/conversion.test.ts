import { describe, expect, test } from "vitest";
import { convertObjects } from "../../../../test/support/convert.js";
import TYPES from "../../../check/kubernetes-fields.json" with { type: "json" };
import { fromJob } from "./convert.js";

const template = { spec: { containers: [{ name: "task", image: "busybox" }] } };
const job = (spec = {}, metadata = {}) => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name: "task", ...metadata },
  spec: { template, ...spec },
});
const cronJob = (spec = {}, metadata = {}) => ({
  ...job({}, metadata),
  kind: "CronJob",
  spec: { schedule: "0 3 * * *", jobTemplate: { spec: { template } }, ...spec },
});
const fieldsOf = (type) => TYPES[type].split(" ").map((field) => field.split(":")[0]);

const carried = (value, errand) => ({ value, check: (result) => expect(result.errand).toMatchObject(errand) });
const reported = (value, note) => ({ value, check: (result) => expect(result.notes).toMatch(note) });
const refused = (value, error) => ({
  value,
  check: (result) => expect(result).toMatchObject({ converted: [], errors: [expect.stringMatching(error)] }),
});
/** The API server or a controller fills it in, and it has no bearing on what runs. */
const bookkeeping = (value) => ({ value, check: (result, plain) => expect(result).toEqual(plain) });
const inJob = (fields) =>
  Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [
      name,
      carried(value, { spec: { jobTemplate: { spec: { [name]: value } } } }),
    ]),
  );
const schedule = (fields) => ({ spec: { triggers: { schedule: fields } } });

const JOB_SPEC = {
  ...inJob({
    activeDeadlineSeconds: 7,
    backoffLimit: 7,
    backoffLimitPerIndex: 7,
    completionMode: "Indexed",
    completions: 7,
    managedBy: "example.com/other",
    maxFailedIndexes: 7,
    parallelism: 7,
    podFailurePolicy: { rules: [{ action: "FailJob", onExitCodes: { operator: "In", values: [7] } }] },
    podReplacementPolicy: "Failed",
    scheduling: { schedulingPolicy: { gang: { minCount: 7 } } },
    successPolicy: { rules: [{ succeededCount: 7 }] },
    template: { metadata: { labels: { a: "b" }, annotations: { c: "d" }, finalizers: ["example.com/e"] }, ...template },
  }),
  manualSelector: reported(true, /manualSelector and selector are left out/),
  selector: bookkeeping({ matchLabels: { "batch.kubernetes.io/controller-uid": "1" } }),
  ttlSecondsAfterFinished: carried(60, { spec: { history: { ttl: "1m" } } }),
};
const METADATA = {
  annotations: carried({ a: "b" }, { metadata: { annotations: { a: "b" } } }),
  creationTimestamp: bookkeeping("2029-01-01T00:00:00Z"),
  deletionGracePeriodSeconds: bookkeeping(0),
  deletionTimestamp: refused("2029-01-01T00:00:00Z", /being deleted/),
  finalizers: reported(["example.com/keep"], /Finalizers are left out: example.com\/keep/),
  generateName: reported("task-", /fixed name in place of generateName/),
  generation: bookkeeping(7),
  labels: carried({ a: "b" }, { metadata: { labels: { a: "b" } } }),
  managedFields: bookkeeping([{ manager: "kubectl" }]),
  name: carried("other", { metadata: { name: "other" } }),
  namespace: carried("shop", { metadata: { namespace: "shop" } }),
  ownerReferences: reported([{ apiVersion: "v1", kind: "Shop", name: "a", uid: "1" }], /outlives Shop a/),
  resourceVersion: bookkeeping("7"),
  selfLink: bookkeeping("/a"),
  uid: bookkeeping("7"),
};
const marks = { labels: { a: "b" }, annotations: { c: "d" } };
const jobMarks = { spec: { jobTemplate: { metadata: marks } } };

describe.each([
  ["a Job's spec", "JobSpec", job, { ...JOB_SPEC, suspend: carried(true, { spec: { triggers: { suspend: true } } }) }],
  ["a Job's metadata", "ObjectMeta", (metadata) => job({}, metadata), METADATA],
  ["a CronJob's metadata", "ObjectMeta", (metadata) => cronJob({}, metadata), METADATA],
  [
    "a CronJob's spec",
    "CronJobSpec",
    cronJob,
    {
      concurrencyPolicy: carried("Replace", { spec: { concurrency: { policy: "Replace" } } }),
      failedJobsHistoryLimit: carried(7, { spec: { history: { failed: 7 } } }),
      jobTemplate: carried({ metadata: marks, spec: { template } }, jobMarks),
      schedule: carried("7 7 * * *", schedule({ cron: ["7 7 * * *"] })),
      startingDeadlineSeconds: carried(70, schedule({ catchUp: { within: "1m10s" } })),
      successfulJobsHistoryLimit: carried(7, { spec: { history: { succeeded: 7 } } }),
      suspend: carried(true, { spec: { triggers: { suspend: true } } }),
      timeZone: carried("Asia/Tokyo", schedule({ timeZone: "Asia/Tokyo" })),
    },
  ],
  [
    "a CronJob's template",
    "JobTemplateSpec",
    (fields) => cronJob({ jobTemplate: { spec: { template }, ...fields } }),
    {
      metadata: carried(marks, jobMarks),
      spec: carried({ template }, { spec: { jobTemplate: { spec: { template } } } }),
    },
  ],
  [
    "the spec of a CronJob's Job",
    "JobSpec",
    (fields) => cronJob({ jobTemplate: { spec: { template, ...fields } } }),
    { ...JOB_SPEC, ...inJob({ suspend: true }) },
  ],
])("%s", (_name, type, build, fates) => {
  test.each(fieldsOf(type))("%s is carried, reported or refused", (field) => {
    expect(Object.keys(fates)).toContain(field);
    const { value, check } = fates[field];
    check(convertObjects(build({ [field]: value })), convertObjects(build({})));
  });
});

test("every field of the pod is carried", () => {
  const spec = Object.fromEntries(fieldsOf("PodSpec").map((field) => [field, field]));
  const { value } = fromJob(job({ template: { spec } }));
  expect(value.spec.jobTemplate.spec.template.spec).toEqual(spec);
});

describe("annotations", () => {
  test.each([
    ["helm.sh/hook", "pre-delete", /No trigger stands for a deletion/],
    ["helm.sh/hook", "post-delete", /Keep the hook/],
    ["helm.sh/hook", "pre-rollback", /Keep the hook/],
    ["helm.sh/hook", "test", /Keep the hook/],
    ["helm.sh/hook", "pre-install", /triggers.once: \{\}/],
    ["helm.sh/hook", "pre-install, pre-upgrade", /^(?!.*once: \{\}).*triggers.once.key .* image's tag/s],
    ["helm.sh/hook", "post-install,post-upgrade", /triggers.afterRollout/],
    ["argocd.argoproj.io/hook", "PreSync", /each release, set triggers.once.key/],
    ["argocd.argoproj.io/hook", "PostSync", /triggers.afterRollout/],
    ["argocd.argoproj.io/hook", "SyncFail", /Keep the hook/],
    ["argocd.argoproj.io/hook", "Skip", /no trigger/],
    ["werf.io/deploy-on", "upgrade", /each release/],
    ["kots.io/when", "false", /no trigger/],
    ["kots.io/exclude", "true", /no trigger/],
    ["config.kubernetes.io/local-config", "true", /no trigger/],
    ["kustomize.toolkit.fluxcd.io/ssa", "Ignore", /no trigger/],
    ["kustomize.toolkit.fluxcd.io/reconcile", "disabled", /no trigger/],
  ])("with %s: %s, applying the Errand runs nothing", (key, value, cure) => {
    const annotations = { [key]: value, "helm.sh/hook-delete-policy": "hook-succeeded" };
    const { errand, notes } = convertObjects(job({}, { annotations }));
    expect([errand.spec.triggers, errand.metadata]).toEqual([undefined, { name: "task" }]);
    expect(notes).toContain(`${key}: ${value}`);
    expect(notes).toMatch(cure);
    expect(convertObjects(cronJob({}, { annotations }))).toMatchObject({
      errand: { spec: { triggers: { suspend: true } } },
      notes: expect.stringContaining(`${key}: ${value}`),
    });
  });

  test.each([
    ["argocd.argoproj.io/sync-options", "Force=true,Replace=true"],
    ["kustomize.toolkit.fluxcd.io/force", "enabled"],
    ["kapp.k14s.io/update-strategy", "always-replace"],
    ["kapp.k14s.io/versioned", ""],
    ["kapp.k14s.io/nonce", ""],
    ["strategy.spinnaker.io/recreate", "true"],
    ["pulumi.com/replaceUnready", "true"],
  ])("%s: %s no longer runs it again, which is said", (key, value) => {
    const { errand, notes } = convertObjects(job({}, { annotations: { [key]: value } }));
    expect([errand.spec.triggers, errand.metadata]).toEqual([{ once: {} }, { name: "task" }]);
    expect(notes).toMatch(new RegExp(`no longer runs it again.*${key}`));
  });

  test("other controllers' reach the Job, a deploy tool's orders stay on the Errand, and its ownership goes", () => {
    const [queue, wave] = [{ "kueue.x-k8s.io/queue-name": "gpu" }, { "argocd.argoproj.io/sync-wave": "2" }];
    const read = { "kueue.x-k8s.io/job-min-parallelism": "2" };
    const labels = { ...queue, "app.kubernetes.io/managed-by": "Helm", "kustomize.toolkit.fluxcd.io/name": "apps" };
    const owned = { "meta.helm.sh/release-name": "shop", "argocd.argoproj.io/tracking-id": "shop:batch/Job:a/task" };
    const { errand, notes } = convertObjects(
      job({ suspend: true }, { labels, annotations: { ...read, ...wave, ...owned } }),
    );
    expect(errand.metadata).toEqual({ name: "task", labels: queue, annotations: { ...read, ...wave } });
    expect(errand.spec.jobTemplate).toEqual({
      metadata: { labels: queue, annotations: read },
      spec: { suspend: true, template },
    });
    expect(notes).toMatch(/could prune.*meta.helm.sh\/release-name/);
  });

  test("those that a controller reads on a CronJob are reported", () => {
    const annotations = { "downscaler/downtime": "Sat-Sun 00:00-24:00 UTC" };
    expect(convertObjects(cronJob({}, { annotations })).notes).toMatch(/do not see .*downscaler\/downtime/);
  });
});

const reading = (fieldPath) => ({
  template: { spec: { containers: [{ name: "task", env: [{ name: "A", valueFrom: { fieldRef: { fieldPath } } }] }] } },
});

test.each([
  [job({ completionMode: "Indexed" }), /host names.*new name/],
  [cronJob({ jobTemplate: { spec: { completionMode: "Indexed", template } } }), /host names.*new name/],
  [job(), /Service that selects job-name/],
  [cronJob({ jobTemplate: { spec: reading("metadata.labels['job-name']") } }), /ERRAND_SCHEDULED_AT/],
  [{ ...job(), status: { startTime: "2029-01-01T00:00:00Z", failed: 1 } }, /has not succeeded/],
])("what depends on the Job's name or state is said: %#", (object, note) => {
  expect(convertObjects(object).notes).toMatch(note);
});

test("a CronJob's @every stays an interval", () => {
  const { errand, errors } = convertObjects(cronJob({ schedule: "@every 1h" }));
  expect([errand.spec.triggers.schedule.cron, errors]).toEqual([["@every 1h"], []]);
});

test("a CronJob that never fires becomes an Errand that runs when asked", () => {
  const { errand, notes, errors } = convertObjects(cronJob({ schedule: "0 0 31 2 *" }));
  expect([errand.spec.triggers, errors]).toEqual([undefined, []]);
  expect(notes).toContain("errand run");
});
