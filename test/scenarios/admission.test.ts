/** Scripts and outputs under other people's admission rules, with no setting of their own. */
import { afterAll, beforeAll, describe, expect } from "vitest";
import { renderChart } from "../support/helm.js";
import { configMap, envFrom, errand, onRealKubelet, secret, shell, useOperator } from "../support/index.js";
import { keptnDefinition, keptnTask } from "../support/keptn.js";
import { Quarks, quarksJob } from "../support/quarks.js";

const { test, operator } = useOperator({ dialects: ["quarks", "keptn"], args: ["--merge-window", "0s"] });

const FIRST_USER = 1000680000;
const RANGE_LABEL = "test.errand.dev/user-range";
const WRITE = "umask 077; id -u | tr -d '\\n' > $ERRAND_OUTPUT/made/user";
const script = (more = {}) => ({ script: { runtime: "shell", source: WRITE, ...more }, outputs: [{ secret: "made" }] });
const confined = { runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };
const restrictedAs = (runAsUser) => ({
  securityContext: { ...confined, runAsUser, seccompProfile: { type: "RuntimeDefault" } },
});
const amounts = (cpu, memory) => ({ requests: { cpu, memory }, limits: { cpu, memory } });

const podOf = async (ns, run) => ns.get("Pod", run.status.attempts[0].name);
const dryRun = async (ns, template) =>
  ns.cluster.request("POST", `/api/v1/namespaces/${ns.name}/pods?dryRun=All`, { ...template, metadata: { name: "a" } });

const limitRange =
  (...limits) =>
  (ns) =>
    ns.apply({ apiVersion: "v1", kind: "LimitRange", metadata: { name: "limits" }, spec: { limits } });

const quota = (spec) => async (ns) => {
  await ns.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "quota" }, spec });
  await ns.untilObject("ResourceQuota", "quota", ({ status }) => status.used !== undefined);
};

const restricted = (ns) =>
  ns.patch("Namespace", ns.name, { metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } } });

/** As OpenShift's restricted-v2 judges a pod. It would also fill in the user, which a validating policy cannot. */
async function userRange(ns) {
  const annotations = { "openshift.io/sa.scc.uid-range": `${FIRST_USER}/10000` };
  await ns.patch("Namespace", ns.name, {
    metadata: { annotations, labels: { [RANGE_LABEL]: operator.systemNamespace } },
  });
  const refusal = () => dryRun(ns, shell("true", restrictedAs(1000))).catch((error) => error.message);
  await ns.until(refusal, (message) => expect(message).toContain("outside the range"));
}

beforeAll(async () => {
  const [system, name] = [await operator.system(), operator.systemNamespace];
  const apiVersion = "admissionregistration.k8s.io/v1";
  const user = `c.?securityContext.?runAsUser.orValue(object.spec.?securityContext.?runAsUser.orValue(${FIRST_USER}))`;
  const inRange = `${user} >= ${FIRST_USER} && ${user} < ${FIRST_USER + 10000} && !c.?securityContext.?capabilities.?add.hasValue()`;
  const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] }];
  const expression = `(object.spec.containers + object.spec.?initContainers.orValue([])).all(c, ${inRange})`;
  await system.apply({
    apiVersion,
    kind: "ValidatingAdmissionPolicy",
    metadata: { name },
    spec: { matchConstraints: { resourceRules }, validations: [{ expression, message: "outside the range" }] },
  });
  const matchResources = { namespaceSelector: { matchLabels: { [RANGE_LABEL]: name } } };
  await system.apply({
    apiVersion,
    kind: "ValidatingAdmissionPolicyBinding",
    metadata: { name },
    spec: { policyName: name, validationActions: ["Deny"], matchResources },
  });
});

afterAll(async () => {
  const system = await operator.system();
  await system.delete("ValidatingAdmissionPolicyBinding", operator.systemNamespace);
  await system.delete("ValidatingAdmissionPolicy", operator.systemNamespace);
});

const hard = { "requests.cpu": "2", "requests.memory": "2Gi", "limits.cpu": "4", "limits.memory": "4Gi" };
const modest = { resources: { requests: { cpu: "100m", memory: "128Mi" }, limits: { cpu: "200m", memory: "128Mi" } } };

describe.concurrent.for([
  [
    "a container's least, most and ratio",
    [
      limitRange({
        type: "Container",
        min: { cpu: "100m", memory: "100Mi" },
        max: { cpu: "400m", memory: "1Gi", "ephemeral-storage": "1Gi" },
        defaultRequest: { cpu: "100m" },
        maxLimitRequestRatio: { cpu: "2", memory: "1.1" },
      }),
    ],
    modest,
  ],
  [
    "a pod's least, most and ratio",
    [
      limitRange({
        type: "Pod",
        min: { cpu: "100m" },
        max: { cpu: "600m", memory: "256Mi" },
        maxLimitRequestRatio: { cpu: "2" },
      }),
    ],
    modest,
  ],
  [
    "a quota, restricted and a range of users",
    [quota({ hard }), restricted, userRange],
    { ...modest, ...restrictedAs(FIRST_USER + 1) },
  ],
])("under %s", ([_name, rules, task]) => {
  const impose = (ns) => Promise.all(rules.map((rule) => rule(ns)));

  test("a script stores its output, and so does a template", async ({ ns }) => {
    await impose(ns);
    const template = shell("printf 1 > $ERRAND_OUTPUT/other/key", task);
    await ns.apply(errand("script", script()), errand("template", { template, outputs: [{ secret: "other" }] }));
    const runs = await Promise.all([ns.run("script"), ns.run("template")]);
    expect(runs.map(({ status }) => status)).toMatchObject([{ phase: "Succeeded" }, { phase: "Succeeded" }]);
    expect(await ns.data("Secret", "other")).toEqual({ key: "1" });
    const { runAsUser } = (await podOf(ns, runs[0])).spec.containers[0].securityContext;
    expect(runAsUser).toBe(rules.includes(userRange) ? FIRST_USER : 1000);
    expect((await ns.data("Secret", "made")).user).toMatch(/^\d+$/);
  });

  test("a QuarksJob stores its output", async ({ ns }) => {
    await impose(ns);
    const quarks = await Quarks.in(ns);
    const output = { outputMap: { task: { "out.json": { name: "made" } } } };
    await ns.apply(quarksJob("make", "once", shell(`echo '{"a":"1"}' > /mnt/quarks/out.json`, task), { output }));
    await quarks.untilRun("make", 1);
    expect(await ns.data("Secret", "made")).toEqual({ a: "1" });
  });

  test("the pod of a Keptn script is admitted", async ({ ns }) => {
    await impose(ns);
    await ns.apply(
      keptnDefinition("check", { deno: { inline: { code: "1" } }, pod: { nodeSelector: { no: "node" } } }),
    );
    await ns.apply(keptnTask("check", "check"));
    const pod = await ns.until(async () => (await ns.list("Pod"))[0]);
    expect(pod.spec.containers).toMatchObject([{ image: "ghcr.io/keptn/deno-runtime:v3.0.1" }]);
  });
});

test.concurrent("in a range of users, the collector of a task that names no user is not root", async ({ ns }) => {
  await userRange(ns);
  const template = shell("printf 1 > $ERRAND_OUTPUT/made/key");
  await ns.apply(errand("plain", { template, outputs: [{ secret: "made" }] }));
  expect((await ns.run("plain")).status).toMatchObject({ phase: "Succeeded" });
});

// Only the real kubelet's suite has Helm.
test
  .runIf(onRealKubelet)
  .concurrent("the chart's own pod is admitted in a range of users, under restricted", async ({ ns }) => {
    await Promise.all([restricted(ns), userRange(ns)]);
    const objects = await renderChart({ serviceAccount: { name: "default" } });
    const { template } = objects.find(({ kind }) => kind === "Deployment").spec;
    expect((await dryRun(ns, template)).spec.securityContext).toEqual(template.spec.securityContext);
  });

test.concurrent("a Guaranteed pod stays Guaranteed", async ({ ns }) => {
  await ns.apply(errand("sure", script({ resources: amounts("100m", "64Mi") })));
  const run = await ns.run("sure");
  expect([run.status.phase, (await podOf(ns, run)).status.qosClass]).toEqual(["Succeeded", "Guaranteed"]);
});

test.concurrent("script.pod reaches the pod, and what it mounts is an input", async ({ ns }) => {
  const placement = {
    tolerations: [{ key: "batch", operator: "Exists" }],
    affinity: {
      nodeAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [
          { weight: 1, preference: { matchExpressions: [{ key: "spot", operator: "Exists" }] } },
        ],
      },
    },
    nodeSelector: { "kubernetes.io/os": "linux" },
    priorityClassName: "system-cluster-critical",
    imagePullSecrets: [{ name: "registry" }],
    securityContext: { runAsUser: 2000 },
  };
  const metadata = { labels: { team: "a" }, annotations: { "karpenter.sh/do-not-disrupt": "true" } };
  const volumes = [
    { name: "token", secret: { secretName: "token" } },
    { name: "settings", configMap: { name: "settings" } },
  ];
  const volumeMounts = volumes.map(({ name }) => ({ name, mountPath: `/mnt/${name}` }));
  const pod = { ...metadata, ...placement, volumes, volumeMounts };
  const source = "cat /mnt/token/value /mnt/settings/value";
  await ns.apply(
    configMap("settings", { value: "b" }),
    errand("read", { triggers: { onChange: { debounce: "0s" } }, script: { runtime: "shell", source, pod } }),
  );
  await ns.until(async () => (await ns.runsOf("read"))[0]?.status?.reason === "MissingInput");
  const logsAfter = async (value, count) => {
    await ns.apply(secret("token", { value }));
    const succeeded = async () => (await ns.runsOf("read")).filter(({ status }) => status?.phase === "Succeeded");
    const runs = await ns.until(succeeded, ({ length }) => length === count);
    return (await Promise.all(runs.map((run) => ns.logsOf(run)))).map((log) => log.trim()).sort();
  };
  expect(await logsAfter("1", 1)).toEqual(["1b"]);
  expect(await logsAfter("2", 2)).toEqual(["1b", "2b"]);
  const [made] = await ns.list("Pod");
  const { tolerations, ...rest } = placement;
  expect(made).toMatchObject({ metadata, spec: { ...rest, tolerations: expect.arrayContaining(tolerations) } });
  expect(made.spec.containers[0].securityContext).not.toHaveProperty("runAsUser");
});

describe.concurrent("a Secret that the pod's own CSI volume creates", () => {
  const volumes = [{ name: "vault", csi: { driver: "secrets-store.csi.k8s.io", readOnly: true } }];
  const cure = 'errand.dev/pod-creates-secrets: "synced"';
  const metadata = { annotations: { "errand.dev/pod-creates-secrets": "other, synced" } };

  test("holds a run, with the cure, and is no input once named", async ({ ns }) => {
    // No node has the driver, so a gate stands in for the mount that takes its time.
    const template = shell("true", envFrom("Secret", "synced"), { volumes, schedulingGates: [{ name: "mount" }] });
    await ns.apply(errand("sync", { triggers: { onChange: { debounce: "0s" } }, template }));
    await ns.until(async () => (await ns.runsOf("sync"))[0]?.status?.message?.includes(cure));
    await ns.patch("Errand", "sync", { spec: { template: { metadata } } });
    await ns.until(async () => (await ns.list("Pod")).length === 1);
    const [{ status }] = await ns.runsOf("sync");
    expect(JSON.stringify(status)).not.toContain("Secret synced");
  });

  test("reaches a pod that was made before it", async ({ ns }) => {
    await ns.apply(errand("late", { template: { metadata, ...shell("echo $TOKEN", envFrom("Secret", "synced")) } }));
    const name = await ns.start("late");
    await ns.until(async () => JSON.stringify(await ns.list("Pod")).includes("CreateContainerConfigError"));
    await ns.apply(secret("synced", { TOKEN: "from the vault" }));
    const run = await ns.untilFinished(name);
    expect([run.status.phase, await ns.logsOf(run)]).toEqual(["Succeeded", "from the vault\n"]);
  });

  test("holds a QuarksJob in the same way", async ({ ns }) => {
    const quarks = await Quarks.in(ns);
    const pod = shell("true", envFrom("Secret", "synced"), { volumes });
    await ns.apply(quarksJob("sync", "once", pod, { job: { suspend: true }, updateOnConfigChange: true }));
    expect((await quarks.untilReason("sync", "MissingInput")).status.message).toContain(cure);
    await ns.patch("QuarksJob", "sync", { spec: { template: { spec: { template: { metadata } } } } });
    await ns.until(async () => (await quarks.jobs("sync")).length === 1);
  });
});
