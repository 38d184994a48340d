import { expect, test } from "vitest";
import { job, KEY, task as template } from "../../../test/support/furiko.js";
import { clusterOf, created, definition, inline, meta, now, task } from "../../../test/support/keptn-objects.js";
import { furikoDialect } from "../../dialects/furiko/dialect.js";
import { keptnDialect } from "../../dialects/keptn/dialect.js";
import { formatTime, HOUR } from "../../model/time.js";
import { forecast } from "./forecast.js";

function expectForecast(dialect, [run, ...others], starts) {
  const all = ({ kind }) => (kind === run.kind ? [run] : []);
  expect(forecast(dialect, { cluster: clusterOf(others), all })).toEqual(
    starts
      ? { adopted: [], starts: [`${run.kind} shop/${run.metadata.name}, which has not started yet`] }
      : { adopted: [`1 of kind ${run.kind} that will end without starting`], starts: [] },
  );
}

const inHours = (hours) => formatTime(now + hours * HOUR);

test.each([
  ["queued", {}, {}, true],
  ["killed", { killTimestamp: created }, {}, false],
  ["to be killed later", { killTimestamp: inHours(1) }, {}, true],
  ["to be killed before it is due", { killTimestamp: inHours(1), startPolicy: { startAfter: inHours(2) } }, {}, false],
  ["refused", {}, { annotations: { [`${KEY}/admission-error`]: "no" } }, false],
  ["deleted", {}, { deletionTimestamp: created }, false],
  ["made for a JobConfig that is gone", { configName: "gone" }, {}, false],
])("a Furiko Job that never started, and is %s", (_name, spec, metadata, starts) => {
  const left = {
    ...job("j", { template: template("true"), ...spec }, meta("j", metadata)),
    status: { phase: "Queued" },
  };
  expectForecast(furikoDialect({}), [left], starts);
});

const old = task({}, undefined, { creationTimestamp: inHours(-2) });

test.each([
  ["old", [old, definition({ deno: inline })], true],
  ["waiting for its definition", [task()], true],
  ["past waiting for its definition", [old], false],
  ["invalid", [task({ timeout: "1d5h" }), definition({ deno: inline })], false],
])("a KeptnTask that never had a Job, and is %s", (_name, objects, starts) => {
  expectForecast(keptnDialect({}), objects, starts);
});
