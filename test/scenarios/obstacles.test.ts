import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect } from "vitest";
import { conditionOf, envFrom, errand, type Namespace, secret, shell, useOperator } from "../support/index.js";
import { injectContainer } from "../support/injector.js";

const { test } = useOperator();

const once = { once: {} };

function untilRunSays(ns: Namespace, run: string, message: RegExp) {
  return ns.untilObject("ErrandRun", run, ({ status }) => message.test(status.message));
}

describe.concurrent("what stands in a run's way shows in status", () => {
  test("a missing Secret holds the run and spends no attempt", async ({ ns }) => {
    await ns.apply(errand("task", { template: shell('echo "$WORD"', envFrom("Secret", "late")) }));
    const name = await ns.start("task");
    expect((await untilRunSays(ns, name, /Secret.*late/)).status.phase).toBe("Queued");
    expect(await ns.list("Pod")).toEqual([]);

    await ns.apply(secret("late", { WORD: "here" }));
    const run = await ns.untilFinished(name);
    expect(run.status).toMatchObject({ phase: "Succeeded", attempts: [{ number: 1 }] });
    expect(await ns.logsOf(run)).toBe("here\n");
  });

  test("a missing Secret in a volume that nothing mounts holds nothing", async ({ ns }) => {
    const volumes = [{ name: "spare", secret: { secretName: "absent" } }];
    await ns.apply(errand("task", { triggers: { onChange: {} }, template: shell("true", {}, { volumes }) }));
    await ns.untilCondition("task", "Ready");
    expect(await ns.runsOf("task")).toMatchObject([{ status: { phase: "Succeeded" } }]);
  });

  test("a run for the last second that there is waits, and can be canceled", async ({ ns }) => {
    await ns.apply(errand("task", { approval: {}, template: shell("true") }));
    const name = await ns.start("task", { startAfter: "9999-12-31T23:59:59-08:00", requestedBy: "ana" });
    expect((await ns.untilPhase(name, "Queued")).status.approval.expireTime).toBe("9999-12-31T23:59:59Z");
    await ns.cancel(name);
    expect((await ns.untilFinished(name)).status.phase).toBe("Canceled");
  });

  test("a missing key holds a trigger, and a missing optional input does not", async ({ ns }) => {
    const env = [{ name: "WORD", valueFrom: { secretKeyRef: { name: "login", key: "password" } } }];
    const template = shell("true", { env, envFrom: [{ secretRef: { name: "absent", optional: true } }] });
    await ns.apply(secret("login", { user: "ana" }), errand("task", { triggers: once, template }));
    await ns.untilObject("Errand", "task", (stored) => /password/.test(conditionOf(stored, "Ready").message));
    await ns.apply(secret("login", { password: "x" }));
    await ns.untilCondition("task", "Ready");
  });

  test("a quota refusal is named, and the run goes on when it is lifted", async ({ ns }) => {
    const hard = { pods: "0" };
    await ns.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "no-pods" }, spec: { hard } });
    await ns.patch("ResourceQuota", "no-pods/status", { status: { hard, used: hard } });
    await ns.apply(errand("task", { template: shell("true") }));
    const name = await ns.start("task");
    await untilRunSays(ns, name, /exceeded quota: no-pods/);

    await ns.delete("ResourceQuota");
    expect((await ns.untilFinished(name)).status).toMatchObject({ phase: "Succeeded", attempts: [{ number: 1 }] });
  });

  test("run -f replaces the run of that file that cannot start", async ({ ns }) => {
    const file = join(await mkdtemp(join(tmpdir(), "errand-")), "task.json");
    const run = async (pod) => {
      await writeFile(file, JSON.stringify(errand("task", { template: shell("true", {}, pod) })));
      return (await ns.cli("run", "-f", file)).stdout.trim();
    };
    const stuck = await run({ serviceAccountName: "misspelt" });
    await untilRunSays(ns, stuck, /misspelt/);
    expect((await ns.untilFinished(await run({}))).status.phase).toBe("Succeeded");
    expect((await ns.get("ErrandRun", stuck)).status).toMatchObject({
      phase: "Canceled",
      reason: "ReplacedWhileStuck",
    });
    await rm(dirname(file), { recursive: true });
  });

  test("a missing service account is named", async ({ ns }) => {
    await ns.apply(errand("task", { template: shell("true", {}, { serviceAccountName: "nobody-yet" }) }));
    expect((await untilRunSays(ns, await ns.start("task"), /nobody-yet/)).status.phase).toBe("Pending");
  });

  test.for([
    ["an unknown field", { imagePullPolicey: "Never" }, /containers\[0\]\.imagePullPolicey/],
    ["a bad value", { imagePullPolicy: "Sometimes" }, /containers\[0\]\.imagePullPolicy/],
    ["a wrong type", { env: "A=1" }, /env/],
  ])("%s in the template stalls that errand alone, until it is mended", async ([, typo, path], { ns }) => {
    await ns.apply(errand("task", { triggers: once, template: shell("true", typo) }));
    await ns.apply(errand("neighbour", { triggers: once, template: shell("true") }));
    expect((await ns.untilCondition("task", "Stalled")).message).toMatch(path);
    await ns.untilCondition("neighbour", "Ready");

    await ns.apply(errand("task", { triggers: once, template: shell("true") }));
    await ns.untilCondition("task", "Ready");
  });

  test("a typo stalls an errand that nothing has triggered", async ({ ns }) => {
    await ns.apply(errand("task", { template: shell("true", { comand: ["true"] }) }));
    expect((await ns.untilCondition("task", "Stalled")).message).toContain("comand");
  });

  test("a failed init container is named", async ({ ns }) => {
    const initContainers = shell("exit 5", { name: "prepare" }).spec.containers;
    await ns.apply(errand("task", { template: shell("true", {}, { initContainers }) }));
    expect((await ns.run("task")).status).toMatchObject({
      phase: "Failed",
      message: expect.stringMatching(/prepare.*5/),
    });
  });
});

describe.concurrent("a sidecar that never exits does not hang the run", () => {
  const [proxy] = shell("sleep 86400 & wait", { name: "proxy" }).spec.containers;
  const outputs = [{ secret: "out" }];
  const script = 'printf done > "$ERRAND_OUTPUT/out/key"';

  async function expectCleanEnd(ns: Namespace) {
    const { status } = await ns.run("task");
    expect(status.phase).toBe("Succeeded");
    expect(await ns.data("Secret", "out")).toEqual({ key: "done" });
    // Not the phase, which the kubelet gives a second after the last exit.
    const { containerStatuses, initContainerStatuses = [] } = (await ns.get("Pod", status.attempts[0].name)).status;
    expect([...containerStatuses, ...initContainerStatuses].filter(({ state }) => !state.terminated)).toEqual([]);
  }

  test("when the template declares it", async ({ ns }) => {
    const initContainers = [{ ...proxy, restartPolicy: "Always" }];
    await ns.apply(errand("task", { template: shell(script, {}, { initContainers }), outputs }));
    await expectCleanEnd(ns);
  });

  test("when a webhook injects it", async ({ ns, onTestFinished }) => {
    onTestFinished(await injectContainer(ns, proxy));
    await ns.apply(errand("task", { template: shell(script), outputs }));
    await expectCleanEnd(ns);
  });
});
