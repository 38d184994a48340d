/** The operator's settings for the containers that it adds, and what it does without the right to read a namespace's rules. */
import { describe, expect, test as plainTest } from "vitest";
import { helm, renderChart } from "../support/helm.js";
import { errand, Operator, useOperator } from "../support/index.js";
import { keptnDefinition, keptnTask } from "../support/keptn.js";
import { Namespace } from "../support/namespace.js";
import { startErrand } from "../support/process.js";

const source = "printf 1 > $ERRAND_OUTPUT/made/key";
const making = errand("make", { script: { runtime: "shell", source }, outputs: [{ secret: "made" }] });
const argsIn = (objects) => objects.find(({ kind }) => kind === "Deployment").spec.template.spec.containers[0].args;

describe.concurrent("with a mirror, resources for the collector, and users left to the cluster", () => {
  const args = [
    "--image-mirror=mirror.example.com:5000/hub/",
    "--collector-resources=limits.cpu=0.02,requests.memory=200Mi",
    "--pod-users=cluster",
  ];
  const { test } = useOperator({ dialects: ["keptn"], args });

  test("a script's pod has them", async ({ ns }) => {
    await ns.apply(making);
    await ns.start("make");
    const { spec } = await ns.until(async () => (await ns.list("Pod"))[0]);
    expect(spec.containers[0].image).toBe("mirror.example.com:5000/hub/library/busybox:1.37");
    expect(spec.containers[1].resources).toEqual({
      requests: { cpu: "20m", memory: "200Mi" },
      limits: { cpu: "20m", memory: "200Mi" },
    });
    expect(JSON.stringify(spec)).not.toMatch(/runAsUser|runAsGroup/);
  });

  test("Keptn's runner comes from the mirror too", async ({ ns }) => {
    await ns.apply(keptnDefinition("check", { deno: { inline: { code: "1" } } }), keptnTask("check", "check"));
    const { spec } = await ns.until(async () => (await ns.list("Job"))[0]);
    expect(spec.template.spec.containers[0].image).toBe("mirror.example.com:5000/hub/keptn/deno-runtime:v3.0.1");
  });
});

plainTest.concurrent.for([
  ["--collector-resources=cpu=1", "as in requests.cpu=100m"],
  ["--collector-resources=limits.memory=1GB", "limits.memory a quantity such as 128Mi"],
  ["--collector-resources=requests.cpu=2,limits.cpu=1500m", "requests.cpu is above limits.cpu"],
  ["--image-mirror=https://mirror.example.com", "no scheme"],
])("%s is refused", async ([flag, message]) => {
  const { stderr } = await startErrand(["operator", flag, "--kubeconfig=/dev/null"]).exited;
  expect(stderr).toContain(message);
});

plainTest.concurrent("the chart passes them on", async () => {
  const collector = { resources: { requests: { cpu: 0.1 }, limits: { cpu: 1, memory: "256Mi" } } };
  expect(argsIn(await renderChart({ collector, imageMirror: "mirror.example.com/hub" }))).toEqual(
    expect.arrayContaining([
      "--collector-resources=limits.cpu=1,limits.memory=256Mi,requests.cpu=0.1",
      "--image-mirror=mirror.example.com/hub",
    ]),
  );
});

plainTest.concurrent.for([
  ["OpenShift", {}, "namespace"],
  ["OpenShift", { namespaces: ["a"] }, "cluster"],
  ["Kubernetes", {}, "fixed"],
  ["Kubernetes", { dialects: ["keptn"] }, "namespace"],
  ["Kubernetes", { namespaces: ["a"], podUsers: "namespace" }, "namespace"],
])("on %s, the chart with %j picks users by %s, and grants what that reads", async ([cluster, values, want]) => {
  const versions = cluster === "OpenShift" ? ["--api-versions", "security.openshift.io/v1"] : [];
  // Policies read namespaces too.
  const { stdout } = await helm(["template", "errand", "chart", "--set=policies.enabled=false", ...versions], {
    values,
  });
  expect(stdout).toContain(`"--pod-users=${want}"`);
  expect(stdout.includes("resources: [namespaces]")).toBe(want === "namespace");
});

plainTest.concurrent("on any cluster that has a range of users, the chart lets the operator read it", async () => {
  const system = await new Operator().system();
  const annotations = { "openshift.io/sa.scc.uid-range": "1000680000/10000" };
  await system.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: system.name, annotations } });
  const args = ["template", "errand", "chart", "--dry-run=server", "--set=crds.install=false,replicas=0"];
  const { stdout } = await helm(args, { at: system });
  await system.delete("Namespace", system.name);
  expect(stdout).toContain('"--pod-users=namespace"');
});

plainTest.concurrent(
  "an operator that may not read LimitRanges, quotas or namespaces runs a script all the same",
  async () => {
    const operator = new Operator();
    const [ns, system] = [await operator.namespace(), await operator.system()];
    await system.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: system.name } });
    const values = { namespaces: [ns.name], crds: { install: false }, rbac: { aggregate: false } };
    for (const object of (await renderChart(values, system.name)).filter(({ kind }) =>
      /Role|ServiceAccount/.test(kind),
    )) {
      const rules = object.rules?.filter(({ resources }) => !resources.includes("limitranges"));
      await (object.metadata.namespace === ns.name ? ns : system).apply({ ...object, rules });
    }
    const account = new Namespace(system.cluster, system.name, [], async () => "");
    await operator.start({ namespaces: [ns.name], env: { KUBECONFIG: await account.kubeconfigOf("errand") } });
    try {
      await ns.apply(making);
      expect((await ns.run("make")).status.phase).toBe("Succeeded");
      expect(await operator.log()).not.toContain("cannot watch");
    } finally {
      await operator.remove();
    }
  },
);
