import { expect, test } from "vitest";
import { attemptTraceparent, spansOf } from "./spans.js";
import { withTraceparent } from "./traceparent.js";

const [traceId, parentSpanId] = ["a".repeat(32), "b".repeat(16)];
const attempts = [
  { index: 0, number: 1, createdAt: 20, endedAt: 10, verdict: "failed" },
  { index: 0, number: 2, createdAt: 30, endedAt: 40, verdict: "succeeded" },
];

function traced(parent?, sequence?) {
  const state = { phase: "Succeeded", start: { at: 20 }, finish: { at: 50 }, steps: [{ attempts }] };
  const run = { name: "run", createdAt: 0, trigger: { at: 5, sequence, cause: { type: "Manual" } }, state };
  return { object: { metadata: { uid: "uid" } }, run, context: { parent, attributes: {} } };
}

test("a run is the parent of its wait and its attempts, whose ids their pods were given", () => {
  const [run, ...children] = spansOf(traced());
  expect(run).toMatchObject({ from: 5, to: 50, status: { ok: true }, position: { parentSpanId: undefined } });
  expect(children.map(({ name, from, to, status }) => [name, from, to, status?.ok])).toEqual([
    ["queued", 5, 20, undefined],
    ["attempt", 20, 20, false],
    ["attempt", 30, 40, true],
  ]);
  expect(new Set(children.map(({ position }) => position.parentSpanId))).toEqual(new Set([run.position.spanId]));
  expect(attemptTraceparent(traced(), attempts[1])).toBe(
    `00-${run.position.traceId}-${children[2].position.spanId}-01`,
  );
});

test("a step is the parent of its attempts, unless it was taken over", () => {
  const given = traced();
  const own = { name: "load", phase: "Failed", start: { at: 20 }, finish: { at: 45 } };
  const attempt = { ...attempts[1], step: "load" };
  given.run.state.steps = [
    { name: "extract", resumed: true, attempts: [] },
    { ...own, attempts: [attempt] },
  ];
  const [run, _queued, step, tried, ...rest] = spansOf(given);
  expect(step).toMatchObject({ name: "load", from: 20, to: 45, status: { ok: false } });
  expect([step.position.parentSpanId, tried.position.parentSpanId]).toEqual([
    run.position.spanId,
    step.position.spanId,
  ]);
  expect(attemptTraceparent(given, attempt)).toContain(tried.position.spanId);
  expect(rest).toEqual([]);
});

test("runs that share an object have a trace each", () => {
  expect(spansOf(traced(undefined, 1))[0].position.traceId).not.toBe(spansOf(traced(undefined, 2))[0].position.traceId);
});

test("a parent is continued, and so is its decision not to sample", () => {
  expect(spansOf(traced(`00-${traceId}-${parentSpanId}-01`))[0].position).toMatchObject({ traceId, parentSpanId });
  const unsampled = traced(`00-${traceId}-${parentSpanId}-00`);
  expect(spansOf(unsampled)).toEqual([]);
  expect(attemptTraceparent(unsampled, attempts[0])).toMatch(/^00-a{32}-\w{16}-00$/);
});

test.each(["$(HOME)", `00-${"0".repeat(32)}-${parentSpanId}-01`, `ff-${traceId}-${parentSpanId}-01`])(
  "the parent %s is ignored",
  (parent) => expect(spansOf(traced(parent))).toEqual(spansOf(traced())),
);

test("TRACEPARENT goes last in the task containers of a pod or a Job, unless they have their own", () => {
  const [first, ours, theirs] = [{ name: "A" }, { name: "TRACEPARENT", value: "v" }, { name: "TRACEPARENT" }];
  const pod = (...env) => ({
    spec: { containers: [{ name: "a", env }, { name: "b", env: [theirs] }, { name: "side" }] },
  });
  const job = (template) => ({ spec: { template } });
  expect(withTraceparent(pod(first), ["a", "b"], "v")).toEqual(pod(first, ours));
  expect(withTraceparent(job(pod(first)), ["a", "b"], "v")).toEqual(job(pod(first, ours)));
});
