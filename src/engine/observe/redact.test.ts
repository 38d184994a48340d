import { expect, test } from "vitest";
import { slimPod } from "../../workload/trim.js";
import { observePod } from "./pod.js";
import { redactPod, withoutTaskText } from "./redact.js";

const fromSecret = { env: [{ name: "TOKEN", valueFrom: { secretKeyRef: { name: "s", key: "k" } } }] };
const podWith = (container, state) =>
  slimPod({
    metadata: { name: "p" },
    spec: { restartPolicy: "Never", containers: [{ name: "task", ...container }] },
    status: { phase: state.terminated ? "Failed" : "Pending", containerStatuses: [{ name: "task", state }] },
  });
const notFound = {
  terminated: { exitCode: 128, reason: "StartError", message: 'exec: "hunter2": executable file not found' },
};
const waiting = (reason, message) => ({ waiting: { reason, message } });

test.each([
  [fromSecret, notFound, "executable file not found (the runtime's message is withheld"],
  [
    { envFrom: [{ secretRef: { name: "s" } }] },
    waiting("RunContainerError", 'nul byte in "TOKEN=hunter2"'),
    "withheld",
  ],
  [fromSecret, waiting("CreateContainerError", "bad mount hunter2"), "withheld"],
  [fromSecret, { terminated: { exitCode: 128, reason: "ContainerCannotRun", message: "hunter2" } }, "withheld"],
  [{ lifecycle: { postStart: {} } }, waiting("PostStartHookError", "exited with 1: hunter2"), "withheld"],
  [fromSecret, waiting("CreateContainerConfigError", "error SubPath `/hunter2` must not be absolute"), "withheld"],
])("what a runtime quotes of a container that reads a Secret is not kept (%#)", (container, state, words) => {
  const pod = podWith(container, state);
  expect(JSON.stringify(pod)).not.toContain("hunter2");
  expect(observePod(pod, ["task"]).why.message).toContain(words);
});

test.each([
  "no such file or directory",
  "permission denied",
  "exec format error",
  "argument list too long",
  "invalid environment variable",
  "read-only file system",
  "not a directory",
  "no command specified",
])("the cause %j is kept of a message that is withheld", (cause) => {
  const pod = podWith(fromSecret, waiting("RunContainerError", `hunter2: ${cause.toUpperCase()}`));
  expect(observePod(pod, ["task"]).why.message).toContain(
    `Container task: ${cause} (the runtime's message is withheld`,
  );
});

test("a pod whose containers have no status yet stays as it is", () => {
  const pod = { spec: { containers: [{ name: "task", ...fromSecret }] }, status: { phase: "Pending" } };
  expect(redactPod(pod)).toEqual(pod);
});

test.each([
  [{}, notFound],
  [{ env: [{ name: "MODE", value: "fast" }] }, notFound],
  [fromSecret, waiting("CreateContainerConfigError", "couldn't find key k in Secret ns/s")],
  [fromSecret, { terminated: { exitCode: 3, reason: "Error", message: "the task's own words" } }],
])("other messages are passed on (%#)", (container, state) => {
  expect(observePod(podWith(container, state), ["task"]).why.message).toContain(
    (state.waiting ?? state.terminated).message,
  );
});

test("a task's own termination message can be withheld, and its exit code stays", () => {
  const pod = podWith({}, { terminated: { exitCode: 3, reason: "Error", message: "bad token hunter2" } });
  const { why } = observePod(withoutTaskText(pod), ["task"]);
  expect(why.message).toMatch(/exited with code 3.*withheld/);
  expect(why.message).not.toContain("hunter2");
});

test.each([
  [
    { reason: "Error", message: "The token is x" },
    { reason: "Error", message: expect.stringMatching(/^its message is withheld/) },
  ],
  [{ reason: "Error" }, { reason: "Error" }],
  [
    { reason: "StartError", message: "permission denied" },
    { reason: "StartError", message: "permission denied" },
  ],
])("with a secret parameter, %j keeps only what the runtime wrote", (terminated, want) => {
  const { status } = withoutTaskText({ status: { containerStatuses: [{ state: { terminated } }] } });
  expect(status.containerStatuses).toEqual([{ state: { terminated: want } }]);
  expect(withoutTaskText({})).toEqual({});
});
