// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Furiko's variables
import { expect, test } from "vitest";
import { podOf } from "./pod.js";

function podWith(container, substitutions, parallelism) {
  const job = { metadata: { name: "j", namespace: "n", uid: "u" }, spec: { substitutions, template: { parallelism } } };
  const template = { metadata: { labels: { a: "b" } }, spec: { containers: [container], initContainers: [container] } };
  return podOf(job, template, "j-pod", { index: 0, number: 2 });
}

test.each([
  ["the Job's variables", "${job.uid} ${job.name} ${job.namespace} ${job.type} ${job.max_attempts}", "u j n Adhoc 1"],
  ["the task's variables", "${task.name} ${task.namespace} ${task.retry_index} ${task.index_num}", "j-pod n 1 0"],
  ["a key", "${task.index_key}${task.index_num}", "k", {}, { withKeys: ["k"] }],
  ["a matrix", "${task.index_matrix.os}", "linux", {}, { withMatrix: { os: ["linux"] } }],
  ["an override and a bare name", "${job.name} ${x}", "mine $&", { "job.name": "mine", x: "$&" }],
  ["an earlier pass's output", "${option.a}", "j", { "option.a": "${job.name}" }],
  ["no pass rescans its own output", "${option.a}", "<>", { "option.a": "<${option.b}>", "option.b": "b" }],
  ["only reserved leftovers", "${jobconfig.cron_schedule}${HOME}${constructor}", "${HOME}${constructor}"],
  ["a variable within the shell's own", "${X:-${option.a}}", "${X:-a}", { "option.a": "a" }],
])("substitution: %s", (_name, text, want, substitutions, parallelism) => {
  expect(podWith({ args: [text] }, substitutions, parallelism).spec.containers[0].args).toEqual([want]);
});

test("four fields are substituted, and the rest of the pod passes through", () => {
  const container = (v) => ({ image: v, command: [v], args: [v], env: [{ name: "${x}", value: v }], future: "${x}" });
  const { metadata, spec } = podWith(container("${x}"), { x: "y" });
  expect(spec).toEqual({ containers: [container("y")], initContainers: [container("y")], restartPolicy: "Never" });
  expect(metadata.labels).toEqual({
    a: "b",
    "execution.furiko.io/job-uid": "u",
    "execution.furiko.io/task-retry-index": "1",
    "execution.furiko.io/task-parallel-index-hash": "gezdqo",
  });
});
