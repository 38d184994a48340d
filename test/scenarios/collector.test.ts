/** The collector as an ordinary container: what outputs and results must survive. */
import { describe, expect } from "vitest";
import { errand, type Namespace, onRealKubelet, shell, useOperator } from "../support/index.js";
import { injectContainer } from "../support/injector.js";
import { outputOf } from "../support/process.js";

const script = (source: string) => ({ script: { runtime: "shell", source } });
const template = (source: string) => ({ template: shell(source) });
const KINDS = [
  ["script", script],
  ["template", template],
] as const;
const write = (text: string) => `printf ${text} > "$ERRAND_OUTPUT/out/key"`;
const outputs = [{ secret: "out" }];
const always = [{ secret: "out", when: "Always" }];

/** Starts the errand that `specOf` gives for a line that holds its task, and waits until the task has come to it. */
async function held(ns: Namespace, specOf: (line: string) => object) {
  const hold = await ns.hold();
  await ns.apply(errand("task", specOf(hold.script)));
  const name = await ns.start("task");
  await ns.until(() => hold.waiting);
  return { hold, name, pod: (await ns.untilPhase(name, "Running")).status.attempts[0].name };
}

describe.concurrent("beside the task", () => {
  const { test } = useOperator();

  test.for(KINDS)("it gets what a canceled %s writes as it cleans up, with when: Always", async ([, task], { ns }) => {
    const cleanUp = `trap 'sleep 1; ${write("late")}; exit 0' TERM; ${write("early")}`;
    const { name } = await held(ns, (line) => ({ ...task(`${cleanUp}\n${line}`), outputs: always }));
    await ns.cancel(name);
    expect((await ns.untilFinished(name)).status.phase).toBe("Canceled");
    expect(await ns.data("Secret", "out")).toEqual({ key: "late" });
  });

  test("it gets the last of what a script wrote that outlasts its grace period", async ({ ns }) => {
    const stubborn = `trap '${write("late")}; trap "" TERM; sleep 900' TERM; ${write("early")}`;
    const { name, pod } = await held(ns, (line) => ({ ...script(`${stubborn}\n${line}`), outputs: always }));
    await ns.delete("Pod", pod, { gracePeriodSeconds: 4 });
    expect((await ns.untilFinished(name)).status.reason).toBe("PodDeleted");
    expect(await ns.data("Secret", "out")).toEqual({ key: "late" });
  });

  test.runIf(process.env.E2E_ENFORCES_LIMITS).for(KINDS)(
    "it gets the files of a %s that is killed for memory",
    async ([, task], { ns }) => {
      const work = task(`${write("half")}; exec dd if=/dev/zero of=/dev/null bs=90M count=1`);
      (work.script ?? work.template.spec.containers[0]).resources = { limits: { memory: "64Mi" } };
      await ns.apply(errand("task", { ...work, outputs: always }));
      expect((await ns.run("task")).status).toMatchObject({ phase: "Failed", reason: "OOMKilled" });
      expect(await ns.data("Secret", "out")).toEqual({ key: "half" });
    },
  );

  // The usual test cluster enforces no memory limit, so its containerd sends the signal that the kernel would.
  test.runIf(process.env.CONTAINERD_ADDRESS)(
    "it gets the files of a script that is killed outright",
    async ({ ns }) => {
      const { name, pod } = await held(ns, (line) => ({ ...script(`${write("half")}\n${line}`), outputs: always }));
      const { containerID } = (await ns.get("Pod", pod)).status.containerStatuses.find(({ name }) => name === "script");
      await outputOf("ctr", ["-n", "k8s.io", "tasks", "kill", "-s", "KILL", containerID.split("//")[1]]);
      expect((await ns.untilFinished(name)).status).toMatchObject({ phase: "Failed", attempts: [{ exitCode: 137 }] });
      expect(await ns.data("Secret", "out")).toEqual({ key: "half" });
    },
  );

  test.for(KINDS)("it ends before an injected container is stopped: a %s", async ([, task], { ns, onTestFinished }) => {
    onTestFinished(await injectContainer(ns, shell("sleep 86400 & wait", { name: "proxy" }).spec.containers[0]));
    await ns.apply(errand("task", { ...task(`${write("a")}; echo b > "$ERRAND_RESULT/B"`), outputs, results: ["B"] }));
    expect((await ns.run("task")).status).toMatchObject({ phase: "Succeeded", results: { B: "b" } });
    expect(await ns.data("Secret", "out")).toEqual({ key: "a" });
  });

  test("it reads only once a daemon that the script left has been stopped", async ({ ns }) => {
    const daemon = `setsid sh -c 'while :; do printf x >> "$ERRAND_OUTPUT/out/key"; done' &`;
    const source = `${daemon}\nuntil [ -s "$ERRAND_OUTPUT/out/key" ]; do sleep 0.01; done`;
    await ns.apply(errand("task", { ...script(source), outputs }));
    expect((await ns.run("task")).status.phase).toBe("Succeeded");
  });

  test("a script that leaves a job running fails, and stores nothing", async ({ ns }) => {
    const source = `${write("half")}; (sleep 900; ${write("whole")}) &`;
    await ns.apply(errand("task", { ...script(source), outputs }));
    expect((await ns.run("task")).status).toMatchObject({ phase: "Failed", message: expect.stringMatching(/job \w+/) });
    expect(await ns.get("Secret", "out")).toBeUndefined();
  });
});

describe("while the operator is down", () => {
  const { test, operator } = useOperator();

  test("a script's collector ends by itself, and a template's waits to be told", async () => {
    const started = await Promise.all(
      KINDS.map(async ([, task]) => {
        const ns = await operator.namespace();
        const specOf = (line: string) => ({ ...task(`${line}\necho b > "$ERRAND_RESULT/B"`), results: ["B"] });
        return { ns, ...(await held(ns, specOf)) };
      }),
    );
    await operator.kill();
    for (const { hold } of started) hold.open();
    const [ofScript, ofTemplate] = started;
    await ofScript.ns.untilObject("Pod", ofScript.pod, ({ status }) => status.phase === "Succeeded");
    await ofTemplate.ns.untilObject("Pod", ofTemplate.pod, ({ status }) => {
      const states = status.containerStatuses.map(({ name, state }) => [name, Object.keys(state).join()]);
      expect(Object.fromEntries(states)).toEqual({ task: "terminated", "errand-collector": "running" });
    });
    await operator.start();
    for (const { ns, name } of started)
      expect((await ns.untilFinished(name)).status).toMatchObject({ phase: "Succeeded", results: { B: "b" } });
  });

  test("a pod that release 1 started, with its sidecar, ends and is read", async ({ ns }) => {
    const first = await ns.hold();
    const second = await ns.hold();
    const steps = [
      { name: "first", ...script(first.script) },
      { name: "second", ...script(`${second.script}\n${write("old")}`), outputs },
    ];
    await ns.apply(errand("task", { steps }));
    const name = await ns.start("task");
    await ns.until(() => first.waiting);
    await operator.kill();
    const path = `/apis/errand.dev/v1/namespaces/${ns.name}/errandruns/${name}/status`;
    const run = await ns.get("ErrandRun", name);
    delete run.status.work.rules;
    await ns.cluster.request("PUT", path, run);
    first.open();
    await operator.start();
    await ns.until(() => second.waiting);
    await operator.kill();
    second.open();
    await operator.start();

    const { status } = await ns.untilFinished(name);
    expect([status.phase, await ns.data("Secret", "out")]).toEqual(["Succeeded", { key: "old" }]);
    const { spec } = await ns.get("Pod", status.steps[1].attempts[0].name);
    expect(spec.initContainers).toMatchObject([{ name: "errand-collector", restartPolicy: "Always" }]);
  });
});

describe.runIf(onRealKubelet).concurrent("where its image cannot be pulled", () => {
  const { test } = useOperator({ args: ["--collector-image", "absent:1", "--collector-pull-policy", "Never"] });
  const timeouts = { pending: "8s" };
  const timedOut = { reason: "PendingTimeout", message: expect.stringContaining("absent:1") };

  test.for(KINDS)("a %s with an output does not start", async ([, task], { ns }) => {
    const hold = await ns.hold();
    await ns.apply(errand("task", { ...task(hold.script), outputs, timeouts }));
    expect([(await ns.run("task")).status, hold.arrivals]).toMatchObject([timedOut, 0]);
  });

  test("a template with only results fails in time, and says why", async ({ ns }) => {
    await ns.apply(errand("task", { ...template('echo > "$ERRAND_RESULT/B"'), results: ["B"], timeouts }));
    expect((await ns.run("task")).status).toMatchObject(timedOut);
  });
});
