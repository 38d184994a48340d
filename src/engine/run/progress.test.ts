import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { attemptWith, because, podPlan, startedStep } from "../../../test/support/engine.js";
import { NO_RETRY } from "../../model/plan.js";
import { rulesOf } from "./kinds/workload.js";
import { advance, bounded, conclusion, refuse } from "./progress.js";
import { vanished } from "./workload.js";

const plan = rulesOf({ kind: "Pod", indexes: 1, parallelism: 1, until: "AllSucceed", retry: NO_RETRY, timeouts: {} });
const retry = { maxAttempts: 4, delayMs: 100, backoff: 3, maxDelayMs: 500, exceptExitCodes: [9] };
const started = { phase: "Queued", start: { at: 0, logicalTime: 1, gates: [] }, attempts: [] };
const canceled = { outcome: "Canceled", why: { reason: "Canceled", message: "" } };
const nameOf = ({ index, number }) => `${index}.${number}`;
const attempt = (number, more) => ({ index: 0, number, name: `0.${number}`, createdAt: 0, uid: "u", ...more });
const failed = (number, more) => attempt(number, { verdict: "failed", endedAt: 1000, ...more });
const live = { uid: "u", startedAt: 10, ended: false };

test.each([
  ["begins the first attempt", {}, { attempts: ["0.1"] }],
  ["waits out the delay", { attempts: [failed(1)], plan: { retry } }, { attempts: ["0.1 failed"], wakeAt: 1100 }],
  ["backs off", { attempts: [failed(2)], plan: { retry } }, { attempts: ["0.2 failed"], wakeAt: 1300 }],
  ["caps the delay", { attempts: [failed(3)], plan: { retry } }, { attempts: ["0.3 failed"], wakeAt: 1500 }],
  [
    "retries when the delay is over",
    { attempts: [failed(1)], plan: { retry }, now: 1100 },
    { attempts: ["0.1 failed", "0.2"] },
  ],
  [
    "never retries beside a pod that has not ended",
    { attempts: [attempt(1, { verdict: "lost" })], seen: live, plan: { retry }, now: 9000 },
    { attempts: ["0.1 lost"] },
  ],
  [
    "gives up on an excepted exit code",
    { attempts: [failed(1, { exitCode: 9 })], plan: { retry } },
    { attempts: ["0.1 failed"], outcome: "Failed" },
  ],
  [
    "counts a vanished pod as lost",
    { attempts: [attempt(1)], seen: vanished(attempt(1), "Pod") },
    { attempts: ["0.1 lost"], outcome: "Failed" },
  ],
  [
    "stops on a cancel, but does not end yet",
    { attempts: [attempt(1)], seen: live, interrupt: canceled },
    { attempts: ["0.1 stopped"] },
  ],
  [
    "lets a success win over a cancel",
    { attempts: [attempt(1)], seen: { ...live, verdict: "succeeded", ended: true }, interrupt: canceled },
    { attempts: ["0.1 succeeded"], outcome: "Succeeded" },
  ],
  [
    "does not believe a stopped pod that exits 0",
    { attempts: [attempt(1, { verdict: "stopped" })], seen: { ...live, verdict: "succeeded", ended: true } },
    { attempts: ["0.1 stopped"], outcome: "Failed" },
  ],
  [
    "times an attempt from its start",
    { attempts: [attempt(1)], seen: live, plan: { timeouts: { pendingMs: 5, attemptMs: 2000 } } },
    { attempts: ["0.1"], wakeAt: 2010 },
  ],
  [
    "stops one that is pending too long",
    { attempts: [attempt(1)], plan: { timeouts: { pendingMs: 1000 } } },
    { attempts: ["0.1 stopped"] },
  ],
  [
    "does not count a suspended Job as pending",
    {
      attempts: [attempt(1)],
      seen: { uid: "u", ended: false, suspended: true },
      plan: { timeouts: { pendingMs: 1000 } },
    },
    { attempts: ["0.1"] },
  ],
])("a run %s", (_name, { attempts = [], seen, now = 1000, interrupt, plan: changes }, want) => {
  const facts = { now, plan: { ...plan, ...changes }, interrupt, sighting: () => seen, nameOf };
  const { state, wakeAt } = advance({ ...started, attempts }, facts);
  const names = state.attempts.map(({ name, verdict }) => [name, verdict].join(" ").trim());
  expect({ attempts: names, wakeAt, outcome: conclusion(state)?.outcome }).toEqual(want);
});

test("whatever the order of events, no index overlaps itself, repeats a success or passes a limit", () => {
  const plans = fc.record({
    indexes: fc.integer({ min: 1, max: 6 }),
    parallelism: fc.integer({ min: 1, max: 6 }),
    until: fc.constantFrom("AllSucceed", "AnySucceeds"),
    retry: fc.integer({ min: 1, max: 3 }).map((maxAttempts) => ({ ...retry, maxAttempts })),
  });
  const events = fc.infiniteStream(fc.tuple(fc.nat(), fc.constantFrom("succeeded", "failed", "lost"), fc.boolean()));
  fc.assert(
    fc.property(plans, events, (changes, stream) => {
      const given = { ...plan, ...changes };
      const pods = new Map();
      let state = started;
      for (let now = 0; !conclusion(state); now += 250) {
        expect(now).toBeLessThan(100_000);
        const next = advance(state, { now, plan: given, sighting: ({ name }) => pods.get(name), nameOf }).state;
        const [pick, verdict, crash] = stream.next().value;
        // A crash loses the decision before it is stored.
        if (crash && now < 5000) continue;
        state = next;
        for (const { name, index } of state.attempts.filter(({ name }) => !pods.has(name))) {
          const earlier = [...pods.values()].filter((pod) => pod.index === index);
          expect(earlier.filter((pod) => !pod.ended || pod.verdict === "succeeded")).toEqual([]);
          expect(earlier.length).toBeLessThan(given.retry.maxAttempts);
          pods.set(name, { uid: name, index, ended: false });
        }
        const running = [...pods.values()].filter(({ ended }) => !ended);
        expect(running.length).toBeLessThanOrEqual(given.parallelism);
        Object.assign(running[pick % running.length] ?? {}, { verdict, ended: true });
      }
      const successes = state.attempts.filter(({ verdict }) => verdict === "succeeded").length;
      const enough = successes >= (given.until === "AllSucceed" ? given.indexes : 1);
      expect(conclusion(state).outcome).toBe(enough ? "Succeeded" : "Failed");
    }),
  );
});

test("2,000 failed attempts with long messages keep the state small", () => {
  const why = { reason: "Error", message: "é".repeat(4096) };
  const attempts = Array.from({ length: 2000 }, (_, i) => failed((i % 2) + 1, { index: i >> 1, why }));
  const facts = {
    now: 0,
    plan: { ...plan, indexes: 1000, retry: { ...retry, maxAttempts: 2 } },
    sighting: () => undefined,
    nameOf,
  };
  expect(Buffer.byteLength(JSON.stringify(advance({ ...started, attempts }, facts).state))).toBeLessThan(400_000);
});

test("a parallel run says how many indexes have succeeded", () => {
  const attempts = [
    attempt(1, { verdict: "succeeded", endedAt: 20 }),
    attempt(1, { index: 1 }),
    attempt(1, { index: 2 }),
  ];
  const sighting = ({ verdict }) => (verdict ? undefined : live);
  const facts = { now: 1000, plan: { ...plan, indexes: 3, parallelism: 3 }, nameOf, sighting };
  const { state } = advance({ ...started, attempts }, facts);
  expect(state.why).toEqual({ reason: "Running", message: "1 of 3 indexes have succeeded" });
});

describe("what a step says", () => {
  const interrupt = { outcome: "Canceled", why: because("Canceled", "Told to") };
  const error = because("Error", "Exit 3");
  const running = (index) => attemptWith(undefined, { index, startedAt: 1 });
  const advanced = (attempts, plan, { step, ...facts } = {}) =>
    advance(startedStep(attempts, step), {
      now: 5000,
      plan: rulesOf(podPlan(plan)),
      nameOf: () => "new",
      sighting: () => undefined,
      ...facts,
    }).state;
  const closing = { sighting: ({ index }) => (index === 0 ? { startedAt: 1, confirmBy: 6000 } : undefined), interrupt };

  test.each([
    [[], {}, {}, "Pending Starting: Pod new is starting"],
    [[running(0)], {}, {}, "Running Running: Pod p0-1 is running"],
    [
      [attemptWith("succeeded", { startedAt: 1, resumed: true })],
      { indexes: 2 },
      {},
      "Pending Starting: 1 of 2 indexes have succeeded",
    ],
    [[running(0)], { indexes: 2 }, {}, "Running Running: 0 of 2 indexes have succeeded"],
    [[running(0), attemptWith(undefined, { index: 1, why: error })], { indexes: 2 }, {}, "Running Error: Exit 3"],
    [
      [attemptWith("failed", { why: error })],
      { retry: { maxAttempts: 2, delayMs: 1000 } },
      {},
      "Pending RetryBackoff: Retrying at 1970-01-01T00:00:06Z. Exit 3",
    ],
    [
      [attemptWith("failed")],
      { retry: { maxAttempts: 2, delayMs: 1000 } },
      {},
      "Pending RetryBackoff: Retrying at 1970-01-01T00:00:06Z. The task failed",
    ],
    [[running(0)], {}, { interrupt }, "Running Ending: Told to; waiting for Pod p0-1 to end"],
    [[running(0)], { onlyWatches: true }, { interrupt }, "Running Ending: Told to"],
    [[running(0)], {}, closing, "Running Running: Pod p0-1 is running"],
    [[running(0), running(1)], { indexes: 2 }, closing, "Running Ending: Told to; waiting for Pod p0-1 to end"],
    [
      [running(0), attemptWith("succeeded", { index: 1 })],
      { indexes: 2 },
      closing,
      "Running Running: 1 of 2 indexes have succeeded",
    ],
    [[attemptWith("succeeded")], {}, {}, "Pending Saving: Finishing"],
    [
      [attemptWith("succeeded")],
      { collect: undefined, results: { names: [] } },
      {},
      "Pending Saving: Storing the results",
    ],
    [
      [attemptWith("succeeded")],
      { collect: "always" },
      { step: { why: error } },
      "Pending Saving: Storing the outputs",
    ],
    [
      [attemptWith("succeeded")],
      { collect: "always" },
      { step: { why: error, ending: interrupt } },
      "Pending Error: Exit 3",
    ],
  ])("case %#", (attempts, plan, facts, want) => {
    const { phase, why } = advanced(attempts, plan, facts);
    expect(`${phase} ${why.reason}: ${why.message}`).toBe(want);
  });

  test.each([
    ["succeeded", "AnySucceeds", "succeeded, and one is enough"],
    ["failed", "AllSucceed", "failed, and all must succeed"],
  ])("of an index that is stopped because another has %s", (verdict, until, cause) => {
    const { attempts } = advanced([attemptWith(verdict), running(1)], { indexes: 2, until }, { interrupt });
    expect(attempts[1]).toMatchObject({
      verdict: "stopped",
      why: because("NotNeeded", `Stopped because another index ${cause}`),
    });
  });

  test("of a refused create, which fails it only if that is final", () => {
    const step = startedStep([
      attemptWith(),
      attemptWith("stopped", { index: 1 }),
      attemptWith(undefined, { index: 2 }),
    ]);
    const refused = (final, given = step) =>
      refuse(given, new Map(["p0-1", "p1-1"].map((name) => [name, { ...error, final }])));
    const [, ...others] = step.attempts;
    expect(refused(false)).toEqual({ ...step, attempts: [attemptWith(undefined, { why: error }), ...others] });
    expect(refused(true)).toMatchObject({
      attempts: [{ verdict: "failed" }, ...others],
      ending: { outcome: "Failed", why: error },
    });
    expect(refused(true, { ...step, ending: interrupt }).ending).toBe(interrupt);
  });

  test("of only its newest failures in full", () => {
    const attempts = [{ why: error }, {}, { why: error }, { why: error }];
    expect(bounded(attempts, 2)).toEqual([{ why: because("Error", "") }, ...attempts.slice(1)]);
  });
});
