import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { test as base, describe, expect } from "vitest";
import { Pods, processesWith, sh, uniqueSleep } from "../../support/dev-pods.js";
import { configMap, type Json, kubeconfig, secret, sharedCluster, until } from "../../support/index.js";

const test = base.extend<{ pods: Pods }>({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern
  pods: async ({}, use) => {
    const pods = await Pods.in(await sharedCluster());
    await use(pods);
    await pods.delete("Pod");
  },
});

const shared = { volumes: [{ name: "shared", emptyDir: {} }] };
const mounted = { volumeMounts: [{ name: "shared", mountPath: "/mnt/quarks" }] };
const untilTerm = (action: string) => `trap '${action}' TERM; touch /tmp/up; echo up; sleep 999 & wait`;
const hook = (script: string) => ({ exec: { command: ["sh", "-c", script] } });
const stateOf = (status: Json) => status.containerStatuses[0].state;

describe.concurrent("the local node", () => {
  test("gives a container its variables, arguments and folder", async ({ pods }) => {
    await pods.apply(secret("s", { key: "it's\n$(A)" }), configMap("c", { "a.b": "dotted", A: "a" }));
    const script = "console.log(JSON.stringify([process.env, process.argv.slice(1), process.cwd()]))";
    const task = {
      ...sh(""),
      command: ["node", "-e", script],
      args: ["$(B)", "$$(B)", "$(NONE)", ""],
      workingDir: "/usr",
      envFrom: [{ configMapRef: { name: "c" } }, { secretRef: { name: "absent", optional: true } }],
      env: [
        { name: "B", value: "$(A)-$$" },
        { name: "S", valueFrom: { secretKeyRef: { name: "s", key: "key" } } },
        { name: "ABSENT", valueFrom: { configMapKeyRef: { name: "c", key: "none", optional: true } } },
        { name: "LABEL", valueFrom: { fieldRef: { fieldPath: "metadata.labels['x/y']" } } },
      ],
    };
    const [env, args, cwd] = JSON.parse((await pods.run("p", task, {}, { labels: { "x/y": "z" } })).log);
    expect(env).toMatchObject({ A: "a", "a.b": "dotted", B: "a-$", S: "it's\n$(A)", LABEL: "z", HOSTNAME: "p" });
    expect(Object.keys(env).filter((name) => /ABSENT|VITEST|KUBECONFIG/.test(name))).toEqual([]);
    expect([args, cwd]).toEqual([["a-$", "$(B)", "$(NONE)", ""], "/usr"]);
  });

  test("says what a container waits for, and starts it once that is there", async ({ pods }) => {
    await pods.start("env", sh("true", { envFrom: [{ secretRef: { name: "late" } }] }));
    await pods.start("volume", sh("true", { volumeMounts: [{ name: "v", mountPath: "/v" }] }), {
      volumes: [{ name: "v", secret: { secretName: "late" } }],
    });
    await pods.start("entrypoint", { name: "task", image: "postgres" });
    await pods.until("env", (status) =>
      expect(stateOf(status).waiting).toEqual({
        reason: "CreateContainerConfigError",
        message: 'secret "late" not found',
      }),
    );
    await pods.until("entrypoint", (status) => expect(stateOf(status).waiting.message).toMatch(/no images.*command/));
    await until(async () => (await pods.eventsOf("volume")).some(({ reason }) => reason === "FailedMount"));
    await expect(pods.logs("env")).rejects.toThrow("waiting to start");
    await pods.apply(secret("late", { key: "value" }));
    expect([(await pods.ended("env")).phase, (await pods.ended("volume")).phase]).toEqual(["Succeeded", "Succeeded"]);
  });

  test("mounts volumes at any path", async ({ pods }) => {
    await pods.apply(secret("s", { a: "1", b: "2" }), configMap("c", { c: "3" }));
    const name = { items: [{ path: "name", fieldRef: { fieldPath: "metadata.name" } }] };
    const volumes = [
      { name: "s", secret: { secretName: "s", items: [{ key: "a", path: "deep/a", mode: 0o400 }] } },
      { name: "p", projected: { sources: [{ configMap: { name: "c" } }, { downwardAPI: name }] } },
      { name: "e", emptyDir: { medium: "Memory" } },
    ];
    const volumeMounts = [
      { name: "e", mountPath: "/errand/output/nested" },
      { name: "s", mountPath: "/errand/output" },
      { name: "e", mountPath: "/tmp" },
      { name: "p", mountPath: "/etc/errand-test" },
      { name: "p", mountPath: "/usr/share/one-file", subPath: "c" },
    ];
    const script = `set -e; cd /errand/output; cat deep/a /etc/errand-test/* /usr/share/one-file; stat -c ' %a' deep/a
      touch nested/new; test -e /tmp/new; errand --help >/dev/null
      test -s /etc/passwd; test ! -e b; if touch new 2>/dev/null; then echo writable; fi; id -u`;
    const securityContext = { runAsUser: 1234 };
    const { log } = await pods.run("p", sh(script, { volumeMounts }), { volumes, securityContext });
    expect(log).toBe("13p3 400\n1234\n");
  });

  test("keeps the host read-only and the cluster's folder hidden, and gives the pod its own token", async ({
    pods,
  }) => {
    const file = `${process.cwd()}/${pods.name}`;
    const script = `touch ${file} /tmp/${pods.name} 2>/dev/null; ls -A ${dirname(kubeconfig)}
      kubectl auth whoami -o jsonpath={.status.userInfo.username}; errand --help >/dev/null`;
    expect(await pods.run("p", sh(script))).toMatchObject({
      exitCode: 0,
      log: `system:serviceaccount:${pods.name}:default`,
    });
    expect([existsSync(file), existsSync(`/tmp/${pods.name}`)]).toEqual([false, false]);
  });

  test("refuses a subPath that a link leads out of its volume", async ({ pods }) => {
    const initContainers = [sh("ln -s /etc /mnt/quarks/link", { ...mounted, name: "init" })];
    const volumeMounts = [{ name: "shared", mountPath: "/data", subPath: "link" }];
    await pods.start("p", sh("true", { volumeMounts }), { ...shared, initContainers });
    await pods.until("p", (status) => expect(stateOf(status).waiting.message).toContain("inside its volume"));
  });

  test("orders init containers, hooks and sidecars", async ({ pods }) => {
    const note = (text: string) => `echo ${text} >>/mnt/quarks/order`;
    const sidecar = (name: string) =>
      sh(untilTerm(`${note(`${name}-term`)}; cat /mnt/quarks/order; exit 0`), {
        ...mounted,
        name,
        restartPolicy: "Always",
        lifecycle: {
          postStart: hook(`until [ -e /tmp/up ]; do sleep 0.02; done; ${note(`${name}-post`)}`),
          preStop: hook(note(`${name}-pre`)),
        },
      });
    const initContainers = [sidecar("a"), sh(note("init"), { ...mounted, name: "init" }), sidecar("b")];
    const { phase } = await pods.run("p", sh(note("main"), mounted), { ...shared, initContainers });
    expect(phase).toBe("Succeeded");
    expect((await pods.logs("p", "a")).replaceAll("\n", " ")).toBe(
      "up a-post init b-post main b-pre b-term a-pre a-term ",
    );
  });

  test("fails a pod whose init container, postStart hook or command fails", async ({ pods }) => {
    await pods.start("init", sh("true"), { initContainers: [sh("exit 3", { name: "init" })] });
    const [missing, hooked, init] = await Promise.all([
      pods.run("missing", { ...sh(""), command: ["no-such-program"] }),
      pods.run("hook", sh("exec sleep 999", { lifecycle: { postStart: hook("exit 1") } })),
      pods.ended("init"),
    ]);
    expect(missing).toMatchObject({ phase: "Failed", exitCode: 128, reason: "StartError" });
    expect(missing.message).toContain('"no-such-program": executable file not found');
    expect(hooked).toMatchObject({ phase: "Failed", exitCode: 143 });
    expect([init.phase, stateOf(init)]).toEqual(["Failed", { waiting: { reason: "PodInitializing" } }]);
  });

  test("cuts termination messages as a kubelet does", async ({ pods }) => {
    const long = sh("(echo lost; printf %4096s x) >/dev/termination-log; exit 7");
    const others = ["a", "b", "c", "d", "e"].map((name) => sh("true", { name }));
    const [alone, crowded, fallback] = await Promise.all([
      pods.run("alone", long),
      pods.run("crowded", long, { initContainers: others }),
      pods.run("fallback", sh("echo why >/dev/stderr; exit 1", { terminationMessagePolicy: "FallbackToLogsOnError" })),
    ]);
    expect(alone).toMatchObject({ exitCode: 7, reason: "Error", message: "x".padStart(4096) });
    expect([crowded.message.length, fallback.message]).toEqual([2048, "why\n"]);
  });

  test("completes a Job by restarting its container, and keeps the previous log", async ({ pods }) => {
    const task = sh("if [ -e /mnt/quarks/x ]; then echo second; else touch /mnt/quarks/x; echo first; exit 1; fi");
    const template = { spec: { ...shared, restartPolicy: "OnFailure", containers: [{ ...task, ...mounted }] } };
    await pods.create({ apiVersion: "batch/v1", kind: "Job", metadata: { name: "j" }, spec: { template } });
    await until(async () => (await pods.get("Job", "j")).status.succeeded);
    const [{ metadata, status }] = await pods.list("Pod");
    expect(status.containerStatuses[0]).toMatchObject({ restartCount: 1, lastState: { terminated: { exitCode: 1 } } });
    expect([await pods.log(metadata.name, "previous=true"), await pods.logs(metadata.name)]).toEqual([
      "first\n",
      "second\n",
    ]);
  });

  test("enforces a deadline that is added later, and ends a followed log with the container", async ({ pods }) => {
    await pods.start("p", sh(untilTerm("echo bye; exit 0")));
    await pods.untilLogged("p", "up");
    const followed = pods.log("p", "follow=true");
    await pods.patch("Pod", "p", { spec: { activeDeadlineSeconds: 1 } });
    expect(await pods.ended("p")).toMatchObject({ phase: "Failed", reason: "DeadlineExceeded" });
    expect([await followed, await pods.log("p", "tailLines=1")]).toEqual(["up\nbye\n", "bye\n"]);
  });

  test("kills what ignores SIGTERM, and reports the end before it deletes the pod", async ({ pods }) => {
    const task = sh("trap '' TERM; echo up; sleep 999");
    await pods.start("p", task, { terminationGracePeriodSeconds: 600 }, { finalizers: ["errand.dev/test"] });
    await pods.untilLogged("p", "up");
    await pods.delete("Pod", "p");
    await pods.delete("Pod", "p", { gracePeriodSeconds: 1 });
    await until(async () => (await pods.get("Pod", "p")).metadata.deletionGracePeriodSeconds === 0);
    const { status } = await pods.get("Pod", "p");
    expect([status.phase, stateOf(status).terminated.exitCode]).toEqual(["Failed", 137]);
    await pods.release("Pod");
  });

  test("lets nothing outlive its container", async ({ pods }) => {
    const [stray, forced] = [uniqueSleep(), uniqueSleep()];
    expect((await pods.run("stray", sh(`setsid ${stray} & sleep 0.1`))).phase).toBe("Succeeded");
    expect(processesWith(stray)).toEqual([]);
    await pods.start("forced", sh(`trap '' TERM; echo up; ${forced}`));
    await pods.untilLogged("forced", "up");
    await pods.delete("Pod", "forced", { gracePeriodSeconds: 0 });
    await until(() => processesWith(forced).length === 0);
  });

  test("binds only the pods that may run here", async ({ pods }) => {
    await pods.start("gated", sh("true"), { schedulingGates: [{ name: "errand.dev/test" }] });
    await pods.start("picky", sh("true"), { nodeSelector: { disk: "tape" } });
    await pods.until("picky", ({ conditions }) => expect(conditions).toMatchObject([{ reason: "Unschedulable" }]));
    expect((await pods.get("Pod", "gated")).spec.nodeName).toBeUndefined();
    await pods.patch("Pod", "gated", { spec: { schedulingGates: null } });
    expect((await pods.ended("gated")).phase).toBe("Succeeded");
  });
});
