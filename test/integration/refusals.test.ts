import { expect } from "vitest";
import { deny } from "../support/deny.js";
import { configMap, errand, secret, shell, useOperator } from "../support/index.js";

const { test } = useOperator();

test.concurrent.for([400, 403, 422])(
  "an errand recovers from a webhook that denies pods with %i",
  async (code, { ns }) => {
    let denying = true;
    const probe = { metadata: { name: "probe" }, ...shell("true") };
    const remove = await deny(ns, {
      resource: "pods",
      probe,
      verdict: () => (denying ? { code, message: "not now" } : undefined),
    });
    await ns.apply(errand("migrate", { triggers: { once: {} }, template: shell("true") }));
    await ns.untilObject("Errand", "migrate", ({ status }) =>
      expect(status.conditions[0]).toMatchObject({
        reason: "CreateRefused",
        message: expect.stringContaining("not now"),
      }),
    );
    denying = false;
    await ns.untilCondition("migrate", "Ready");
    expect((await ns.runsOf("migrate")).map(({ status }) => status.phase)).toEqual(["Succeeded"]);
    await remove();
  },
);

const writes = (...names: string[]) => shell(names.map((name) => `echo x > "$ERRAND_OUTPUT/${name}/key"`).join("\n"));
const existing = async (ns) => (await ns.list("Secret")).map(({ metadata }) => metadata.name);

test.concurrent("no output is written if the task left one out, but for those that always are", async ({ ns }) => {
  const outputs = [{ secret: "first" }, { secret: "second" }, { secret: "report", when: "Always" }];
  await ns.apply(errand("rotate", { template: writes("first", "report"), outputs }));
  const { status } = await ns.run("rotate");
  expect(status).toMatchObject({ phase: "Failed", reason: "OutputMissing", outputs: [{ name: "report" }] });
  expect(status.message).toContain("Written all the same: Secret report");
  expect(await existing(ns)).toEqual(["report"]);
});

test.concurrent("no output is written if the API server refuses one", async ({ ns }) => {
  const verdict = ({ metadata }) => (metadata.name === "second" ? { code: 400 } : undefined);
  const remove = await deny(ns, { resource: "secrets", probe: secret("second", {}), verdict });
  await ns.apply(
    errand("rotate", { template: writes("first", "second"), outputs: [{ secret: "first" }, { secret: "second" }] }),
  );
  const { status } = await ns.run("rotate");
  expect(status).toMatchObject({
    phase: "Failed",
    reason: "OutputRefused",
    message: expect.stringContaining("Secret second"),
  });
  expect([status.outputs, await existing(ns)]).toEqual([undefined, []]);
  await remove();
});

test.concurrent("a refusal that no dry run foretold leaves a report of what was written", async ({ ns }) => {
  const verdict = async ({ metadata }) =>
    metadata.name === "probe" || (metadata.name === "second" && (await ns.get("ConfigMap", "first")))
      ? { code: 400 }
      : undefined;
  const remove = await deny(ns, { resource: "configmaps", probe: configMap("probe", {}), verdict });
  const names = ["first", "second", "third"];
  await ns.apply(errand("render", { template: writes(...names), outputs: names.map((name) => ({ configMap: name })) }));
  const { status } = await ns.run("render");
  expect(status).toMatchObject({ phase: "Failed", outputs: [{ kind: "ConfigMap", name: "first", keys: ["key"] }] });
  expect(status.message).toContain("Written all the same: ConfigMap first");
  expect(await ns.get("ConfigMap", "third")).toBeUndefined();
  await remove();
});

test.concurrent("a stamp that a clock set ahead left on a target shuts out no later run", async ({ ns }) => {
  const entry = {
    errand: "rotate",
    definitionUid: "gone",
    ticket: Date.now() + 86_400_000,
    keys: ["key"],
    labels: [],
    annotations: [],
  };
  const annotations = { "errand.dev/owner": "rotate", "errand.dev/written": JSON.stringify([entry]) };
  await ns.apply(secret("first", { key: "old" }, { annotations }));
  await ns.apply(errand("rotate", { template: writes("first"), outputs: [{ secret: "first" }] }));
  expect((await ns.run("rotate")).status.reason).toBe("Succeeded");
  expect(await ns.data("Secret", "first")).toEqual({ key: "x\n" });
});
