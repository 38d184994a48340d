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
  [{ jobTemplate: {} }, "InvalidTemplate", /^spec.jobTemplate.spec is missing; put the Job's spec there$/],
  [{ jobTemplate: { spec: {} } }, "InvalidTemplate", /^spec.jobTemplate.spec.template must be an object/],
  [
    { script: shellScript({ pod: { volumeMounts: [{ name: "v", mountPath: "/v" }] } }) },
    "InvalidTemplate",
    /^spec.script.pod.volumeMounts/,
  ],
  [{ parameters: [{ name: "R" }], results: ["R"] }, "InvalidResults", /^spec.results: R is already a parameter/],
  [{ script: reading(256), triggers: { onChange: {} } }],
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

test("a spec may fill its room to the byte, which each step makes 1 KiB smaller", () => {
  const specOf = (text) =>
    errandSpecOf({
      steps: [
        wide("a", 1000),
        {
          name: "b",
          parallel: { count: 1000 },
          template: { spec: { containers: [{ name: "task", image: "busybox", args: [text] }] } },
        },
      ],
    });
  const room = 160_640 - 2 * 1024;
  const filling = "a".repeat(room - JSON.stringify(specOf("")).length);
  expect(workProblem(specOf(filling))).toBeUndefined();
  expect(workProblem(specOf(`${filling}a`))).toEqual(
    because(
      "SpecTooLarge",
      expect.stringContaining(`takes ${room + 1} bytes; with up to 2000 attempts the limit is ${room},`),
    ),
  );
});
