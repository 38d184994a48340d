import { expect, test } from "vitest";
import { envFrom, secret, shell } from "../../../../test/support/manifests.js";
import { Q, quarksJob, versionLabels } from "../../../../test/support/quarks.js";
import { clusterOf, dialect, stored } from "../../../../test/support/quarks-objects.js";

const checked = (generation, problem) => ({ status: { errand: { memory: { checked: { generation, problem } } } } });
const freeze = (pod, others = [], fields = checked(1)) =>
  dialect.runs.freeze(stored(quarksJob("q", "once", pod), fields), {}, clusterOf(others));

test("every kind of reference gets the latest version, and a bare prefix or a ConfigMap none", () => {
  const pod = (name) => {
    const env = [{ name: "A", valueFrom: { secretKeyRef: { name, key: "unchecked" } } }];
    const others = [{ secretRef: { name: "db", optional: true } }, { configMapRef: { name: "db-v1", optional: true } }];
    const volumes = [{ secret: { secretName: name } }, { projected: { sources: [{ secret: { name } }] } }];
    return shell(
      "true",
      { env, envFrom: others },
      { volumes, initContainers: [{ name: "init", ...envFrom("Secret", name) }] },
    );
  };
  const versions = [9, 10].map((version) => secret(`db-v${version}`, {}, versionLabels(version)));
  const { job } = freeze(pod("db-v1"), [...versions, secret("db-v11", {})]).value.work;
  expect(job).toEqual(quarksJob("q", "once", pod("db-v10")).spec.template.spec);
});

const reader = shell("true", envFrom("Secret", "db-v1"));

test.each([
  ["MissingInput", reader, [], checked(1)],
  ["InvalidVersion", reader, [secret("db-v1", {}, versionLabels("one"))], checked(1)],
  ["InvalidSpec", { spec: {} }, [], checked(1)],
  ["Checking", shell("true"), [], checked(0)],
  ["InvalidTemplate", shell("true"), [], checked(1, { reason: "InvalidTemplate" })],
])("a run waits with %s", (reason, pod, others, fields) => {
  expect(freeze(pod, others, fields)).toMatchObject({ kind: "wait", why: { reason } });
});

test("without output, a Job gains only its label and a folder for each container", () => {
  const object = stored(quarksJob("q", "once", shell("true"), { job: { ttlSecondsAfterFinished: 5 } }), checked(1));
  const { work } = dialect.runs.freeze(object, {}, clusterOf([])).value;
  const { manifest } = dialect.runs.attempt(object, { name: "q-1" }, work, {}, clusterOf([])).workload;
  const labels = { [`${Q}qjob-name`]: "q" };
  const volumeMounts = [{ name: "output-task", mountPath: "/mnt/quarks/" }];
  const { spec } = shell(
    "true",
    { volumeMounts },
    { restartPolicy: "Never", volumes: [{ name: "output-task", emptyDir: {} }] },
  );
  expect(manifest.metadata.labels).toEqual(labels);
  expect(manifest.spec).toEqual({
    backoffLimit: 0,
    ttlSecondsAfterFinished: 5,
    template: { metadata: { labels }, spec },
  });
});

test.each([
  ["once", { key: "once" }, "done"],
  ["once", undefined, undefined],
  ["now", { key: "once" }, undefined],
  ["done", { key: "once" }, undefined],
])("before its Job, strategy %s under a run that serves %j becomes %s", (given, once, strategy) => {
  const write = dialect.runs.beforeWorkload(stored(quarksJob("q", given)), { state: { claim: { inputs: { once } } } });
  expect(write?.patch).toEqual(strategy && { metadata: { resourceVersion: "1" }, spec: { trigger: { strategy } } });
});
