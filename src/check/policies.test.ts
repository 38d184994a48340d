import { expect, test } from "vitest";
import { inspectObjects } from "../../test/support/convert.js";

const weekend = { name: "weekend", cron: "0 18 * * FRI", duration: "62h" };

test.each([
  [{ limit: 3, freezes: [weekend] }, []],
  [{ limit: 3, selecter: {} }, ["spec.selecter"]],
  [{ freezes: [{ ...weekend, timeZone: "Europe/Berln" }] }, ["spec.freezes[0].timeZone"]],
  [{ freezes: [{ ...weekend, cron: "0 25 * * FRI" }] }, ["spec.freezes[0].cron"]],
])("the ErrandPolicy %j has errors in %j", (spec, fields) => {
  const { findings } = inspectObjects({
    apiVersion: "errand.dev/v1",
    kind: "ErrandPolicy",
    metadata: { name: "backups" },
    spec,
  });
  expect(findings).toMatchObject(fields.map((field) => ({ severity: "error", field })));
});
