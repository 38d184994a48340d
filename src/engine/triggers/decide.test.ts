import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  activeRun,
  because,
  definitionFacts,
  finishedRun,
  inputsAt,
  minutelySchedule,
  queuedRun,
  servedAt,
  unstartedRun,
} from "../../../test/support/engine.js";
import { absorb, isRecorded } from "./absorb.js";
import { chainsOf, holdOn } from "./chain.js";
import { noteHandled } from "./cursors.js";
import { decideDefinition } from "./decide.js";
import { isNeedless, remember } from "./due.js";
import { prune } from "./history.js";
import { knownOnly } from "./revision.js";

/** One definition in a cluster that has only what the engine stores. Each method is one write, or one reconcile. */
class Cluster {
  now = 1000;
  input = "A";
  keyId = "k";
  memory = {};
  runs = [];
  /** The input and key of each run that started. */
  started = [];
  #logicalTime = 0;

  constructor(definition) {
    this.definition = { createdAt: 0, ...definition };
  }

  get inputs() {
    const { once } = this.definition;
    const digest = this.input && `${this.keyId}:${this.input}`;
    return {
      revision: { keyId: this.keyId, parts: { input: digest } },
      once: once && { key: once.key, edit: once.edit },
    };
  }

  facts(stored = this.memory) {
    const { definition, runs, inputs } = this;
    const facts = { definition, runs, inputs, memory: absorb(stored, runs, definition, this.now) };
    return { ...facts, memory: remember(facts) };
  }

  /** With `crash`, the run is made but the status is not written. */
  reconcile(crash = false) {
    const ask = (memory) => decideDefinition(this.facts(memory), { now: this.now, upSince: 0 }, () => this.hold);
    let decision = ask(this.memory);
    const { trigger } = decision;
    if (trigger) {
      const name = `run-${trigger.sequence}`;
      if (!this.runs.some((run) => run.name === name))
        this.runs.push({ name, trigger, state: { phase: "Queued", steps: [] } });
      decision = ask(noteHandled(decision.memory, trigger));
    }
    if (!crash) this.memory = JSON.parse(JSON.stringify(decision.memory));
    return decision.standing.readiness;
  }

  start() {
    const run = this.runs.find(({ state }) => !state.finish);
    if (!run || run.state.start) return;
    const logicalTime = ++this.#logicalTime;
    if (isNeedless(run, this.facts())) {
      run.state = { ...run.state, phase: "Skipped", finish: { at: this.now, logicalTime } };
      return;
    }
    const claim = { logicalTime, inputs: { ...this.inputs, revision: knownOnly(this.inputs.revision) } };
    run.state = { ...run.state, phase: "Running", start: { at: this.now, logicalTime, gates: [] }, claim };
    this.started.push(this.definition.once?.key ?? this.input);
  }

  finish(phase = "Succeeded") {
    const run = this.runs.find(({ state }) => state.start && !state.finish);
    if (run) run.state = { ...run.state, phase, finish: { at: this.now, logicalTime: ++this.#logicalTime } };
  }

  /** History of 0: a run goes as soon as its finalizer lets it. */
  prune() {
    this.runs = this.runs.filter(
      (run) => !run.state.finish || !isRecorded(this.memory, run, this.definition, this.now),
    );
  }

  settle(phase) {
    for (let i = 0; i < 4; i++) {
      this.reconcile();
      this.start();
      this.finish(phase);
      this.prune();
    }
    return this.reconcile();
  }
}

const once = (key, edit = "") => ({ key, edit, until: "succeeded" });

describe("onChange", () => {
  test.each([
    ["runs A, B, A each time", ["B", "A"], ["A", "B", "A"]],
    ["takes an input that goes missing and returns as no change", ["", "A"], ["A"]],
    ["notices a change across an absence", ["", "B"], ["A", "B"]],
  ])("%s", (_name, inputs, want) => {
    const cluster = new Cluster({ onChange: {} });
    for (const input of ["A", ...inputs]) Object.assign(cluster, { input }).settle();
    expect(cluster.started).toEqual(want);
  });

  test("runs again if the input changed and changed back under a run", () => {
    const cluster = new Cluster({ onChange: {} });
    cluster.reconcile();
    cluster.start();
    Object.assign(cluster, { input: "B", hold: { reason: "Held", message: "" } }).reconcile();
    Object.assign(cluster, { input: "A", hold: undefined }).settle();
    expect(cluster.started).toEqual(["A", "A"]);
  });

  test("runs nothing when a refused spec is put back as it was", () => {
    const cluster = new Cluster({ onChange: {} });
    cluster.settle();
    const { runs, memory } = cluster;
    const definition = { ...cluster.definition, problem: { reason: "Invalid", message: "" } };
    cluster.memory = remember({ definition, runs, memory, inputs: { revision: { keyId: "k", parts: {} } } });
    cluster.settle();
    expect(cluster.started).toEqual(["A"]);
  });

  test("takes a new baseline when the key is lost", () => {
    const cluster = new Cluster({ onChange: {} });
    cluster.settle();
    expect(Object.assign(cluster, { keyId: "other" }).settle().state).toBe("ready");
    Object.assign(cluster, { input: "B" }).settle();
    expect(cluster.started).toEqual(["A", "B"]);
  });

  test("waits for quiet, but not for ever", () => {
    const cluster = new Cluster({ onChange: {}, debounce: { quietMs: 10, maxMs: 100, of: "changes" } });
    cluster.settle();
    for (let step = 0; step <= 20; step++) Object.assign(cluster, { now: 2000 + step * 5, input: `${step}` }).settle();
    expect(cluster.started).toEqual(["A", "20"]);
  });

  test("over any interleaving with crashes, the last change runs, is never Ready early, and nothing runs unprovoked", () => {
    const step = fc.constantFrom("A", "B", "C", "reconcile", "reconcile", "crash", "start", "finish", "fail", "prune");
    fc.assert(
      fc.property(fc.array(step, { maxLength: 80, size: "max" }), (steps) => {
        const cluster = new Cluster({ onChange: {} });
        let changes = 1;
        for (const name of steps) {
          if (name.length === 1) changes += Number(cluster.input !== name);
          if (name.length === 1) cluster.input = name;
          else if (name === "fail") cluster.finish("Failed");
          else if (name !== "reconcile" && name !== "crash") cluster[name]();
          else if (cluster.reconcile(name === "crash").state === "ready")
            expect(cluster.started.at(-1)).toBe(cluster.input);
        }
        expect(cluster.settle().state).not.toBe("reconciling");
        expect(cluster.started.at(-1)).toBe(cluster.input);
        expect(cluster.started.length).toBeLessThanOrEqual(changes);
        expect(cluster.runs).toEqual([]);
      }),
      { numRuns: 1000 },
    );
  });
});

describe("once", () => {
  test("stalls after a failure until an edit", () => {
    const cluster = new Cluster({ once: once("v1") });
    expect(cluster.settle("Failed").state).toBe("stalled");
    cluster.definition.once = once("v1", "edited");
    expect(cluster.settle().state).toBe("ready");
    expect(cluster.started).toEqual(["v1", "v1"]);
  });

  test("remembers the last 100 keys", () => {
    const cluster = new Cluster({});
    for (const key of [...Array(101).keys(), 1, 0]) {
      cluster.definition.once = once(`${key}`);
      cluster.settle();
    }
    expect(cluster.started.slice(100)).toEqual(["100", "0"]);
  });

  test("over any interleaving with crashes and rollbacks, no key runs twice and the last one has run", () => {
    const step = fc.constantFrom("1", "2", "3", "reconcile", "crash", "start", "finish", "prune");
    fc.assert(
      fc.property(fc.array(step, { maxLength: 80, size: "max" }), (steps) => {
        const cluster = new Cluster({ once: once("1") });
        for (const name of steps) {
          if (name.length === 1) cluster.definition.once = once(name);
          else if (name === "crash") cluster.reconcile(true);
          else cluster[name]();
        }
        expect(cluster.settle().state).toBe("ready");
        expect(cluster.started).toContain(cluster.definition.once.key);
        expect(cluster.started).toEqual([...new Set(cluster.started)]);
      }),
      { numRuns: 1000 },
    );
  });
});

describe("a chain", () => {
  const graphOf = (upstreams) => ({ nameOf: (name) => name, upstreamsOf: (name) => [...(upstreams[name] ?? "")] });

  test.each([
    ["a diamond is no cycle", { a: "bc", b: "d", c: "d" }, undefined],
    ["being downstream of a cycle is none", { a: "b", b: "c", c: "b" }, undefined],
    ["a cycle names its members in the order they feed each other", { a: "c", b: "a", c: "b" }, "a -> b -> c -> a"],
    ["waiting for itself is one", { a: "a" }, "a -> a"],
  ])("%s", (_name, upstreams, want) => {
    const chains = chainsOf(new Map(Object.entries(upstreams).map(([name, names]) => [name, [...names]])));
    expect(chains.cycleThrough("a")?.message.match(/: (.*)\. /)[1]).toBe(want);
  });

  test.each([
    ["settled", undefined],
    ["busy", "WaitingForUpstream"],
    ["failed", "UpstreamFailed"],
  ])("a %s grandparent gives the hold %s", (influence, want) => {
    expect(holdOn("a", graphOf({ a: "b", b: "c" }), (name) => (name === "c" ? influence : "settled"))?.reason).toBe(
      want,
    );
  });
});

test("history keeps the newest of each outcome, and none past its time", () => {
  const phases = ["Succeeded", "Failed", "Canceled", "Succeeded", "Skipped", "Succeeded"];
  const runs = phases.map((phase, i) => ({
    name: `${i}`,
    state: { phase, finish: { at: i * 10, logicalTime: i + 1 } },
  }));
  const active = { name: "active", state: { phase: "Running" } };
  const { expired, wakeAt } = prune([active, ...runs], { succeeded: 3, failed: 1, skipped: 0, ttlMs: 100 }, 105);
  expect([expired.map(({ name }) => name), wakeAt]).toEqual([["4", "1", "0"], 120]);
});

test("missed slots are stored before any run is made, also one for a key that is due", () => {
  const calendar = {
    next: (after) => after - (after % 60_000) + 60_000,
    count: (after, until) => Math.floor(until / 60_000) - Math.floor(after / 60_000),
  };
  const schedule = { calendar, fingerprint: "f", since: 0, catchUp: { limit: 1, withinMs: 600_000, keep: "newest" } };
  const cluster = new Cluster({ once: once("v1"), schedule });
  cluster.now = 345_000;
  cluster.reconcile();
  expect([cluster.runs, cluster.memory.missed, cluster.memory.owedSlots]).toEqual([[], 4, [300_000]]);
  cluster.reconcile();
  expect(cluster.runs.map(({ name }) => name)).toEqual(["run-1"]);
});

describe("one decision", () => {
  const decideAt = (now, given, hold) => decideDefinition(definitionFacts(given), { now, upSince: 0 }, () => hold);
  const changed = (definition, memory, others) => ({
    definition: { onChange: {}, ...definition },
    memory: { served: servedAt("a"), ...memory },
    inputs: inputsAt("b"),
    ...others,
  });
  const debounce = { quietMs: 10, maxMs: 100, of: "changes" };

  test.each([
    [
      changed({ baselineAt: 70 }, { served: undefined }),
      "Debouncing",
      "The first revision; waiting for the inputs applied with it",
      70,
    ],
    [
      changed({ suspended: true, resumesAt: 80 }),
      "Suspended",
      "Secret db changed; it runs when the suspension ends",
      80,
    ],
    [changed({ debounce }), "Debouncing", "Secret db changed; waiting for further changes", 60],
    [
      changed({}, { requests: { open: true } }),
      "Requested",
      "Secret db changed; waiting for the request to be reset",
      undefined,
    ],
    [
      changed({ singleRun: true }, {}, { runs: [finishedRun(0, "Failed"), activeRun(1)] }),
      "RunActive",
      "Secret db changed; waiting for the present run to finish",
      undefined,
    ],
  ])("a due run waits (%#)", (given, reason, message, wakeAt) => {
    const decision = decideAt(50, given);
    expect([decision.trigger, decision.standing.readiness.why, decision.wakeAt]).toEqual([
      undefined,
      { reason, message },
      wakeAt,
    ]);
  });

  test("a run is due when its window closes, with the next number and the finished rollouts", () => {
    const { pending } = decideAt(50, changed({ debounce })).memory;
    const inputs = inputsAt("b", { rollouts: { api: "1", web: "" } });
    const given = changed(
      { debounce, singleRun: true, baselineAt: 0 },
      { pending, sequence: 4 },
      { inputs, runs: [finishedRun(0, "Failed")] },
    );
    const cause = { type: "Change", message: "Secret db changed" };
    expect(decideAt(60, given).trigger).toEqual({ cause, at: 60, sequence: 5, rollouts: { api: "1" } });
    const held = decideAt(60, given, because("UpstreamFailed"));
    expect([held.trigger, held.memory.pending, held.standing.readiness.why]).toEqual([
      undefined,
      pending,
      because("UpstreamFailed"),
    ]);
  });

  test.each([
    ["a problem", changed({ problem: because("Invalid") }), false],
    ["a queued run that it can share", changed({}, {}, { runs: [queuedRun({ trigger: { sequence: 1 } })] }), false],
    ["a run under way", changed({}, {}, { runs: [activeRun(1)] }), true],
  ])("whether a change makes a run beside %s", (_name, given, want) => {
    expect(decideAt(50, given).trigger !== undefined).toBe(want);
  });

  test.each([
    [{}, {}, 50, undefined, undefined],
    [{ createdAt: 10, overdueMs: 40 }, {}, 49, false, 50],
    [{ createdAt: 10, overdueMs: 40 }, {}, 50, true, undefined],
    [{ overdueMs: 40 }, { lastSuccessAt: 30 }, 50, false, 70],
    [{ overdueMs: 40, suspended: true }, {}, 50, false, undefined],
  ])("whether %j after %j is overdue at %i", (definition, memory, now, overdue, wakeAt) => {
    const decision = decideAt(now, { definition, memory });
    expect([decision.standing.overdue, decision.wakeAt]).toEqual([overdue, wakeAt]);
  });

  test("it wakes when a queued run is to start", () => {
    expect(
      decideAt(50, { runs: [unstartedRun(1, "Canceled", { startAfter: 60 }), queuedRun({ startAfter: 70 })] }).wakeAt,
    ).toBe(70);
  });

  test("missed slots are stored before any run is made", () => {
    const given = changed({ schedule: minutelySchedule({ since: 0 }) });
    expect(decideAt(290_000, given)).toMatchObject({ trigger: undefined, memory: { missed: 3, owedSlots: [240_000] } });
  });

  test("a clock that went back is the reason only where nothing else is", () => {
    const [schedule, memory] = [minutelySchedule(), { lastSlot: 600_000 }];
    const reasonOf = (definition, others) => {
      const { standing, wakeAt } = decideAt(
        0,
        { definition: { schedule, ...definition }, memory: { ...memory, ...others } },
        because("Held"),
      );
      return [standing.readiness.state, standing.readiness.why.reason, standing.warning.reason, wakeAt];
    };
    expect(reasonOf({})).toEqual(["ready", "ClockWentBack", "ClockWentBack", 600_000]);
    expect(reasonOf({}, { requests: { made: 1, served: 0 } })).toEqual(["ready", "Held", "ClockWentBack", 600_000]);
    expect(reasonOf({ problem: because("Invalid") })).toEqual(["stalled", "Invalid", "ClockWentBack", 600_000]);
  });
});
