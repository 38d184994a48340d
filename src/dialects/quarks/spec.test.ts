import { expect, test } from "vitest";
import { shell } from "../../../test/support/manifests.js";
import { Q, quarksJob } from "../../../test/support/quarks.js";
import { workOf } from "./spec.js";

const withOutput = (output, pod) => quarksJob("q", "once", pod, { output }).spec;
const withOptions = (options) => withOutput({ outputMap: { task: { "o.json": options } } });
const options = 'spec.output.outputMap.task["o.json"]';

test.each([
  [undefined, "spec.template.spec.template.spec.containers is missing or empty; list at least one container"],
  [{ template: { spec: [] } }, "spec.template.spec must be an object"],
  [
    quarksJob("q", "once", { spec: { containers: [{}] } }).spec,
    "spec.template.spec.template.spec.containers: give each container a name",
  ],
  [withOutput({ outputMap: { task: "o.json" } }), "spec.output.outputMap.task must be an object"],
  [
    withOutput({ outputMap: {}, secretLabels: { a: 1 } }),
    "spec.output.secretLabels.a must be a string; put it in quotes",
  ],
  [withOptions({ name: 1 }), `${options}.name must be a string; put it in quotes`],
  [withOptions({ versioned: "true" }), `${options}.versioned must be true or false, without quotes`],
])("a mistake is named by its path (%#)", (spec, message) => {
  expect(workOf(spec)).toEqual({ kind: "invalid", why: { reason: "InvalidSpec", message } });
});

test("later labels win, users' values are sanitised, and entries for no container are ignored", () => {
  const file = {
    name: "s",
    persistenceMethod: "fan-out",
    secretLabels: { b: "File_B", [`${Q}container-name`]: "x" },
    secretAnnotations: { c: "As Is" },
  };
  const output = {
    secretLabels: { a: "V1.2", b: "shared" },
    outputMap: { task: { "./o.json": file }, ghost: { "g.json": {} } },
  };
  const pod = shell("true", { env: [{ name: "REMOTE_ID", valueFrom: {} }] });
  expect(workOf(withOutput(output, pod)).value.files).toEqual([
    {
      container: "task",
      file: "o.json",
      name: "s",
      versioned: false,
      fanOut: false,
      labels: { a: "v12", b: "file-b", [`${Q}container-name`]: "task", [`${Q}remote-id`]: "" },
      annotations: { c: "As Is" },
    },
  ]);
});
