import { expect, test } from "vitest";
import { willRestart } from "./restarts.js";

const exit = (name, exitCode) => ({ name, state: { terminated: { exitCode } } });
const rule = (action, operator, ...values) => ({ restartPolicyRules: [{ action, exitCodes: { operator, values } }] });
const restarting = (type, status) => ({ conditions: [{ type, status }] });

test.each([
  ["a failure under OnFailure", 1, { restartPolicy: "OnFailure" }, {}, true],
  ["no success", 0, { restartPolicy: "OnFailure" }, {}, false],
  ["nothing under Never", 1, {}, {}, false],
  ["a listed code", 7, rule("Restart", "In", 7), {}, true],
  ["no other", 1, rule("Restart", "In", 7), {}, false],
  ["a code that is not excepted", 1, rule("Restart", "NotIn", 7), {}, true],
  ["all, for another container's code", 0, {}, { containerStatuses: [exit("other", 1)] }, true],
  ["none while that runs", 0, {}, { containerStatuses: [{ name: "other", state: { running: {} } }] }, false],
  ["all, once it says so", 0, {}, restarting("AllContainersRestarting", "True"), true],
  ["none once that is over", 0, {}, restarting("AllContainersRestarting", "False"), false],
  ["or for another condition", 0, {}, restarting("Ready", "True"), false],
])("the kubelet restarts %s", (_name, exitCode, own, status, want) => {
  const containers = [
    { name: "other", ...rule("RestartAllContainers", "NotIn", 0) },
    { name: "task", ...own },
  ];
  expect(willRestart({ spec: { restartPolicy: "Never", containers }, status }, exit("task", exitCode))).toBe(want);
});
