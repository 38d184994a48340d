import { expect, test } from "vitest";
import { NO_RETRY } from "../../model/plan.js";
import { attemptsOf } from "../../model/run.js";
import { decideProgress } from "./decide.js";
import { partialResultsOf } from "./results.js";
import { NO_WORKLOADS } from "./workload.js";

const base = { kind: "Pod", indexes: 1, parallelism: 1000, until: "AllSucceed", retry: NO_RETRY, timeouts: {} };
const room = { attempts: 2000, resultBytes: 256 * 1024 };
const canceled = { controls: { gates: [], cancelAt: 0 } };
const deleted = { object: { metadata: { resourceVersion: "1", deletionTimestamp: "t" } } };

/** A run whose steps follow each other unless they say otherwise. Its pods end only when they are told to. */
class Play {
  state = { phase: "Queued", start: { at: 0, logicalTime: 1, gates: [] }, steps: [] };
  observed = new Map();
  now = 0;
  facts = {};

  constructor(steps, pipeline = {}) {
    const names = Object.keys(steps);
    const all = Object.entries(steps).map(([name, { plan, gives, ofFailures, ...step }], place) => ({
      name,
      needs: names.slice(Math.max(place - 1, 0), place),
      when: "Success",
      ...step,
      plan: {
        ...base,
        ...(step.keysFrom && { indexes: 0 }),
        ...(gives && { results: { names: gives, perIndex: Boolean(step.keysFrom), ofFailures } }),
        ...plan,
      },
    }));
    this.pipeline = { steps: all, room, ...pipeline };
    this.decide();
  }

  decide(facts = {}, calls = new Map()) {
    this.facts = { ...this.facts, ...facts };
    const { stages } = decideProgress({
      ...NO_WORKLOADS,
      now: this.now++,
      logicalTime: 2,
      object: { metadata: { resourceVersion: "1" } },
      run: { state: this.state },
      controls: { gates: [] },
      pipeline: this.pipeline,
      nameOf: ({ step, index }) => `${step}${index}`,
      observed: this.observed,
      replies: {},
      calls,
      ...this.facts,
    });
    this.actions = stages.flat();
    this.state = this.actions.find(({ kind }) => kind === "storeState")?.state ?? this.state;
    return this;
  }

  show(pod, observation) {
    const workload = { apiVersion: "v1", kind: "Pod", metadata: { name: pod }, spec: { nodeName: "n" } };
    this.observed.set(pod, { workload, pods: [workload], observation: { uid: pod, startedAt: 0, ...observation } });
  }

  end(pod, verdict = "succeeded", results = undefined) {
    const why = verdict === "failed" ? { reason: "Error", message: "It broke" } : undefined;
    this.show(pod, { verdict, why, ended: true });
    this.decide();
    if (!results) return this;
    const { step } = this.actions.find(({ kind }) => kind === "readResults");
    const resultsRead = new Map([[pod, results.written ? results : { written: results }]]);
    return this.decide({}, new Map([[step, { replies: { resultsRead } }]]));
  }

  get outline() {
    return `${this.state.phase}: ${this.state.steps.map(({ phase, why }) => (phase === "Queued" ? "-" : why.reason)).join(" ")}`;
  }
}

test("the write that finishes a step names its followers' attempts", () => {
  const { state, actions } = new Play({ a: {}, b: {}, c: { needs: ["a"] }, d: { needs: ["b", "c"] } }).end("a0");
  expect(state.steps.map(({ phase }) => phase)).toEqual(["Succeeded", "Pending", "Pending", "Queued"]);
  expect(actions.map(({ kind, step }) => step ?? kind)).toEqual(["storeState", "b", "c"]);
});

test("after a failure other branches go on, handlers run, and the run fails", () => {
  const play = new Play({
    a: {},
    b: {},
    side: { needs: [] },
    told: { needs: ["b"], when: "Failure" },
    clean: { needs: ["told", "side"], when: "Always" },
  });
  expect(play.end("a0", "failed").outline).toBe("Running: Error NeedFailed Starting Starting -");
  expect(play.end("side0").end("told0").end("clean0").state.why.message).toBe("Step a: It broke");
  expect(play.outline).toBe("Failed: Error NeedFailed Succeeded Succeeded Succeeded");
});

test("a step waits for what it needs through a step that was taken over", () => {
  const play = new Play({ a: {}, b: {}, c: {} });
  play.state = {
    ...play.state,
    steps: play.state.steps.with(1, { name: "b", phase: "Succeeded", attempts: [], finish: {} }),
  };
  expect(play.decide().state.steps[2].phase).toBe("Queued");
});

test.each([
  ["true", "Running: Succeeded Starting - -"],
  ["false", "Succeeded: Succeeded ConditionFalse NeedSkipped NothingFailed"],
  [" True\r\n", "Running: Succeeded Starting - -"],
  ["FALSE", "Succeeded: Succeeded ConditionFalse NeedSkipped NothingFailed"],
  ["yes", "Running: Succeeded InvalidCondition NeedFailed Starting"],
  ["", "Running: Succeeded InvalidCondition NeedFailed Starting"],
])("if is %j", (GO, want) => {
  const play = new Play({ a: { gives: ["GO"] }, b: { if: "GO" }, c: {}, d: { when: "Failure" } });
  expect(play.end("a0", "succeeded", { GO }).outline).toBe(want);
});

const fanOut = (KEYS, plan = {}, pipeline = {}) =>
  new Play({ a: { keysFrom: "KEYS", gives: ["R"], plan } }, { parameters: { KEYS }, ...pipeline });
const lines = (count) => Array.from({ length: count }, (_, n) => n).join("\n");

test("no keys is a success with an empty list", () => {
  expect(fanOut(" \n", { until: "AnySucceeds" }).state).toMatchObject({ phase: "Succeeded", results: { R: "[]" } });
});

test.each([
  [lines(1001), {}, "has 1001 keys; this step has room for 1000"],
  [lines(700), { retry: { ...NO_RETRY, maxAttempts: 3 } }, "room for 666. Write fewer, or lower retry.maxAttempts"],
  ["a\nb\r\n a", {}, 'has the key "a" twice'],
  ["x".repeat(254), {}, "a key of over 253"],
  ['{"eu":1}', {}, "keysFrom: KEYS is a JSON object. Write one key a line"],
  ['["1",1]', {}, 'has the key "1" twice'],
])("bad keys fail the step before any pod (%#)", (keys, plan, message) => {
  const { state } = fanOut(keys, plan);
  expect(state).toMatchObject({ phase: "Failed", why: { message: expect.stringContaining(message) } });
  expect(attemptsOf(state)).toEqual([]);
});

test("results are in index order, whichever ends first", () => {
  const play = fanOut("x\ny");
  play.show("a0", { ended: false });
  const { state } = play.end("a1", "succeeded", { R: 'y"' }).end("a0", "succeeded", { R: "x" });
  expect(state).toMatchObject({ phase: "Succeeded", results: { R: '["x","y\\""]' } });
});

test.each([
  [{ written: {}, problem: { reason: "ResultMissing", message: "" } }, room, "ResultMissing"],
  [{ R: "é".repeat(16 * 1024) }, room, "ResultTooLarge"],
  [{ R: "<".repeat(100) }, { ...room, resultBytes: 599 }, "ResultTooLarge"],
])("a result that is refused fails the step, and its work is not tried again (%#)", (results, room, reason) => {
  const { state } = fanOut("x", { retry: { ...NO_RETRY, maxAttempts: 2 } }, { room }).end("a0", "succeeded", results);
  expect(state).toMatchObject({ phase: "Failed", why: { reason }, results: undefined });
  expect(attemptsOf(state)).toHaveLength(1);
});

test("one failed index stops the others, and both say why", () => {
  const [{ ending, attempts }] = fanOut("x\ny").end("a1", "failed").state.steps;
  expect(ending.why.message).toBe("Index 1 (y): It broke. The other indexes were stopped, since all must succeed");
  expect(attempts[0].why.message).toBe("Stopped because another index failed, and all must succeed");
});

test("unless it keeps going", () => {
  const play = fanOut("x\ny\nz", { keepsGoing: true }).end("a1", "failed").end("a0", "failed");
  expect(play.state.steps[0].ending).toBeUndefined();
  expect(play.end("a2", "succeeded", { R: "z" }).state.why.message).toMatch(/^Step a: 2 of 3 indexes failed. Index 0/);
});

test.each([
  ["a cancel", canceled, {}, "Canceled: Canceled Canceled NothingFailed Succeeded"],
  [
    "a timeout, under the old rules,",
    {},
    { runMs: 1, hasOldRules: true },
    "Failed: RunTimeout RunTimeout RunTimeout Succeeded",
  ],
])("after %s only Always steps run", (_name, facts, pipeline, want) => {
  const play = new Play({ a: {}, b: {}, c: { when: "Failure" }, d: { when: "Always" } }, pipeline);
  play.show("a0", { ended: false });
  expect(play.decide(facts).end("a0").end("d0").outline).toBe(want);
});

test("they then get ten minutes", () => {
  const play = new Play({ a: { when: "Always" } });
  play.show("a0", { ended: false });
  play.now = 600_000;
  expect(play.decide().outline).toBe("Running: Running");
  expect(play.decide(canceled).end("a0").outline).toBe("Failed: AttemptTimeout");
});

test.each([
  ["a cancel", canceled, {}],
  ["a timeout", {}, { runMs: 1 }],
])("after %s, a handler that waits for admission is given up", (_name, facts, pipeline) => {
  const play = new Play({ a: { when: "Always", plan: { timeouts: { attemptMs: 20_000 } } } }, pipeline);
  play.show("a0", { ended: false, startedAt: undefined, suspended: true });
  expect(play.decide(facts).state.steps[0].attempts[0].verdict).toBeUndefined();
  play.now = 20_000;
  expect(play.decide().end("a0").outline).toBe("Failed: PendingTimeout");
});

test("a Failure step runs after a timeout, and a later cancel stops it", () => {
  const play = new Play({ a: {}, b: {}, c: { when: "Failure" } }, { runMs: 1 });
  play.show("a0", { ended: false });
  expect(
    play
      .decide()
      .end("a0")
      .state.steps.map(({ phase }) => phase),
  ).toEqual(["Failed", "Canceled", "Pending"]);
  play.show("c0", { ended: false });
  expect(play.decide().state.steps[2].phase).toBe("Running");
  expect(play.decide(canceled).end("c0").outline).toBe("Failed: RunTimeout RunTimeout Canceled");
});

test("a timeout that finds only handlers left does not fail a run that is then deleted", () => {
  const play = new Play({ a: {}, b: { when: "Always" } }, { runMs: 60_000 });
  play.end("a0").show("b0", { ended: false });
  play.now = 60_000;
  expect(play.decide().state.ending.why.reason).toBe("RunTimeout");
  expect(play.decide(deleted).end("b0").outline).toBe("Canceled: Succeeded Deleted");
});

test("a Failure step also runs if the timeout falls between two steps", () => {
  const play = new Play({ a: {}, b: {}, c: { when: "Failure" } }, { runMs: 1 });
  expect(play.end("a0").end("c0").outline).toBe("Failed: Succeeded RunTimeout Succeeded");
});

test.each([
  ["succeeded", "Running: Succeeded ConditionFalse Succeeded Starting"],
  ["failed", "Failed: Error NeedFailed NeedFailed NeedFailed"],
])("a NoFailure step and its followers pass a skip, but no failure (%s)", (verdict, want) => {
  const play = new Play({ a: {}, b: { if: "GO" }, c: { when: "NoFailure" }, d: {} }, { parameters: { GO: "false" } });
  expect(play.end("a0", verdict).end("c0").outline).toBe(want);
});

test("under the old rules an if is spelt exactly", () => {
  const play = new Play({ a: { if: "GO" } }, { parameters: { GO: "True" }, hasOldRules: true });
  expect(play.outline).toBe("Failed: InvalidCondition");
});

test.each([
  [undefined, "Failed: Error NoOutput"],
  [[{ kind: "ConfigMap", name: "token" }], "Failed: Error NoOutput"],
  [[{ kind: "Secret", name: "token" }], "Running: Error Starting"],
])("a step that reads an output runs only if this run wrote it (%j)", (outputs, want) => {
  const play = new Play({ a: {}, b: { when: "Failure", reads: [{ kind: "Secret", name: "token" }] } });
  play.state = { ...play.state, outputs };
  expect(play.end("a0", "failed").outline).toBe(want);
});

test("a handler has the last value that any attempt of each index wrote, and the run's results have none", () => {
  const make = { keysFrom: "KEYS", gives: ["VM"], ofFailures: true, plan: { keepsGoing: true } };
  const clean = { when: "Always", keysFrom: "VM", keyFormat: "indexResults" };
  const play = new Play({ make, clean }, { parameters: { KEYS: "x\ny\nz" } });
  for (const pod of ["make1", "make2"]) play.show(pod, { ended: false });
  play.end("make0", "succeeded", { VM: "vm-x" }).end("make1", "failed", { written: {} });
  expect(play.end("make2", "failed").state.steps[1].phase).toBe("Queued");
  const { steps, results } = play.end("make2", "failed", { VM: "vm-z" }).state;
  expect(partialResultsOf(steps[0], play.pipeline.steps[0].plan)).toEqual({ VM: '["vm-x",null,"vm-z"]' });
  expect([steps[1].indexes, results]).toEqual([2, undefined]);
});

test.each([
  ["failed", { written: { A: "a", B: "b".repeat(40_000) } }],
  ["succeeded", { written: { A: "a" }, problem: { reason: "ResultMissing", message: "" } }],
])("it gets one result although another is unfit (%s)", (verdict, left) => {
  const play = new Play({ a: { gives: ["A", "B"], ofFailures: true }, b: { when: "Failure" } }).end(
    "a0",
    verdict,
    left,
  );
  expect(partialResultsOf(play.state.steps[0], play.pipeline.steps[0].plan)).toEqual({ A: "a" });
});

test("a deletion skips handlers", () => {
  const play = new Play({ a: {}, b: { when: "Always" } });
  expect(play.decide(deleted).end("a0").outline).toBe("Canceled: Deleted Deleted");
});

test("a cancel that cuts no step short changes nothing", () => {
  const play = new Play({ a: {}, b: { when: "Always" } }).end("a0");
  expect(play.decide(canceled).end("b0").state.phase).toBe("Succeeded");
});

test("a step whose save hangs holds up no other", () => {
  const play = new Play({ a: { plan: { collect: "onSuccess" } }, b: { needs: [] }, c: {} }).end("a0");
  play.show("b0", { verdict: "succeeded", ended: true });
  play.decide({}, new Map([["a", { underway: { task: "saveOutputs", since: 0 }, replies: {} }]]));
  expect(play.actions.map(({ kind, step }) => step ?? kind)).toEqual(["storeState", "c"]);
});

test("100 steps whose 2,000 attempts fail with long messages stay within their share of the status", () => {
  const names = Array.from({ length: 100 }, (_, n) => `step-${n}-`);
  const play = new Play(Object.fromEntries(names.map((name) => [name, { needs: [], plan: { indexes: 20 } }])));
  const why = { reason: "Error", message: "界".repeat(4096) };
  for (const { name } of attemptsOf(play.state)) play.show(name, { verdict: "failed", why, ended: false });
  expect(Buffer.byteLength(JSON.stringify(play.decide().state))).toBeLessThan(2000 * 200 + 100 * 1024 + 128 * 1024);
});

const lint = { allowFailure: { gives: ["FLAG", "Secret report"] }, gives: ["FLAG"] };

test("an allowed failure is a success for followers, handlers and the run, whose message names it", () => {
  const play = new Play({ lint, deploy: {}, undo: { needs: ["lint", "deploy"], when: "Failure" } });
  expect(play.end("lint0", "failed").end("deploy0").outline).toBe("Succeeded: Error Succeeded NothingFailed");
  expect(play.state.why.message).toBe("1 of 3 steps succeeded. Failed, as allowed: lint. Skipped: undo");
});

test.each([
  [{ if: "FLAG" }, "NoResult"],
  [{ keysFrom: "FLAG" }, "NoResult"],
  [{ reads: [{ kind: "Secret", name: "report" }] }, "NoOutput"],
  [{ reads: [{ kind: "Secret", name: "report", isInherited: true }] }, "NoOutput"],
])("after an allowed failure, a follower with %j fails", (follower, reason) => {
  const play = new Play({ lint, follower }).end("lint0", "failed");
  expect([play.outline, play.state.why.message]).toEqual([
    `Failed: Error ${reason}`,
    expect.stringMatching(/^Step follower: .*step lint failed/),
  ]);
});

test("a step that may fail and succeeds gives its followers what they read", () => {
  const report = { kind: "Secret", name: "report", isInherited: true };
  const play = new Play({ lint, follower: { if: "FLAG", reads: [report] } }).end("lint0", "succeeded", {
    FLAG: "true",
  });
  expect(play.outline).toBe("Running: Succeeded Starting");
});

test.each([
  ["nothing of an allowed failure", {}, {}],
  ["what a step that may fail wrote before the run's timeout", { now: 99 }, { FLAG: "true" }],
])("a handler gets %s", (_name, facts, want) => {
  const play = new Play({ lint: { ...lint, ofFailures: true }, undo: { when: "Failure" } }, { runMs: 50 });
  const [step] = play.decide(facts).end("lint0", "failed", { FLAG: "true" }).state.steps;
  expect(partialResultsOf(step, play.pipeline.steps[0].plan)).toEqual(want);
  expect(Object.keys(step.partial.results)).toEqual(Object.keys(want));
});

test("neither the run's timeout nor a missing approval is an allowed failure", () => {
  expect(new Play({ lint }, { runMs: 5 }).decide({ now: 9 }).end("lint0", "failed").outline).toBe("Failed: RunTimeout");
  const play = new Play({ lint });
  play.state = { ...play.state, steps: [{ ...play.state.steps[0], unapproved: true }] };
  expect(play.end("lint0", "failed").outline).toBe("Failed: Error");
});
