import { expect, test } from "vitest";
import { errandSpec } from "../../api/errand/spec.js";
import { workProblem } from "./problems.js";
import { stepsProblem, unclearSkips } from "./step-problems.js";
import { taskNamed, tasksOf } from "./tasks.js";
import { podInputs, revisionInputs } from "./work.js";

const script = { runtime: "shell", source: "true" };
const reader = { script: { ...script, envFrom: [{ secretRef: { name: "token" } }] } };
const writer = { outputs: [{ secret: "token" }] };
const always = { secret: "log", when: "Always" };
const names = (prefix, length) => Array.from({ length }, (_, at) => `${prefix}${at}`);
const writing = (prefix, count) => ({ outputs: names(prefix, count).map((secret) => ({ secret })) });
const specOf = (steps, more = {}) =>
  errandSpec.parse({ steps: Object.entries(steps).map(([name, step]) => ({ name, script, ...step })), ...more });

test.each([
  [{ a: { needs: ["x"] } }, "spec.steps[0].needs: there is no step x"],
  [{ a: { needs: ["a"] } }, "spec.steps[0].needs: step a needs itself"],
  [
    { a: { needs: ["c"] }, b: {}, c: {} },
    "spec.steps[1].needs: steps b and a need each other, directly or not. A step without needs follows the one before it",
  ],
  [{ a: { when: "Failure" } }, "spec.steps[0].when: step a needs no step"],
  [{ a: {}, b: { when: "Failure" }, c: {} }, "spec.steps[2]: step c could never run"],
  [
    { a: {}, b: { when: "Failure" }, c: { when: "Always" }, d: {} },
    "step d could never run, since it needs b, which runs only after a failure. Set its needs to steps other than b",
  ],
  [
    { a: { allowFailure: true, outputs: [{ secret: "token" }, always] } },
    "spec.steps[0].outputs: with allowFailure a step that fails has no outputs",
  ],
  [{ a: { results: ["R"] }, b: { results: ["R"] } }, "spec.steps[1].results: R is already a result of step a"],
  [{ a: { results: ["P"] } }, "spec.steps[0].results: P is already a parameter"],
  [{ a: { if: "R" } }, "spec.steps[0].if: R is no parameter, and no step declares it"],
  [{ a: { parallel: { keysFrom: "R" } }, b: { results: ["R"] } }, "keysFrom: R is a result of step b, which does not"],
  [{ a: { results: ["R"], parallel: { count: 2 } }, b: { if: "R" } }, "spec.steps[1].if: R is a JSON array"],
  [{ a: { if: "S" } }, "spec.steps[0].if: S is a secret parameter"],
  [{ a: { parallel: { keysFrom: "S" } } }, "spec.steps[0].parallel.keysFrom: S is a secret parameter"],
  [{ a: {}, b: { when: "Always", undoes: ["x"] } }, "spec.steps[1].undoes: there is no step x"],
  [{ a: { when: "Always", undoes: ["a"] } }, "spec.steps[0].undoes: step a undoes itself"],
  [{ a: writer, b: writer }, "spec.steps[1].outputs: step a writes Secret token too"],
  [{ a: writer, b: reader }, "spec.concurrency: Secret token passes between steps"],
  [{ a: { parallel: { count: 1000 }, retry: { maxAttempts: 2 } }, b: {} }, "make 2001 attempts over all steps"],
  [{ a: {}, b: { script: undefined, template: {} } }, "spec.steps[1].template"],
])("%j is refused", (steps, message) => {
  const spec = specOf(steps, { parameters: [{ name: "P" }, { name: "S", type: "secret" }], concurrency: { limit: 2 } });
  expect(workProblem(spec)?.message).toContain(message);
});

test.each([
  [
    "100 results",
    (more) => ({
      a: { results: names("A", 50) },
      b: { results: names("B", 49) },
      c: { results: names("C", 1 + more) },
    }),
    "spec.steps: declares 101 results; the limit is 100",
  ],
  [
    "32 outputs",
    (more) => ({ ...Object.fromEntries([..."abcd"].map((name) => [name, writing(name, 8)])), e: more ? writer : {} }),
    "spec.steps: has 33 outputs; the limit is 32",
  ],
])("the steps may have %s between them", (_name, stepsWith, message) => {
  const problemWith = (more) => stepsProblem(specOf(stepsWith(more), { parameters: [{ name: "P" }] }));
  expect(problemWith(0)).toBeUndefined();
  expect(problemWith(1)).toMatchObject({ reason: "InvalidSteps", message });
});

test("runs that pass a Secret may not overlap under Allow either", () => {
  const spec = specOf({ a: writer, b: reader }, { concurrency: { policy: "Allow" } });
  expect(workProblem(spec)?.message).toContain("runs must not overlap");
});

test("a Job, a call and a pause do not have the Errand's retry", () => {
  const template = { spec: { containers: [{ name: "a", image: "a" }] } };
  const works = [
    { template },
    { jobTemplate: { spec: { template } } },
    { errand: { name: "other" } },
    { approval: {} },
  ];
  const steps = works.map((work, place) => ({ name: `s${place}`, ...work }));
  const tasks = tasksOf(errandSpec.parse({ steps, retry: { maxAttempts: 3, disruptions: 2 } }));
  expect(tasks.map(({ retry }) => [retry.maxAttempts, retry.disruptions])).toEqual([
    [3, 2],
    [1, undefined],
    [1, undefined],
    [1, undefined],
  ]);
});

test("no other step stands in for one that the work lacks", () => {
  expect(() => taskNamed(specOf({ a: {} }), "b")).toThrow("the work has no step b");
});

test("a step may need one that is written after it, and has the Errand's retry and timeouts unless it sets its own", () => {
  const own = { needs: [], retry: {}, timeouts: { attempt: "1m" } };
  const spec = specOf({ a: { needs: ["b"] }, b: own }, { retry: { maxAttempts: 3 }, timeouts: { attempt: "1h" } });
  expect(workProblem(spec)).toBeUndefined();
  expect(tasksOf(spec)).toMatchObject([
    { name: "b", retry: { maxAttempts: 1 }, timeouts: { attempt: "1m", pending: "15m" } },
    { name: "a", retry: { maxAttempts: 3 }, timeouts: { attempt: "1h" } },
  ]);
});

test("a Secret holds the run only if it is read before it is written, and never triggers it", () => {
  const [passed, rotated] = [specOf({ a: writer, b: {}, c: reader }), specOf({ a: reader, b: writer })];
  expect([passed, rotated].map((spec) => podInputs(spec).length)).toEqual([0, 1]);
  expect([passed, rotated].flatMap(revisionInputs)).toEqual([]);
});

test("a handler needs every step before it, but not in a run that release 1.x froze", () => {
  const spec = specOf({ a: {}, b: { needs: [] }, c: { when: "Always" }, d: { when: "NoFailure" } });
  const needsIn = (work) => tasksOf(work).map(({ needs }) => needs.join(""));
  expect(needsIn(spec)).toEqual(["", "", "ab", "c"]);
  expect(needsIn({ ...spec, errandUid: "u", rules: 2 })).toEqual(["", "", "ab", "c"]);
  expect(needsIn({ ...spec, errandUid: "u" })).toEqual(["", "", "b", "c"]);
});

test("what a handler reads is no part of the revision, whichever steps it needs", () => {
  const withNeeds = (needs) => specOf({ a: writer, b: { needs: [] }, c: { ...reader, when: "Always", needs } });
  expect([undefined, ["b"]].map(withNeeds).flatMap(revisionInputs)).toEqual([]);
});

test.each([
  { a: {}, b: { when: "Failure" }, c: { when: "NoFailure" }, d: {} },
  { a: { results: ["R"], parallel: { count: 2 } }, b: { parallel: { keysFrom: "R" } } },
  { a: { allowFailure: true }, b: { allowFailure: true, ...writer }, c: { outputs: [always] } },
])("%j is accepted", (steps) => {
  expect(workProblem(specOf(steps))).toBeUndefined();
});

test.each([
  [{ b: {}, c: {} }, ["spec.steps[1]: step b is skipped whenever a is. Set when: NoFailure"]],
  [{ b: { if: "Q" } }, ["step b is skipped whenever a is"]],
  [{ b: { when: "Always" }, c: {} }, ["step c is skipped whenever a is"]],
  [{ b: { if: "P" } }, []],
  [{ b: { needs: ["a"] } }, []],
  [{ b: { when: "Success" } }, []],
  [{ b: { when: "NoFailure" }, c: {} }, []],
])("after an if, %j is asked about in %j", (steps, messages) => {
  const asked = unclearSkips(specOf({ a: { if: "P" }, ...steps }));
  expect(asked).toMatchObject(
    messages.map((message) => ({ reason: "UnclearSkip", message: expect.stringContaining(message) })),
  );
});
