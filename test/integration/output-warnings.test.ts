import { expect } from "vitest";
import { errand, shell, useOperator } from "../support/index.js";

const { test } = useOperator();

const writing = (lines) => ({
  template: shell(`cat > $ERRAND_OUTPUT/out.env <<'END'\n${lines}\nEND`),
  outputs: [{ secret: "db", file: "out.env" }],
});

test.concurrent("a value that was quoted for another reader is stored, and the run names its line", async ({ ns }) => {
  await ns.apply(errand("seed", writing("USER=ana\nPASSWORD=hunter2\\!")));
  const { status } = await ns.run("seed");
  expect(status).toMatchObject({ phase: "Succeeded", message: expect.stringMatching(/Warning: .*out.env, line 2: /) });
  expect(status.message).not.toContain("hunter2");
  expect(await ns.data("Secret", "db")).toEqual({ USER: "ana", PASSWORD: "hunter2\\!" });
});

test.concurrent("in a step, the step names it", async ({ ns }) => {
  await ns.apply(errand("seed", { steps: [{ name: "write", ...writing("PASSWORD=`hunter2`") }] }));
  expect((await ns.run("seed")).status.steps[0].message).toMatch(/Warning: .*line 1: the backticks/);
});

test.concurrent("a placeholder fails the run, and nothing is stored", async ({ ns }) => {
  await ns.apply(errand("seed", writing("password = <sensitive>")));
  expect((await ns.run("seed")).status).toMatchObject({ phase: "Failed", reason: "OutputMalformed" });
  expect(await ns.data("Secret", "db")).toBeUndefined();
});
