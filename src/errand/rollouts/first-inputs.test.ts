import { expect, test } from "vitest";
import { errandSchema } from "../../api/errand/crds.js";
import { firstInputsOf } from "./first-inputs.js";

const CREATED = Date.parse("2030-01-01T00:00:00Z");
const metadataAt = (seconds, version) => ({
  creationTimestamp: new Date(CREATED + seconds * 1000).toISOString(),
  resourceVersion: `${version}`,
});
const restart = [{ kind: "Deployment", name: "api" }];
const onChange = { also: [{ secret: "login" }] };
const script = { runtime: "shell", source: "true" };
const baseline = { baseline: true };

test.each([
  ["has a Secret from before", {}, baseline],
  ["restarts in steps", { spec: { restart: undefined, steps: [{ name: "a", restart }] } }, baseline],
  ["has a Secret that was applied just after it", { secret: metadataAt(1, 101), age: 2 }, baseline],
  ["has such a Secret, and is seen late", { secret: metadataAt(1, 101) }, undefined],
  ["waits a moment for a missing Secret", { secret: undefined, age: 1 }, { baselineAt: CREATED + 3000 }],
  ["has waited for it", { secret: undefined, status: { memory: { awaitsBaseline: true } } }, baseline],
  ["has a Secret that was edited before any operator looked", { secret: metadataAt(-60, 101) }, undefined],
  ["has a Secret that was made long after it", { secret: metadataAt(30, 101) }, undefined],
  ["has been seen", { status: { memory: {} } }, undefined],
  ["has once too", { spec: { triggers: { onChange, once: {} } } }, undefined],
  [
    "has other work too",
    {
      spec: {
        restart: undefined,
        steps: [
          { name: "a", script },
          { name: "b", restart },
        ],
      },
    },
    undefined,
  ],
])("an onChange errand with restart that %s", (_name, given, want) => {
  const { spec, status, secret, age } = { secret: metadataAt(-60, 50), age: 60, ...given };
  const parsed = errandSchema.parse({ spec: { triggers: { onChange }, restart, ...spec } });
  const extract = (_resource, _at, what) => secret && what.compute({ metadata: secret });
  const errand = { metadata: metadataAt(0, 100), spec: parsed.spec, status };
  expect(firstInputsOf(errand, { now: CREATED + age * 1000, extract })).toEqual(want);
});
