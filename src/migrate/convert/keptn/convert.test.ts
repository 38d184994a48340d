import { expect, test } from "vitest";
import { definition, inline, now } from "../../../../test/support/keptn-objects.js";
import { convertDefinition } from "./convert.js";

test("a script's placement, security and pull secrets become script.pod", () => {
  const pod = { nodeSelector: { disk: "ssd" }, containerSecurityContext: { readOnlyRootFilesystem: true } };
  const imagePullSecrets = [{ name: "registry" }];
  const resources = { limits: { cpu: "1" } };
  const object = definition({ deno: inline, imagePullSecrets, pod: { ...pod, resources } });
  const { spec, notes } = convertDefinition(object, { now, objects: [object] }).value;
  expect([spec.script.pod, spec.script.resources]).toEqual([{ ...pod, imagePullSecrets }, resources]);
  expect(notes.join()).not.toContain("Not carried over");
});
