import { expect, test } from "vitest";
import { nativeCluster } from "../../../test/support/native.js";
import { cronJobs } from "../../kube/objects.js";
import { cronJobWarnings, takenSpecAnnotation } from "./taken-over.js";

const taken = { schedule: "0 2 * * *", suspend: true };
const annotations = takenSpecAnnotation({ spec: taken }, { metadata: {} });

test.each([
  ["as it was left", {}, {}, []],
  ["resumed", { suspend: false }, {}, ["CronJobResumed"]],
  ["resumed by the removal of suspend", { suspend: undefined }, {}, ["CronJobResumed"]],
  ["resumed and changed", { suspend: false, schedule: "@daily" }, {}, ["CronJobResumed"]],
  ["resumed while the Errand is suspended", { suspend: false }, { suspend: true }, []],
  ["changed", { schedule: "@daily" }, {}, ["CronJobChanged"]],
])("the warning for a CronJob that was taken over, and is %s", async (_name, edit, triggers, want) => {
  const { errand, put, ask } = nativeCluster({ triggers }, { metadata: { annotations } });
  put(cronJobs, {
    metadata: { name: "job", labels: { "errand.dev/taken-over": "true" } },
    spec: { ...taken, ...edit },
  });
  expect((await ask((cluster) => cronJobWarnings(errand, cluster))).map(({ reason }) => reason)).toEqual(want);
});
