/**
 * All dialects at once, on two replicas, under random faults. The kills fall among the first three quarters of the
 * triggers. One leader serves the rest, which shows whether its memory grows.
 */
import { readFile, rm } from "node:fs/promises";
import { expect, test } from "vitest";
import type { Replica } from "../support/launch.js";
import { until } from "../support/until.js";
import { Chaos } from "./rig/chaos.js";
import { Dice, seed } from "./rig/dice.js";
import { RUN_KINDS } from "./rig/kinds.js";
import type { Lane } from "./rig/lane.js";
import { Rig } from "./rig/rig.js";
import { startTimer, type User, usersOf } from "./soak-users.js";

const TRIGGERS = Number(process.env.ERRAND_SOAK_TRIGGERS ?? 200);
const KILLS = Math.ceil(TRIGGERS / 50);
/** A short run is over before the heap has warmed up. */
const isLong = TRIGGERS >= 5000;
const NAMESPACES = isLong ? 6 : 2;
/** A twentieth of the triggers are slots. */
const SLOTS = Math.ceil(TRIGGERS / 20 / NAMESPACES);
const BY_USERS = TRIGGERS - SLOTS * NAMESPACES;
const PATIENCE = { timeoutMs: 300_000 };
/** On a slow machine, leaders that are killed in quick succession would never finish a save. */
const MERCY_AFTER_MS = 90_000;
const MAX_HEAP_GROWTH = 1.2;
/** V8 keeps a few strings, such as the last that a pattern matched. A leak would keep dozens. */
const MAX_RETAINED = 4;

interface Seat {
  readonly lane: Lane;
  readonly user: User;
  triggers: number;
  waitingSince?: number;
}

/** Hands out triggers in step with the kills, so that each kill meets work under way. */
class Budget {
  spent = 0;
  limit = 0;
  isFinal = false;

  async play(seat: Seat): Promise<void> {
    const { lane, user } = seat;
    for (;;) {
      await until(() => this.spent < this.limit || this.isFinal, Boolean, { timeoutMs: Infinity });
      if (this.spent >= this.limit && this.isFinal) return;
      const burst = user.burst?.() ?? 1;
      this.spent += burst;
      seat.waitingSince = performance.now();
      for (let i = 0; i < burst; i++) await user.trigger(++seat.triggers);
      await lane
        .until(() => user.isServed(seat.triggers))
        .catch((cause) => {
          throw new Error(`P1: trigger ${seat.triggers} of ${user.kind} in ${lane.ns.name} was not served`, { cause });
        });
      seat.waitingSince = undefined;
    }
  }
}

async function liveHeapOf(replica: Replica): Promise<number> {
  const readings = async (): Promise<string[]> => (await replica.log()).match(/(?<="liveHeapBytes":)\d+/g) ?? [];
  const earlier = (await readings()).length;
  await replica.signal("SIGUSR2");
  return Number((await until(readings, (all) => all.length > earlier)).at(-1)) / 2 ** 20;
}

/**
 * The deleted runs and workloads whose names the process still holds, though no stored object has them.
 * Unlike the heap's size, this shows a leak in a short soak. UIDs would not do, since the cache keeps them as tombstones.
 */
async function retainedBy(replica: Replica, rig: Rig): Promise<string[]> {
  const stored = JSON.stringify(rig.witness.all());
  // A KeptnTask's name stays as a label of Keptn's metrics, and a Furiko Job's is too short to search for.
  const lives = [...rig.checker.lives.values()].filter(({ kind }) => ["ErrandRun", "Job", "Pod"].includes(kind));
  const names = lives.map(({ title }) => title.replace(/.*\//, ""));
  const deleted = names.filter((name) => !stored.includes(name));
  expect(deleted.length).toBeGreaterThan(TRIGGERS / 4);
  await replica.signal("SIGHUP");
  const [file] = await until(async () => (await replica.log()).match(/(?<="heapSnapshot":")[^"]+/));
  const snapshot = await readFile(file, "utf8");
  await rm(file);
  const words = new Set(snapshot.slice(snapshot.lastIndexOf('"strings":[')).match(/[a-z][-a-z0-9]+/g));
  expect(
    names.some((name) => words.has(name)),
    "the names of stored runs are found",
  ).toBe(true);
  return deleted.filter((name) => words.has(name));
}

async function seatUsers(lanes: readonly Lane[]): Promise<Seat[]> {
  const seats = lanes.flatMap((lane, number) => {
    lane.timeoutMs = PATIENCE.timeoutMs;
    return usersOf(lane, new Dice(`users ${number}`)).map((user) => ({ lane, user, triggers: 0 }));
  });
  await Promise.all(seats.map(({ lane, user }) => lane.ns.apply(...user.manifests)));
  return seats;
}

test(`no trigger in ${TRIGGERS} is lost or repeated`, { timeout: 7_200_000 }, async ({ onTestFinished }) => {
  const startedAt = performance.now();
  const seconds = (): number => Math.round((performance.now() - startedAt) / 1000);
  const NODE_OPTIONS = `--expose-gc --import ${new URL("rig/heap-probe.mjs", import.meta.url)}`;
  const rig = await Rig.build({ dialects: ["quarks", "keptn", "furiko"], env: { NODE_OPTIONS } });
  onTestFinished(() => rig.stop());
  const lanes = await Promise.all(Array.from({ length: NAMESPACES }, () => rig.lane()));
  await rig.start();
  await rig.operator.addReplica();
  const seats = await seatUsers(lanes);
  const timers = await Promise.all(lanes.map((lane) => startTimer(lane, SLOTS)));

  const chaos = new Chaos(rig);
  const calm = chaos.disturb();
  onTestFinished(calm);
  const budget = new Budget();
  const users = Promise.all(seats.map((seat) => budget.play(seat)));
  const spend = async (share: number): Promise<void> => {
    budget.limit = Math.ceil(BY_USERS * share);
    const isStarved = ({ waitingSince = Infinity }: Seat): boolean => performance.now() - waitingSince > MERCY_AFTER_MS;
    const isSpent = (): boolean => budget.spent >= budget.limit && !seats.some(isStarved);
    await Promise.race([users, until(isSpent, Boolean, { timeoutMs: Infinity })]);
  };
  while (chaos.kills < KILLS) {
    await spend((0.75 * (chaos.kills + 1)) / KILLS);
    await chaos.killLeader();
    if (chaos.kills % 10 > 0) continue;
    await rig.assertKept();
    console.log(`${budget.spent} triggers, ${chaos.kills} kills, ${seconds()} s`);
  }
  const heaps: number[] = [];
  for (const share of [0.8, 0.9, 1]) {
    await spend(share);
    // The users outpace the cleaning up after them, and work that waits is no leak.
    if (isLong) await rig.lull();
    heaps.push(await liveHeapOf(chaos.leader));
  }
  budget.isFinal = true;
  await users;
  calm();
  for (const timer of timers) await until(timer, () => true, PATIENCE);
  await rig.verify(PATIENCE.timeoutMs);

  const tally: Record<string, number> = { slots: SLOTS * NAMESPACES };
  for (const { lane, user, triggers } of seats) {
    tally[user.kind] = (tally[user.kind] ?? 0) + triggers;
    if (user.verify) user.verify(triggers);
    else expect(lane.tasks.count(user.task), `P1: executions for ${user.kind}`).toBe(triggers);
  }
  for (const timer of timers) timer();
  const lives = [...rig.checker.lives.values()];
  expect(lives.filter(({ kind, outcome }) => RUN_KINDS.includes(kind) && outcome !== "Succeeded")).toEqual([]);
  console.log({
    seed,
    triggers: budget.spent + tally.slots,
    ...tally,
    pods: lives.filter(({ kind }) => kind === "Pod").length,
    kills: chaos.kills,
    faults: chaos.faults,
    liveHeapMiB: heaps.map((heap) => heap.toFixed(1)).join(" "),
    seconds: seconds(),
  });
  const retained = await retainedBy(chaos.leader, rig);
  expect(retained.length, `still held: ${retained}`).toBeLessThanOrEqual(MAX_RETAINED);
  if (isLong) expect(heaps[2]).toBeLessThan(heaps[0] * MAX_HEAP_GROWTH);
  await rig.verifyRestart();
});
