import { expect } from "vitest";
import { errandFor, fromConfigMap, fromSecret, noHistory, onChange, quarksJob } from "./rig/manifests.js";
import { ERRANDS, RUNS, race, trap } from "./rig/race.js";

const inputs = [fromConfigMap("input")];

race("a run that is deleted before its errand has recorded it is not made again", async (lane, rig) => {
  const record = trap(rig, "refuse", { resource: ERRANDS });
  await lane.ns.apply(errandFor({ name: "a" }, { triggers: { once: {} } }));
  await lane.untilFinished(1);
  await rig.lull();
  await rig.crash();
  await lane.ns.delete("ErrandRun");
  record.lift();
  await rig.start();
  await lane.until(() => lane.isReady("a") && lane.all("ErrandRun").every((run) => !run.metadata.deletionTimestamp));
  expect(lane.tasks.ran).toEqual(["a()"]);
});

race("a run whose creation is repeated, unanswered and unseen, is made once", async (lane, rig) => {
  const catchUp = rig.proxy.delayWatches(RUNS);
  trap(rig, "loseReply", { verb: "create", resource: RUNS }, 2);
  await lane.ns.apply(errandFor({ name: "a" }, { triggers: { once: {} } }));
  await lane.until(() => lane.isReady("a"));
  catchUp();
  await rig.lull();
  expect(lane.lives("ErrandRun")).toHaveLength(1);
});

race("a run that exists already serves only the inputs that it froze", async (lane, rig) => {
  const record = trap(rig, "drop", { resource: ERRANDS });
  await lane.setInput("A");
  await lane.ns.apply(errandFor({ name: "a" }, { inputs, triggers: onChange }));
  await lane.untilFinished(1);
  await rig.crash();
  await lane.setInput("B");
  record.lift();
  await rig.start();
  await lane.until(() => lane.isReady("a"));
  expect(lane.tasks.ran).toEqual(["a(A)", "a(B)"]);
});

race("inputs that change under a starting pod and change back leave the errand due", async (lane, rig) => {
  const hold = lane.tasks.hold("a");
  const start = trap(rig, "holdRequest", { verb: "create", resource: "pods" });
  await lane.setInput("A");
  await lane.ns.apply(errandFor({ name: "a" }, { inputs, triggers: onChange }));
  await lane.until(() => start.caught);
  await lane.setInput("B");
  start.lift();
  await lane.untilRan("a(B)");
  await rig.lull();
  await lane.setInput("A");
  await rig.lull();
  hold.open();
  await lane.until(() => lane.isReady("a"));
  expect(lane.tasks.ran).toEqual(["a(B)", "a(A)"]);
});

race("a change that the watch misses is found when the watch expires", async (lane, rig) => {
  await lane.setInput("A");
  await lane.ns.apply(errandFor({ name: "a" }, { inputs, triggers: onChange }));
  await lane.until(() => lane.isReady("a"));
  const catchUp = rig.proxy.delayWatches("configmaps");
  await lane.ns.delete("ConfigMap", "input");
  await lane.setInput("B");
  rig.proxy.breakWatches("configmaps", "expire");
  catchUp();
  await lane.untilFinished(2);
  expect(lane.tasks.ran).toEqual(["a(A)", "a(B)"]);
});

race("a diamond runs its last step once though one side lags and Secrets go unwatched", async (lane, rig) => {
  const step = (name, ...inputs) => errandFor({ name, writes: name }, { inputs, triggers: onChange });
  await lane.setInput("1");
  await lane.ns.apply(
    step("a", ...inputs),
    step("b", fromSecret("a")),
    step("c", fromSecret("a")),
    step("d", fromSecret("b"), fromSecret("c")),
  );
  await lane.untilFinished(4);
  await rig.lull();

  const catchUp = rig.proxy.delayWatches("secrets");
  const sideC = trap(rig, "drop", { verb: "create", resource: RUNS, containing: '"errand":"c"' });
  await lane.setInput("2");
  await lane.untilFinished(6);
  await rig.lull();
  sideC.lift();
  await lane.untilFinished(8);
  catchUp();
  await rig.lull();
  expect(lane.tasks.ran.filter((ran) => ran.startsWith("d"))).toEqual(["d(b(a(1)),c(a(1)))", "d(b(a(2)),c(a(2)))"]);
});

race("a success that is pruned before its follower acts still starts the follower", async (lane, rig) => {
  await lane.ns.apply(
    errandFor({ name: "a" }, { history: noHistory }),
    errandFor({ name: "b" }, { triggers: { after: [{ errand: "a" }] } }),
  );
  await lane.until(() => lane.isReady("b"));
  const follower = trap(rig, "drop", { verb: "create", resource: RUNS });
  await lane.ns.start("a");
  await lane.untilFinished(1);
  await lane.until(() => lane.all("ErrandRun").length === 0);
  await rig.crash();
  follower.lift();
  await rig.start();
  await lane.untilFinished(2);
  expect(lane.tasks.ran).toEqual(["a()", "b()"]);
});

race(
  "a Quarks request that is recorded but not reset before a crash runs once",
  async (lane, rig) => {
    const reset = trap(rig, "drop", { verb: "patch", subresource: undefined, containing: '"manual"' });
    await lane.ns.apply(quarksJob({ name: "q" }, "now"));
    await lane.until(() => reset.caught);
    await rig.crash();
    reset.lift();
    await rig.start();
    await lane.until(() => lane.get("QuarksJob", "q").status.completed);
    await rig.lull();
    expect(lane.get("QuarksJob", "q").spec.trigger.strategy).toBe("manual");
    expect(lane.lives("Job")).toHaveLength(1);
  },
  { dialects: ["quarks"] },
);

race(
  "a Quarks once that is done, but has no Job before a crash, runs once",
  async (lane, rig) => {
    const create = trap(rig, "drop", { verb: "create", resource: "jobs.batch" });
    await lane.ns.apply(quarksJob({ name: "q" }, "once"));
    await lane.until(() => create.caught);
    expect((await lane.ns.get("QuarksJob", "q")).spec.trigger.strategy).toBe("done");
    await rig.crash();
    create.lift();
    await rig.start();
    await lane.until(() => lane.get("QuarksJob", "q").status.completed);
    await rig.lull();
    expect(lane.tasks.ran).toEqual(["q()"]);
  },
  { dialects: ["quarks"] },
);

race(
  "a Quarks once runs although done may not be written",
  async (lane, rig) => {
    const allow = rig.proxy.add(({ verb, resource, subresource }) =>
      verb === "patch" && resource.startsWith("quarksjobs") && !subresource
        ? { kind: "refuse", status: 403 }
        : undefined,
    );
    await lane.ns.apply(quarksJob({ name: "q" }, "once"));
    await lane.until(() => lane.get("QuarksJob", "q")?.status?.completed);
    allow();
    await lane.until(() => lane.get("QuarksJob", "q").spec.trigger.strategy === "done");
    await rig.lull();
    expect(lane.tasks.ran).toEqual(["q()"]);
  },
  { dialects: ["quarks"] },
);

race("an errand that is re-created under its name is new, and waits for the old one's pod", async (lane, rig) => {
  const manifest = errandFor({ name: "a", exclusive: "a" }, { triggers: { once: {} } });
  const hold = lane.tasks.hold("a", { obeysStop: false });
  await lane.ns.apply(manifest);
  await lane.until(() => lane.all("ErrandRun")[0]?.status.phase === "Running");
  const catchUp = rig.proxy.delayWatches(ERRANDS);
  await lane.ns.delete("Errand", "a");
  await lane.ns.apply(manifest);
  rig.proxy.breakWatches(ERRANDS, "expire");
  catchUp();
  await lane.until(() => lane.all("ErrandRun").some((run) => run.status.reason === "ConcurrencyLimit"));
  hold.open();
  await lane.until(() => lane.isReady("a"));
  expect(lane.lives("ErrandRun").map(({ outcome }) => outcome)).toEqual(["Canceled", "Succeeded"]);
});

race("a lost key Secret starts nothing, warns, and later changes still count", async (lane, rig) => {
  await lane.setInput("A");
  await lane.ns.apply(errandFor({ name: "a", writes: "out" }, { inputs, triggers: onChange }));
  await lane.until(() => lane.isReady("a"));
  await rig.crash();
  await (await rig.operator.system()).delete("Secret", "errand-keys");
  await rig.start();
  await lane.ns.until(async () => (await lane.ns.eventsOf("a")).some(({ reason }) => reason === "KeyLost"));
  await lane.setInput("B");
  await lane.until(() => lane.output("out") === "a(B)");
  expect(lane.tasks.ran).toEqual(["a(A)", "a(B)"]);
});

race("slots that are owed do not run once their errand is suspended", async (lane, rig) => {
  const creation = trap(rig, "refuse", { verb: "create", resource: RUNS });
  const schedule = { cron: ["* * * * * *"], catchUp: { limit: 5 } };
  await rig.crash();
  const { metadata } = await lane.ns.create(errandFor({ name: "a" }, { triggers: { schedule } }));
  await lane.until(() => Date.now() > Date.parse(metadata.creationTimestamp) + 2000);
  await rig.start();
  await lane.until(() => lane.get("Errand", "a").status.memory?.owedSlots);
  await lane.ns.patch("Errand", "a", { spec: { triggers: { suspend: true } } });
  await lane.until(() => lane.get("Errand", "a").status.observedGeneration === 2);
  creation.lift();
  await rig.lull();
  expect(lane.get("Errand", "a").status.memory.owedSlots).toBeUndefined();
  expect(lane.get("Errand", "a").status.missed).toBeGreaterThanOrEqual(2);
  expect(lane.lives("ErrandRun")).toEqual([]);
});
