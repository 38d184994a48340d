import { readdirSync, readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { configMap, useOperator } from "../support/index.js";
import { keptnDefinition, keptnTask, shellDefinition, untilTask, untilTaskEnded } from "../support/keptn.js";

const fallback = `test-keptn-${Date.now().toString(36)}`;
const { test, operator } = useOperator({ dialects: ["keptn"], args: ["--keptn-namespace", fallback] });

const inline = (code) => ({ inline: { code } });
const inVersion = (version, object) => ({ ...object, apiVersion: `lifecycle.keptn.sh/${version}` });

async function jobOf(ns, task) {
  const { status } = await ns.untilObject("KeptnTask", task, (found) => found.status?.jobName !== undefined);
  return ns.get("Job", status.jobName);
}

test.concurrent.for([
  ["none", {}],
  ["two", { deno: {}, python: {} }],
  ["deno and its alias", { deno: {}, function: {} }],
])("a definition with %s of the runtimes is refused", async ([, spec], { ns }) => {
  await expect(ns.apply(keptnDefinition("bad", spec))).rejects.toThrow("set exactly one of container, deno and python");
});

test.concurrent("function is stored and run from each of the five versions", async ({ ns }) => {
  const names = {
    appName: "a",
    appVersion: "1",
    workloadName: "w",
    workloadVersion: "1",
    taskType: "",
    objectType: "",
  };
  const former = { app: "a", appVersion: "1", workload: "w", workloadVersion: "1" };
  for (const version of ["v1alpha1", "v1alpha2", "v1alpha3", "v1beta1", "v1"]) {
    const post = (plural, object) =>
      ns.cluster.request(
        "POST",
        `/apis/lifecycle.keptn.sh/${version}/namespaces/${ns.name}/${plural}?fieldValidation=Strict`,
        inVersion(version, object),
      );
    await post("keptntaskdefinitions", keptnDefinition(version, { function: inline(`"${version}"`) }));
    await post("keptntasks", keptnTask(version, version, { context: names, ...(/alpha[12]/.test(version) && former) }));
    const job = await jobOf(ns, version);
    expect(job.spec).toMatchObject({ backoffLimit: 10, activeDeadlineSeconds: 300, ttlSecondsAfterFinished: 300 });
    expect(job.spec.template.spec.volumes).toMatchObject([{ configMap: { name: `keptnfn-${version}` } }]);
    expect(await ns.data("ConfigMap", `keptnfn-${version}`)).toEqual({ code: `"${version}"` });
  }
});

test.concurrent("a missing definition is named, and the task starts when it appears", async ({ ns }) => {
  await ns.apply(keptnTask("check", "late"));
  const { status } = await untilTask(ns, "check", "Pending");
  expect(status).toMatchObject({ reason: "DefinitionNotFound", message: expect.stringContaining("late does not") });
  await ns.until(async () => (await ns.eventsOf("check")).some(({ reason }) => reason === "CreateTaskNotFound"));

  await ns.apply(shellDefinition("late", "true"));
  expect((await untilTask(ns, "check", "Succeeded")).status.startTime).toBe(status.startTime);
});

test.concurrent("a task gets its own copy of a script from the fallback namespace", async ({ ns }) => {
  const shared = await operator.namespace({ "test.errand.dev/install": "none" }, fallback);
  await shared.apply(keptnDefinition("shared", { deno: { configMapRef: { name: "script" } } }));
  await ns.apply(keptnTask("check", "shared"));
  await ns.untilObject("KeptnTask", "check", ({ status }) => status.reason === "ScriptNotFound");

  await shared.apply(configMap("script", { code: "first" }));
  const job = await jobOf(ns, "check");
  await shared.apply(configMap("script", { code: "second" }));
  expect(await ns.data("ConfigMap", job.spec.template.spec.volumes[0].configMap.name)).toEqual({ code: "first" });
});

test.concurrent("neither an edit nor the deletion of a definition reaches a task that has started", async ({ ns }) => {
  const pod = { nodeSelector: { no: "node" } };
  const defining = (code) => keptnDefinition("check", { python: inline(code), pod });
  const mountedBy = async (task) => (await jobOf(ns, task)).spec.template.spec.volumes[0].configMap.name;
  const untilStored = (check) => ns.untilObject("ConfigMap", "keptnfn-check", check);
  await ns.apply(defining("first"), keptnTask("early", "check"));
  expect(await mountedBy("early")).toBe("keptnfn-check");

  // One watch brings both, so whoever sees the child has seen the edit.
  await ns.apply(defining("second"));
  await ns.apply(keptnDefinition("child", { python: { functionRef: { name: "check" } }, pod }));
  await ns.apply(keptnTask("late", "child"));
  expect(await ns.data("ConfigMap", await mountedBy("late"))).toEqual({ code: "second" });
  expect(await ns.data("ConfigMap", "keptnfn-check")).toEqual({ code: "first" });

  await ns.delete("KeptnTaskDefinition", "check");
  const restored = await untilStored((found) => found?.metadata.ownerReferences[0].name === "early");
  expect(restored.data).toEqual({ code: "first" });

  await ns.apply(defining("third"));
  await ns.delete("KeptnTask", "early");
  await untilStored((found) => found?.data.code === "third");
});

test.concurrent("an inline script's ConfigMap is adopted, repaired and removed", async ({ ns }) => {
  await ns.apply(configMap("keptnfn-check", { code: "stale" }));
  const { metadata } = await ns.apply(keptnDefinition("check", { python: inline("fresh") }));
  const untilStored = () =>
    ns.untilObject("ConfigMap", "keptnfn-check", (stored) =>
      expect(stored).toMatchObject({ data: { code: "fresh" }, metadata: { ownerReferences: [{ uid: metadata.uid }] } }),
    );
  await untilStored();
  await ns.delete("ConfigMap", "keptnfn-check");
  await untilStored();

  await ns.apply(keptnDefinition("check", { python: { configMapRef: { name: "late" } } }));
  await ns.untilGone("ConfigMap", "keptnfn-check");
  await ns.apply(configMap("late", { code: "theirs" }));
  await ns.untilObject("KeptnTaskDefinition", "check", ({ status }) => status.function.configMap === "late");
  expect((await ns.get("ConfigMap", "late")).metadata.ownerReferences).toBeUndefined();
});

test.concurrent("the scripts of a namespace that is being deleted are not stored again", async () => {
  const doomed = await operator.namespace();
  const names = ["doomed-a", "doomed-b", "doomed-c"];
  await doomed.apply(...names.map((name) => keptnDefinition(name, { python: inline("1") })));
  for (const name of names) await doomed.untilObject("ConfigMap", `keptnfn-${name}`, Boolean);
  await doomed.delete("Namespace", doomed.name);
  await doomed.delete("ConfigMap");
  await doomed.untilGone("KeptnTaskDefinition");
  expect(operator.log()).not.toContain("keptnfn-doomed");
});

test.concurrent("a script that cannot be stored is reported", async ({ ns }) => {
  await ns.apply({ ...configMap("keptnfn-check", { code: "stale" }), immutable: true });
  await ns.apply(keptnDefinition("check", { python: inline("fresh") }));
  await ns.until(async () => (await ns.eventsOf("check")).some(({ reason }) => reason === "ReconcileTaskFailed"));
});

test.concurrent("a task that cannot run fails alone", async ({ ns }) => {
  await ns.apply(
    shellDefinition("fine", "true"),
    keptnDefinition("imageless", { container: { name: "task" } }),
    keptnTask("timeout", "fine", { timeout: "1d5h" }),
    keptnTask("refused", "imageless"),
    keptnTask("fine", "fine"),
  );
  expect((await untilTaskEnded(ns, "timeout")).status).toMatchObject({ status: "Failed", reason: "InvalidTimeout" });
  expect((await untilTaskEnded(ns, "refused")).status).toMatchObject({
    status: "Failed",
    message: expect.stringMatching(/image: Required/),
  });
  await ns.until(async () => (await ns.eventsOf("refused")).some(({ reason }) => reason === "CreateTaskFailed"));
  await untilTask(ns, "fine", "Succeeded");
});

describe.runIf(process.env.ERRAND_SAMPLES)("Keptn's own samples", () => {
  const folder = `${process.env.ERRAND_SAMPLES}/keptn`;
  const read = (file) =>
    parseAllDocuments(readFileSync(`${folder}/${file}`, "utf8"), { version: "1.1" }).map((document) => document.toJS());
  const files = process.env.ERRAND_SAMPLES ? readdirSync(folder).filter((file) => file.endsWith(".yaml")) : [];

  const variables = (...names) => ({ env: names.map((name) => ({ name })) });
  const deno = (...names) => ({ image: "ghcr.io/keptn/deno-runtime:v3.0.1", ...variables(...names) });
  const python = (...names) => ({ image: "ghcr.io/keptn/python-runtime:v1.0.8", ...variables(...names) });
  const plain = ["KEPTN_CONTEXT", "CMD_ARGS", "SCRIPT"];
  const full = ["DATA", "KEPTN_CONTEXT", "CMD_ARGS", "SECURE_DATA", "SCRIPT"];
  const containers = {
    "def-v1-container-args": { name: "curlcontainer", args: expect.arrayContaining(["POST"]), ...variables(plain[0]) },
    "def-v1-container-volume": { name: "testy-test", volumeMounts: [{ name: "logger" }], ...variables(plain[0]) },
    "def-v1-deno-functionref": deno(...full),
    "def-v1-deno-httpref": deno("DATA", ...plain),
    "def-v1alpha3-function-legacy": deno(...plain),
    "def-v1alpha3-python-configmap": python(...plain),
    "def-v1alpha3-python-env": python(...full),
    "def-v1beta1-deno-inline": deno(...plain),
    "task-v1-basic": deno(...plain),
    "task-v1-with-status": deno(...plain),
    "task-v1alpha3-parameters": deno("DATA", ...plain),
    "task-v1alpha3-secret": deno(...full.slice(1)),
  };

  test.concurrent.for(files)("%s is accepted and renders its Job", async (file, { ns }) => {
    // Some samples call addresses that are not ours, so none of them gets a pod.
    await ns.apply({
      apiVersion: "v1",
      kind: "ResourceQuota",
      metadata: { name: "none" },
      spec: { hard: { pods: "0" } },
    });
    await ns.untilObject("ResourceQuota", "none", ({ status }) => status.hard.pods === "0");

    const objects = read(file).map((object) => ({ ...object, metadata: { ...object.metadata, namespace: ns.name } }));
    const input = JSON.stringify({ apiVersion: "v1", kind: "List", items: objects });
    expect(await ns.cluster.kubectl(["apply", "-f", "-"], { input })).toMatchObject({ code: 0, stderr: "" });

    const task = objects.find(({ kind }) => kind === "KeptnTask");
    const definition = objects.find(({ kind }) => kind === "KeptnTaskDefinition");
    const absent = task?.spec.taskDefinition ?? definition.spec.deno?.functionRef?.name;
    if (absent) await ns.apply(keptnDefinition(absent, { deno: inline("0") }));
    if (!task) await ns.apply(keptnTask("sample", definition.metadata.name));

    const { spec } = await jobOf(ns, task?.metadata.name ?? "sample");
    expect(spec).toMatchObject({ backoffLimit: task?.spec.retries ?? 10, activeDeadlineSeconds: 300 });
    expect(spec.template.spec.containers).toMatchObject([containers[file.replace(".yaml", "")]]);
    expect(await ns.list("Pod")).toEqual([]);
  });
});
