/** `errand debug` and `errand cp`, on the workspace of a run that has failed. */
import { hash } from "node:crypto";
import { mkdtemp, readdir, readFile, readlink, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { afterAll, expect } from "vitest";
import { configMap, errand, outputOf, shell, startErrand, useOperator } from "../support/index.js";
import { errandProgram } from "../support/process.js";
import { provision } from "../support/volumes.js";

const { test } = useOperator();
const dir = await mkdtemp(`${tmpdir()}/errand-cp-`);
afterAll(() => rm(dir, { recursive: true }));

const cli = (ns, args, { input = undefined, env = {} } = {}) =>
  startErrand(["-n", ns.name, ...args], { input, cwd: dir, env: { KUBECONFIG: ns.cluster.kubeconfig, ...env } });
const debugPods = (ns) => ns.list("Pod", "errand.dev/debug");
const refusal = (text) => ({ code: 2, stderr: expect.stringContaining(text) });

/** Gives the name of a run that has failed, in a namespace under the `restricted` level. */
async function failedRun(ns, source, spec = {}, ...flags) {
  await ns.patch("Namespace", ns.name, {
    metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
  });
  const script = { runtime: "shell", source: `cd "$ERRAND_WORKSPACE"\n${source}\nexit 3`, ...spec.script };
  await ns.apply(errand("job", { workspace: { size: "1Gi" }, ...spec, script }));
  await ns.untilCondition("job", "Ready");
  const name = (await cli(ns, ["run", "job", ...flags], { input: "hunter2" }).exited).stdout.trim();
  await provision(ns);
  expect((await ns.untilFinished(name)).status.phase).toBe("Failed");
  return name;
}

test.concurrent("a shell has the variables and the workspace, but no secret parameter, output or lock", async ({
  ns,
}) => {
  await ns.apply(configMap("settings", { REGION: "eu" }));
  const concurrency = { locks: ["db"] };
  const spec = {
    concurrency,
    parameters: [{ name: "TABLE" }, { name: "TOKEN", type: "secret" }],
    outputs: [{ secret: "made" }],
    script: { envFrom: [{ configMapRef: { name: "settings" } }] },
  };
  const run = await failedRun(ns, "echo once >>tries", spec, "-p", "TABLE=users", "--parameter-file", "TOKEN=-");
  const before = (await ns.get("ErrandRun", run)).status;
  const hold = await ns.hold();
  const input = `cat "$ERRAND_WORKSPACE/tries"; echo "$TABLE $REGION \${TOKEN-unset}"
    mkdir -p "$ERRAND_OUTPUT/made" && echo x >"$ERRAND_OUTPUT/made/KEY"; ${hold.script}; exit 7`;
  const session = cli(ns, ["debug", "job"], { input });
  await ns.until(() => hold.waiting === 1, Boolean, { explain: session.output });

  const securityContext = (await debugPods(ns))[0].spec.containers[0].securityContext;
  await ns.apply(errand("other", { concurrency, template: shell("true", { securityContext }) }));
  expect((await ns.run("other")).status.phase).toBe("Succeeded");
  hold.open();
  expect(await session.exited).toMatchObject({ code: 7, stdout: "once\nusers eu unset\n" });
  expect(await debugPods(ns)).toEqual([]);
  expect(await ns.get("Secret", "made")).toBeUndefined();
  expect((await ns.get("ErrandRun", run)).status).toEqual(before);
});

test.concurrent("no pod is left after an interrupt, a deadline, a bad image or a missing right", async ({ ns }) => {
  const run = await failedRun(ns, "true");
  const hold = await ns.hold();
  const interrupted = cli(ns, ["debug", run, "--", "sh", "-c", hold.script]);
  await ns.until(() => hold.waiting === 1, Boolean, { explain: interrupted.output });
  interrupted.child.kill("SIGHUP");

  const rbac = "rbac.authorization.k8s.io";
  const rules = [{ apiGroups: ["", "errand.dev"], resources: ["*"], verbs: ["get", "list", "create"] }];
  const about = { apiVersion: `${rbac}/v1`, metadata: { name: "no-delete" } };
  const subjects = [{ kind: "ServiceAccount", name: "default", namespace: ns.name }];
  await ns.apply(
    { ...about, kind: "Role", rules },
    { ...about, kind: "RoleBinding", subjects, roleRef: { apiGroup: rbac, kind: "Role", name: "no-delete" } },
  );
  const sessions = [
    interrupted,
    cli(ns, ["debug", run, "--timeout", "3s", "--", "sleep", "600"]),
    cli(ns, ["debug", run, "--image", "NO IMAGE"]),
    cli(ns, ["debug", run], { env: { KUBECONFIG: await ns.kubeconfigOf("default") } }),
    cli(ns, ["debug", run], { env: { PATH: "" } }),
  ];
  expect(await Promise.all(sessions.map(({ exited }) => exited))).toMatchObject([
    { code: 130 },
    { code: expect.toSatisfy((code) => code > 0), stderr: expect.stringContaining("Give it longer with --timeout") },
    refusal("Give another image with --image"),
    refusal("you lack the verb delete on pods"),
    refusal("needs kubectl on PATH"),
  ]);
  expect(await debugPods(ns)).toEqual([]);
});

test.concurrent("cp fetches a file or a folder whole or not at all, also when the run's pods are gone", async ({
  ns,
}) => {
  const source = `mkdir out bad; head -c 3000000 /dev/urandom >"out/a \\$b.bin"; ln -s ../sum out/link
    sha256sum <"out/a \\$b.bin" | cut -c1-64 >sum; touch bad/open bad/closed; chmod 0 bad/closed
    mkdir -m 0 out/lost+found; touch out/.hidden`;
  const run = await failedRun(ns, source);
  const copy = (path, dest) => cli(ns, ["cp", `${run}:${path}`, dest]).exited;
  const exits = [copy("out", "."), copy("out/a $b.bin", "new/"), copy("bad", "bad"), copy("typo", "typo")];
  expect(await Promise.all(exits)).toMatchObject([
    { code: 0 },
    { code: 0 },
    refusal("Permission denied"),
    refusal("has no file or folder typo"),
  ]);
  expect((await readdir(dir)).sort()).toEqual(["new", "out"]);
  expect((await readdir(`${dir}/out`)).sort()).toEqual([".hidden", "a $b.bin", "link"]);
  expect(await readlink(`${dir}/out/link`)).toBe("../sum");

  await ns.delete("Pod");
  await ns.untilGone("Pod");
  const sums = await Promise.all(
    ["out", "new"].map(async (folder) => `${hash("sha256", await readFile(`${dir}/${folder}/a $b.bin`))}\n`),
  );
  expect(await copy("out/link", "-")).toMatchObject({ code: 0, stdout: sums[0] });
  expect(sums[1]).toBe(sums[0]);
  expect(await cli(ns, ["debug", run]).exited).toMatchObject(refusal("still reaches its workspace"));
  expect(await ns.list("Pod")).toEqual([]);

  await ns.delete("PersistentVolumeClaim");
  expect(await copy("sum", "-")).toMatchObject(refusal("is gone"));
});

test.concurrent("a shell gets the caller's terminal, for a pod that timed out and for a Job's", async ({ ns }) => {
  const hold = await ns.hold();
  const template = shell(hold.script);
  const steps = [
    { name: "pod", template, timeouts: { attempt: "2s" } },
    { name: "job", when: "Failure", jobTemplate: { spec: { backoffLimit: 0, template: shell("exit 1") } } },
  ];
  await ns.apply(errand("job", { steps }));
  const run = (await ns.run("job")).metadata.name;
  const inTerminal = (step) => {
    // In one write, since the terminal echoes the end of its input at some point.
    const line = `${process.execPath} ${errandProgram} -n ${ns.name} debug ${run} --step ${step} -- sh -c 'echo $(tty) $ERRAND_STEP'`;
    return outputOf("script", ["-qec", line, "/dev/null"], { env: { KUBECONFIG: ns.cluster.kubeconfig } });
  };
  expect(await Promise.all(["pod", "job"].map(inTerminal))).toEqual([
    expect.stringMatching(/\/dev\/pts\/\d+\s+pod/),
    expect.stringMatching(/\/dev\/pts\/\d+\s+job/),
  ]);
  expect(await debugPods(ns)).toEqual([]);
});

test.concurrent("a step that calls an errand is followed into that run", async ({ ns }) => {
  await ns.apply(
    errand("inner", { template: shell("exit 1") }),
    errand("outer", { steps: [{ name: "call", errand: { name: "inner" } }] }),
  );
  expect((await ns.run("outer")).status.phase).toBe("Failed");
  const session = cli(ns, ["debug", "outer", "--step", "call", "--", "sh", "-c", "echo $ERRAND_NAME"]);
  expect(await session.exited).toMatchObject({ code: 0, stdout: "inner\n" });
});
