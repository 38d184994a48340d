import { expect, test } from "vitest";
import { runChanged } from "./instruments.js";

test("a step is counted by the write that finishes it, unless it was taken over", () => {
  const run = (...steps) => ({ trigger: { cause: {} }, state: { start: { at: 0 }, steps } });
  const [done, failed] = ["Succeeded", "Failed"].map((phase) => ({ name: phase, phase, finish: { at: 1 } }));
  const measured = runChanged(
    { metadata: { namespace: "n" } },
    run(done),
    run(done, { ...done, resumed: true }, failed, {}),
  );
  expect(measured).toMatchObject([{ value: 1, attributes: { namespace: "n", outcome: "Failed" } }]);
});
