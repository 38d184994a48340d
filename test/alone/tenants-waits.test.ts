/** Each webhook here hangs for 30 s, and each wait is shorter: what passes did not wait for one. */
import { expect } from "vitest";
import { hang } from "../support/deny.js";
import { errand, secret, shell, useOperator } from "../support/index.js";

const { test, operator } = useOperator();

const pods = { resource: "pods", probe: { metadata: { name: "probe" }, ...shell("true") } } as const;
const SOON = { timeoutMs: 20_000 };
const untilEnded = (ns, run, phase, reason) =>
  ns.until(
    () => ns.get("ErrandRun", run),
    ({ status }) => expect(status).toMatchObject({ phase, reason }),
    SOON,
  );

test("50 namespaces whose admission hangs hold up no other, and can cancel their runs", async ({ ns }) => {
  const hung = await Promise.all(Array.from({ length: 50 }, () => operator.namespace()));
  const webhook = await hang(hung[0], { ...pods, alsoIn: hung });
  const runs = await Promise.all(
    hung.map(async (each) => {
      await each.apply(errand("wide", { parallel: { count: 15 }, template: shell("true") }));
      return each.start("wide");
    }),
  );
  await ns.until(() => webhook.reached.size > 5);
  await ns.apply(errand("bystander", { template: shell("true") }));
  await ns.start("bystander");
  await ns.until(
    () => ns.list("Pod"),
    ({ length }) => length === 1,
    SOON,
  );
  await Promise.all(hung.map((each, place) => each.cancel(runs[place])));
  await Promise.all(hung.map((each, place) => untilEnded(each, runs[place], "Canceled", "Canceled")));
  await webhook.remove();
});

test.concurrent.for([
  ["pending", "PendingTimeout"],
  ["run", "RunTimeout"],
])("the %s timeout ends a run whose creates hang", async ([timeout, reason], { ns }) => {
  const webhook = await hang(ns, pods);
  await ns.apply(errand("job", { timeouts: { [timeout]: "1s" }, template: shell("true") }));
  await untilEnded(ns, await ns.start("job"), "Failed", reason);
  await webhook.remove();
});

test.concurrent("a run whose 1,000 creates hang can be deleted", async ({ ns }) => {
  const webhook = await hang(ns, pods);
  await ns.apply(errand("job", { parallel: { count: 1000 }, template: shell("true") }));
  const run = await ns.start("job");
  await ns.until(async () => webhook.reached.size > 0 && (await ns.get("ErrandRun", run)).metadata.finalizers);
  await ns.delete("ErrandRun", run);
  await ns.until(async () => !(await ns.get("ErrandRun", run)), Boolean, SOON);
  await webhook.remove();
});

test.concurrent("a run whose create hangs is replaced, and keeps its place until the create has its answer", async ({
  ns,
}) => {
  let hangs = true;
  const webhook = await hang(ns, pods, () => hangs);
  await ns.apply(errand("job", { concurrency: { policy: "Replace" }, template: shell("true") }));
  const first = await ns.start("job");
  await ns.until(() => webhook.reached.size > 0);
  hangs = false;
  const second = await ns.start("job");
  await untilEnded(ns, first, "Canceled", "Replaced");
  await untilEnded(ns, second, "Queued", "ConcurrencyLimit");
  await webhook.remove();
  await untilEnded(ns, second, "Succeeded", "Succeeded");
  expect(await ns.list("Pod")).toHaveLength(1);
});

test.concurrent("a run whose output write hangs can be deleted", async ({ ns }) => {
  const webhook = await hang(ns, { resource: "secrets", probe: secret("probe", {}) });
  await ns.apply(errand("job", { template: shell('echo x > "$ERRAND_OUTPUT/out/key"'), outputs: [{ secret: "out" }] }));
  const run = await ns.start("job");
  await ns.until(() => webhook.reached.size > 0);
  await ns.delete("ErrandRun", run);
  await ns.until(async () => !(await ns.get("ErrandRun", run)), Boolean, SOON);
  await webhook.remove();
});

test.concurrent("a run can be canceled while every update of its pods hangs", async ({ ns }) => {
  const hold = await ns.hold();
  const template = shell(`[ "$ERRAND_ATTEMPT" = 2 ] || exit 1; ${hold.script}`);
  const webhook = await hang(ns, pods, (_pod, { operation }) => operation === "UPDATE");
  await ns.apply(errand("job", { retry: { maxAttempts: 2, delay: "0s" }, template }));
  const run = await ns.start("job");
  await ns.until(() => webhook.reached.size > 0 && hold.waiting === 1);
  await ns.cancel(run);
  await untilEnded(ns, run, "Canceled", "Canceled");
  await webhook.remove();
});
