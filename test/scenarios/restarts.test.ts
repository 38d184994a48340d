import { expect } from "vitest";
import { configMap, envFrom, errand, shell, useOperator } from "../support/index.js";

const { test, operator } = useOperator();

test("an edit made while the operator is dead gives one run down the chain; a restart alone gives none", async ({
  ns,
}) => {
  const triggers = { onChange: {} };
  const greet = shell('printf "hello $WHO" > "$ERRAND_OUTPUT/greeting/TEXT"', envFrom("ConfigMap", "settings"));
  await ns.apply(
    configMap("settings", { WHO: "world" }),
    errand("greet", { triggers, template: greet, outputs: [{ secret: "greeting" }] }),
    errand("read", { triggers, template: shell('echo "$TEXT"', envFrom("Secret", "greeting")) }),
  );
  await ns.untilCondition("read", "Ready");
  await ns.until(async () => (await ns.list("ErrandRun")).every(({ metadata }) => !metadata.finalizers));
  await operator.barrier();
  const everything = () => Promise.all(["Errand", "ErrandRun", "Pod", "Secret"].map((kind) => ns.list(kind)));
  const atRest = await everything();

  await operator.restart();
  await operator.barrier();
  expect(await everything()).toEqual(atRest);

  await operator.kill();
  await ns.apply(configMap("settings", { WHO: "again" }));
  await operator.start();
  const runs = await ns.untilRuns("read", 2);
  expect(await Promise.all(runs.map((run) => ns.logsOf(run)))).toEqual(["hello world\n", "hello again\n"]);
  await operator.barrier();
  expect(await ns.list("ErrandRun")).toHaveLength(4);
});

test("what ends, is asked for or is deleted while the operator is dead is dealt with once", async ({ ns }) => {
  const hold = await ns.hold();
  const doomed = await ns.hold();
  const template = shell(`${hold.script}; printf "$ERRAND_RUN" > "$ERRAND_OUTPUT/result/run"`);
  await ns.apply(errand("task", { template, outputs: [{ secret: "result", versions: 5 }] }));
  await ns.apply(errand("doomed", { triggers: { once: {} }, template: shell(doomed.script) }));
  const first = await ns.start("task");
  await ns.until(() => hold.waiting && doomed.waiting);

  await operator.kill();
  hold.open();
  // The pod itself goes on: its collector waits for the operator.
  await ns.until(async () =>
    (await ns.list("Pod")).some(({ status }) => status.containerStatuses?.some(({ state }) => state.terminated)),
  );
  const second = await ns.start("task");
  await ns.delete("Errand", "doomed");
  await operator.start();

  await ns.untilRuns("task", 2);
  expect(await ns.data("Secret", "result-v1")).toEqual({ run: first });
  expect(await ns.data("Secret", "result")).toEqual({ run: second });
  expect(hold.arrivals).toBe(2);
  await ns.untilRuns("doomed", 0);
  await ns.until(async () => (await ns.list("Pod")).length === 2);
});
