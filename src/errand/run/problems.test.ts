import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { errandSpecOf, shellScript } from "../../../test/support/native.js";
import { workProblem } from "./problems.js";

const reading = (count) =>
  shellScript({ envFrom: Array.from({ length: count }, (_, at) => ({ secretRef: { name: `s${at}` } })) });
const also = { triggers: { onChange: { also: [{ configMap: "extra" }] } } };
const wide = (name, count) => ({ name, script: shellScript(), parallel: { count } });
const large = { template: { spec: { containers: [{ name: "task", image: "busybox", args: ["a".repeat(200_000)] }] } } };

test.each([
  [{ template: { spec: { containers: [] } } }, "InvalidTemplate", /^spec.template/],
  [{ script: reading(256) }],
  [
    { script: reading(256), ...also },
    "TooManyInputs",
    /^spec.script reads 257 Secrets and ConfigMaps; the limit is 256/,
  ],
  [{ steps: [{ name: "a", script: reading(256) }], ...also }, "TooManyInputs", /^spec.steps reads 257/],
  [{ parallel: { count: 1000 }, retry: { maxAttempts: 2 } }],
  [
    { parallel: { count: 1000 }, retry: { maxAttempts: 2, disruptions: 1 } },
    "InvalidParallel",
    /^spec.retry: .* 3000 attempts, with retry.disruptions; the limit is 2000/,
  ],
  [
    { steps: [wide("a", 1000), wide("b", 1000), wide("c", 1)] },
    "InvalidSteps",
    /^spec.steps: .* 2001 attempts over all steps;/,
  ],
  [large],
  [
    { ...large, parallel: { count: 1000 }, retry: { maxAttempts: 2 } },
    "SpecTooLarge",
    /with up to 2000 attempts the limit is 160640, .* Move large text/,
  ],
  [
    { ...large, history: { logTail: 5 }, parallel: { count: 1000 }, retry: { maxAttempts: 2 } },
    "SpecTooLarge",
    /the limit is 95104,/,
  ],
  [
    { steps: [wide("a", 1000), { ...wide("b", 1000), results: ["A", "B", "C"] }] },
    "SpecTooLarge",
    /the limit is 0, .* Use fewer attempts or results$/,
  ],
])("work at and past the limits (%#)", (spec, reason = undefined, message = undefined) => {
  expect(workProblem(errandSpecOf(spec))).toEqual(reason && because(reason, expect.stringMatching(message)));
});
