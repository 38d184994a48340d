import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { because, minutelySchedule } from "../../../test/support/engine.js";
import { noteHandled } from "./cursors.js";
import { decideSlots, mayBeCaughtUp, scheduleInForce } from "./schedule.js";

const every = (step, asked = { times: 0 }) => ({
  next: (after) => {
    asked.times++;
    return (Math.floor(after / step) + 1) * step;
  },
  count: (after, until) => Math.floor(until / step) - Math.floor(after / step),
});
const MINUTE = 60_000;
const catchUp = { limit: 2, withinMs: 60 * MINUTE, keep: "newest" };
const schedule = { calendar: every(MINUTE), fingerprint: "a", catchUp };
const seenAt = (minute, fingerprint = "a") => ({ schedule: { fingerprint, cursor: minute * MINUTE } });

/** Handles every slot that is due, as the operator does. */
function drain(given, stored, clock) {
  const slots = [];
  for (let memory = stored; ; ) {
    const decision = decideSlots(given, memory, clock);
    memory = decision.trigger ? noteHandled(decision.memory, decision.trigger) : decision.memory;
    if (decision.trigger) slots.push(decision.trigger.slot);
    else if (!memory.owedSlots && decision.nextSlot > clock.now) return { slots, memory };
  }
}

test.each([
  ["runs a slot that is due", {}, seenAt(9), { upSince: 0 }, [[10], undefined]],
  ["runs nothing past at first sight", {}, {}, {}, [[], undefined]],
  ["catches up since its creation", { since: 8.5 * MINUTE }, {}, {}, [[9, 10], undefined]],
  ["runs nothing past after an edit", { since: 0 }, seenAt(1, "b"), {}, [[], undefined]],
  ["catches up the newest and counts the rest", {}, seenAt(1), {}, [[9, 10], 7]],
  ["can catch up the oldest instead", { catchUp: { ...catchUp, keep: "oldest" } }, seenAt(1), {}, [[2, 3], 7]],
  ["catches up nothing too old", { catchUp: { ...catchUp, withinMs: MINUTE / 2 } }, seenAt(1), {}, [[10], 8]],
  ["with a limit of 0 still runs on time", { catchUp: { ...catchUp, limit: 0 } }, seenAt(1), { upSince: 0 }, [[10], 8]],
  ["repeats nothing when the clock goes back", {}, { ...seenAt(1), lastSlot: 20 * MINUTE }, {}, [[], undefined]],
])("a schedule %s", (_name, changes, memory, clock, want) => {
  const now = 10 * MINUTE + 500;
  const result = drain({ ...schedule, ...changes }, memory, { now, upSince: now, ...clock });
  expect([result.slots.map((slot) => slot / MINUTE), result.memory.missed]).toEqual(want);
});

test("a week of downtime on a per-second schedule asks the calendar about few slots", () => {
  const asked = { times: 0 };
  const now = 7 * 24 * 60 * MINUTE;
  const { slots, memory } = drain({ ...schedule, calendar: every(1000, asked) }, seenAt(0), { now, upSince: now });
  expect([slots, memory.missed]).toEqual([[now - 1000, now], 604_798]);
  expect(asked.times).toBeLessThan(100);
});

test("wherever the operator restarts, each slot runs once or is counted once", () => {
  const steps = fc.array(fc.tuple(fc.integer({ min: 1, max: 20 * MINUTE }), fc.boolean()), { minLength: 1 });
  fc.assert(
    fc.property(steps, fc.constantFrom(0, 1, 3, 1000), fc.constantFrom("newest", "oldest"), (gaps, limit, keep) => {
      const given = { ...schedule, catchUp: { ...catchUp, limit, keep } };
      let [memory, now, upSince] = [seenAt(0), 0, 0];
      const ran = [];
      for (const [gap, restart] of gaps) {
        now += gap;
        if (restart) upSince = now;
        const result = drain(given, JSON.parse(JSON.stringify(memory)), { now, upSince });
        memory = result.memory;
        ran.push(...result.slots);
      }
      const all = Array.from({ length: Math.floor(now / MINUTE) }, (_, i) => (i + 1) * MINUTE);
      expect(ran).toEqual(all.filter((slot) => ran.includes(slot)));
      expect(ran.length + (memory.missed ?? 0)).toBe(all.length);
      if (limit === 1000) expect(ran).toEqual(all);
    }),
  );
});

test.each([
  ["suspended or removed", undefined],
  ["edited", { ...schedule, fingerprint: "b" }],
])("slots that are owed count as missed once the schedule is %s", (_name, given) => {
  const now = 10 * MINUTE + 500;
  const owing = { ...seenAt(10), owedSlots: [9 * MINUTE, 10 * MINUTE], missed: 1 };
  const { trigger, memory } = decideSlots(given, owing, { now, upSince: 0 });
  expect([trigger, memory.owedSlots, memory.missed]).toEqual([undefined, undefined, 3]);
});

test("a clock that jumps a day ahead and back repeats no slot, and the schedule says why it is silent", () => {
  const day = 24 * 60 * MINUTE;
  const ahead = drain(schedule, seenAt(10), { now: day + 500, upSince: 0 });
  const back = decideSlots(schedule, ahead.memory, { now: 11 * MINUTE, upSince: 0 });
  expect([back.trigger, back.nextSlot]).toEqual([undefined, day + MINUTE]);
  expect(back.silence).toEqual({
    until: day,
    why: { reason: "ClockWentBack", message: expect.stringContaining("1970-01-02T00:00:00Z") },
  });
  expect(decideSlots(schedule, ahead.memory, { now: day, upSince: 0 }).silence).toBeUndefined();
});

describe("slots each minute", () => {
  const from = (cursor, others) => ({ schedule: { fingerprint: "f", cursor }, ...others });
  const decideAt = (now, memory, schedule = {}, upSince = 0) =>
    decideSlots(minutelySchedule(schedule), memory, { now, upSince });
  const trigger = (words, others) => ({
    cause: { type: "Schedule", message: `${words} 1970-01-01T00:01:00Z` },
    at: 60_000,
    slot: 60_000,
    ...others,
  });

  test("one on time runs, and one 30 s late is caught up", () => {
    expect(decideAt(89_999, from(0))).toEqual({ memory: from(0), trigger: trigger("Scheduled for"), nextSlot: 60_000 });
    const memory = from(60_000, { owedSlots: [60_000] });
    expect(decideAt(90_000, from(0))).toEqual({ memory, nextSlot: 120_000, mustStore: true });
    expect(decideAt(90_000, memory)).toEqual({ memory, trigger: trigger("Catching up the slot", { catchUp: true }) });
  });

  test("owed slots are missed once the schedule is gone", () => {
    expect(decideSlots(undefined, from(0, { owedSlots: [1, 2], missed: 3 }), {})).toEqual({ memory: { missed: 5 } });
    expect(decideSlots(undefined, from(0), {})).toEqual({ memory: {} });
  });

  test("a calendar can end", () => {
    expect(decideAt(90_000, from(0), { calendar: { next: () => undefined } })).toEqual({ memory: from(0) });
  });

  test("a clock more than 30 s behind the cursor is reported", () => {
    expect(decideAt(30_000, from(60_000)).silence).toBeUndefined();
    expect(decideAt(29_999, from(60_000)).silence).toEqual({
      until: 60_000,
      why: because(
        "ClockWentBack",
        expect.stringMatching(/up to 1970-01-01T00:01:00Z .* ask for the runs that you need/),
      ),
    });
  });

  test("a suspension that ends by itself takes only the slots before its end", () => {
    const schedule = minutelySchedule();
    expect([{ schedule }, { schedule, suspended: true }, { resumesAt: 1 }].map(scheduleInForce)).toEqual([
      schedule,
      undefined,
      undefined,
    ]);
    const { calendar, fingerprint } = scheduleInForce({ schedule, suspended: true, resumesAt: 180_000 });
    expect([calendar.next(0), calendar.next(200_000), calendar.count(0, 300_000), fingerprint]).toEqual([
      180_000,
      240_000,
      3,
      "f/180000",
    ]);
  });

  test.each([
    ["an owed slot", 60_000, {}, true],
    ["a slot past the cursor", 180_000, {}, true],
    ["not the slot at it", 120_000, {}, false],
    ["no other instant", 181_000, {}, false],
    ["one under a suspension that it has not seen", 180_000, { suspended: true }, true],
    ["or under one that would end by itself", 180_000, { resumesAt: 900_000 }, true],
  ])("the operator may yet run %s", (_name, slot, definition, want) => {
    const memory = from(120_000, slot === 60_000 && { owedSlots: [slot] });
    expect(mayBeCaughtUp(slot, { schedule: minutelySchedule(), ...definition }, memory, 600_000)).toBe(want);
  });

  test("a suspension that ends while the clock is behind repeats no slot that was made up meanwhile", () => {
    const { nextSlot } = decideSlots(minutelySchedule(), { lastBackfill: 180_000 }, { now: 90_000, upSince: 0 });
    expect(nextSlot).toBe(240_000);
  });

  test.each([{ suspended: true }, { resumesAt: 900_000 }])("but none once it has seen %o", (suspension) => {
    const definition = { schedule: minutelySchedule(), ...suspension };
    const { memory } = decideSlots(scheduleInForce(definition), from(120_000), { now: 150_000, upSince: 0 });
    expect(mayBeCaughtUp(180_000, definition, memory, 600_000)).toBe(false);
  });
});
