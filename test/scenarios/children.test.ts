import { readFile } from "node:fs/promises";
import { expect } from "vitest";
import { errand, shell, useOperator } from "../support/index.js";

const { test } = useOperator();
const calling = (name, more = {}) => ({ steps: [{ name: "call", errand: { name }, ...more }] });

test.concurrent("the databases example fails on one, and its resume migrates only that one", async ({ ns }) => {
  const broken = await readFile(new URL("../../examples/migrate-databases.yaml", import.meta.url), "utf8");
  await ns.apply(broken);
  const { metadata, status } = await ns.run("migrate-all");
  const { attempts } = status.steps[1];
  expect(attempts.map(({ result }) => result)).toEqual(["Succeeded", "Failed", "Succeeded"]);
  const [parent, child] = [metadata.name, attempts[1].name];
  const pages = [
    ["logs", parent],
    ["why", parent],
    ["why", child],
    ["get", parent],
    ["get", child],
  ];
  const shown = await Promise.all(pages.map(async (args) => (await ns.cli(...args)).stdout));
  expect(shown).toEqual([
    expect.stringContaining("[migrate/billing] billing is read-only"),
    expect.stringMatching(`why\\s+${child}`),
    expect.stringMatching(`why\\s+${parent}"`),
    expect.stringContaining(child),
    expect.stringContaining(`${parent}, step migrate`),
  ]);

  await ns.apply(broken.replace(/ *if \[.*\n/, ""));
  const { code, stdout } = await ns.cli("rerun", parent, "--failed", "--logs");
  expect([code, stdout.match(/Migrated .*/g)]).toEqual([0, ["Migrated billing"]]);
});

test.concurrent("a child borrows its parent's lock, and hands back a result", async ({ ns }) => {
  const concurrency = { locks: ["db"] };
  await ns.apply(
    errand("inner", { concurrency, results: ["N"], template: shell('echo 7 > "$ERRAND_RESULT/N"') }),
    errand("outer", { concurrency, ...calling("inner", { results: ["N"] }) }),
  );
  expect((await ns.run("outer")).status).toMatchObject({ phase: "Succeeded", results: { N: "7" } });
});

test.concurrent("a cancel goes down, and the parent ends after its child", async ({ ns }) => {
  await ns.apply(errand("inner", { template: shell("exec sleep 600") }), errand("outer", calling("inner")));
  const parent = await ns.start("outer");
  const running = await ns.untilObject("ErrandRun", parent, ({ status }) => status?.steps?.[0].attempts?.[0].startTime);
  await ns.cli("cancel", parent);
  expect((await ns.untilFinished(parent)).status.phase).toBe("Canceled");
  expect((await ns.get("ErrandRun", running.status.steps[0].attempts[0].name)).status.phase).toBe("Canceled");
});

test.concurrent("errands that call each other run nothing", async ({ ns }) => {
  await ns.apply(errand("ping", calling("pong")), errand("pong", calling("ping")));
  expect((await ns.run("ping")).status).toMatchObject({ phase: "Failed", reason: "Cycle" });
});

test.concurrent("a run that names a parent which did not make it never starts", async ({ ns }) => {
  await ns.apply(errand("inner", { template: shell("exec sleep 600") }), errand("outer", calling("inner")));
  const name = await ns.start("outer");
  const { uid } = (await ns.untilObject("ErrandRun", name, ({ status }) => status?.startTime)).metadata;
  const { status } = await ns.run("inner", { parent: { name, uid, step: "call" } });
  expect(status).toMatchObject({ phase: "Failed", reason: "InvalidRun" });
  await ns.cli("cancel", name);
});
