import { expect } from "vitest";
import { deny } from "../support/deny.js";
import { configMap, errand, secret, shell, useOperator } from "../support/index.js";

const { test, operator } = useOperator();

const concurrency = { locks: ["db"] };
const runOf = (name, annotations = {}) => ({
  apiVersion: "errand.dev/v1",
  kind: "ErrandRun",
  metadata: { name, annotations },
  spec: { errand: "job" },
});
const probe = { resource: "secrets", probe: secret("probe", {}) } as const;
const updatesOf = (...resources) => ({ apiGroups: ["errand.dev"], resources });

test.concurrent("a run with no room for our annotation fails, holds nothing and is pruned", async ({ ns }) => {
  // Held, because a task that ends before the refusal arrives decides the outcome.
  const hold = await ns.hold();
  await ns.apply(errand("job", { concurrency, history: { failed: 1 }, template: shell(`${hold.script}; exit 1`) }));
  await ns.create(runOf("full", { a: "x".repeat(262_133) }));
  const { status } = await ns.untilFinished("full");
  expect(status).toMatchObject({ phase: "Failed", reason: "AdoptionRefused" });
  expect(status.message).toContain("metadata.annotations");
  hold.open();
  expect((await ns.run("job")).status.attempts).toHaveLength(1);
  await ns.untilGone("ErrandRun", "full");
});

test.concurrent("a run whose status is too large to store fails, and holds nothing", async ({ ns }) => {
  await ns.apply(
    errand("job", {
      concurrency,
      template: shell("true", {
        env: Array.from({ length: 8 }, (_, n) => ({ name: `V${n}`, value: "x".repeat(100_000) })),
      }),
    }),
  );
  // Unlike annotations, labels have no limit in total.
  const prefix = `${"p".repeat(57)}.`.repeat(4);
  const labels = Object.fromEntries(Array.from({ length: 4000 }, (_, n) => [`${prefix}dev/k${n}`, ""]));
  await ns.create({ ...runOf("large"), metadata: { name: "large", labels } });
  expect((await ns.untilFinished("large")).status).toMatchObject({ phase: "Failed", reason: "StatusRefused" });
  expect((await ns.run("job")).status.phase).toBe("Succeeded");
});

test.concurrent("a run whose status is denied lets others have its lock, and starts when allowed", async ({ ns }) => {
  let denials = 0;
  let denied = ["probe", "held"];
  const verdict = ({ metadata }) =>
    denied.includes(metadata.name) ? { code: 403, message: `${++denials}` } : undefined;
  const remove = await deny(ns, { ...probe, verdict, updatesOf: updatesOf("errandruns/status") });
  await ns.apply(errand("job", { concurrency, template: shell("true") }));
  const before = denials;
  await ns.create(runOf("held"));
  await ns.until(() => denials > before);
  expect((await ns.run("job")).status.phase).toBe("Succeeded");
  denied = [];
  expect((await ns.untilFinished("held")).status.phase).toBe("Succeeded");
  await remove();
});

test.concurrent("a run whose finalizer is denied can still be stopped", async ({ ns }) => {
  let denying = true;
  const verdict = ({ metadata }) =>
    denying && (metadata.name === "probe" || metadata.finalizers) ? { code: 400 } : undefined;
  const remove = await deny(ns, { ...probe, verdict, updatesOf: updatesOf("errandruns") });
  const hold = await ns.hold();
  await ns.apply(errand("job", { template: shell(hold.script) }));
  const run = await ns.start("job");
  await ns.until(() => hold.waiting === 1);
  await ns.cancel(run);
  await ns.until(() => hold.waiting === 0);
  denying = false;
  expect((await ns.untilFinished(run)).status.phase).toBe("Canceled");
  await remove();
});

const VALUE = "hunter2";
const template = shell(`printf %s%s hun ter2 > "$ERRAND_OUTPUT/out/key"`);

test.concurrent.for([
  ["secrets", "secret", 400],
  ["secrets", "secret", 403],
  ["secrets", "secret", 500],
  ["configmaps", "configMap", 422],
] as const)(
  "a denial of %s (%s, %i) that quotes the value is retried, and not passed on",
  async ([resource, kind, code], { ns }) => {
    let denying = true;
    const quote = `${VALUE} ${btoa(VALUE)}`;
    const details = { causes: [{ field: quote, reason: quote, message: quote }, {}] };
    const verdict = () => (denying ? { code, reason: quote, message: quote, details } : undefined);
    const remove = await deny(ns, { resource, probe: (kind === "secret" ? secret : configMap)("probe", {}), verdict });
    await ns.apply(errand("job", { template, outputs: [{ [kind]: "out" }] }));
    const run = await ns.start("job");
    const { status } = await ns.untilObject("ErrandRun", run, ({ status }) => status.message.includes("Cannot store"));
    denying = false;
    expect(status.message).toMatch(new RegExp(`webhook "deny.test.errand.dev" denied .* out with status ${code}`));
    expect((await ns.untilFinished(run)).status.phase).toBe("Succeeded");
    const told = JSON.stringify([status, await ns.list("Errand"), await ns.list("Event"), await operator.log()]);
    expect(told).not.toMatch(new RegExp(`${VALUE}|${btoa(VALUE)}|undefined`));
    await remove();
  },
);
