/** Status, the command line, the dashboard and the metrics, held to each other and to what the operator then does. */
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isIn } from "../../src/web/filter.js";
import { ScriptedCluster } from "./scripted-cluster.js";

const following = (...names) => names.map((errand) => ({ errand }));
const onChangeOf = (configMap) => ({ debounce: "0s", also: [{ configMap }] });
const parameters = [{ name: "MODE", default: "usual" }];

const settled = (specs, story: (cluster: ScriptedCluster) => Promise<unknown>) =>
  ScriptedCluster.play(specs, (cluster) => cluster.settle().then(() => story(cluster)));

describe("wait", () => {
  const chain = {
    first: {},
    mid: { triggers: { after: following("first") } },
    last: { triggers: { after: following("mid") } },
  };

  test("lasts until the chain has reached the errand, whichever write comes next", () =>
    settled(chain, async (cluster) => {
      await cluster.ask("first");
      await cluster.settle("Succeeded", undefined, async () => {
        const { wait } = await cluster.told("last");
        if (cluster.get("last").status.lastRun?.phase !== "Succeeded") expect(wait.succeeded).toBeUndefined();
      });
      expect(cluster.started).toEqual(["first", "mid", "last"]);
      expect((await cluster.told("last")).wait).toMatchObject({ state: "Succeeded", succeeded: true });
    }));

  test("fails when the chain stops short, and not once the errand has run since", () =>
    settled(chain, async (cluster) => {
      await cluster.ask("first");
      await cluster.settle("Failed");
      expect((await cluster.told("last")).wait).toMatchObject({
        succeeded: false,
        unreached: true,
        message: expect.stringMatching(/first.*failed/),
      });
      await cluster.ask("last");
      await cluster.settle();
      expect((await cluster.told("last")).wait.succeeded).toBe(true);
    }));

  test("fails when an upstream is stalled", () =>
    settled({ ...chain, first: { triggers: { once: {}, schedule: { cron: ["61 * * * *"] } } } }, async (cluster) => {
      expect((await cluster.told("last")).wait).toMatchObject({
        succeeded: false,
        message: expect.stringMatching(/first.*stalled/),
      });
    }));

  const pair = { writer: { outputs: [{ configMap: "out" }] }, reader: { triggers: { onChange: onChangeOf("out") } } };
  test.each([
    ["the same", "a", 0],
    ["another", "b", 1],
  ])("lasts until the operator has looked at an output with %s value", (_name, value, runs) =>
    settled(pair, async (cluster) => {
      await cluster.ask("writer");
      await cluster.settle("Succeeded", "a");
      const seen = cluster.get("reader").status.memory.upstreamWrites.writer;
      const due = cluster.started.length + 1 + runs;
      await cluster.ask("writer");
      await cluster.settle("Succeeded", value, async () => {
        const isOver =
          cluster.get("reader").status.memory.upstreamWrites.writer > seen && cluster.started.length === due;
        if (!isOver) expect((await cluster.told("reader")).wait.succeeded).toBeUndefined();
      });
      expect([cluster.started.length, (await cluster.told("reader")).wait.succeeded]).toEqual([due, true]);
    }),
  );
});

test.each(["Failed", "Canceled"])("a rollback makes up for a key whose run has %s", (phase) =>
  settled({ migrate: { triggers: { once: { key: "v1" } } } }, async (cluster) => {
    const deploy = (key) => cluster.apply("migrate", { triggers: { once: { key } } });
    deploy("v2");
    await cluster.settle(phase);
    expect(await cluster.told("migrate")).toMatchObject({ list: { state: "Failed" }, wait: { succeeded: false } });

    deploy("v1");
    await cluster.settle();
    const well = { list: { failing: false }, metrics: { "errand.last_run_failed": 0, "errand.stalled": 0 } };
    expect(await cluster.told("migrate")).toMatchObject(well);
    expect(await cluster.told("migrate")).toMatchObject({
      conditions: { Ready: { status: "True" } },
      list: { state: "Succeeded", lastRun: { phase } },
      why: { last: expect.stringContaining("Rolled back") },
      wait: { succeeded: true },
    });

    deploy("v3");
    await cluster.catchUp();
    expect(await cluster.told("migrate")).toMatchObject(well);
  }),
);

test("a run with other parameters is said to start no follower, and starts none", () =>
  settled({ first: { parameters }, last: { triggers: { after: following("first") } } }, async (cluster) => {
    await cluster.ask("first", { MODE: "dry" });
    await cluster.settle();
    expect(cluster.started).toEqual(["first"]);
    const [first, last] = [await cluster.told("first"), await cluster.told("last")];
    expect(first.why.last).toMatch(/other than the default parameters.*do not follow it/);
    expect(last.why.next).toMatch(/succeeds with its default parameters. Run first-\S+ had other param/);
  }));

test("a suspended errand is not overdue until it is resumed", () =>
  settled({}, async (cluster) => {
    const spec = { overdueAfter: "1s", notify: [{ channel: "chat" }] };
    for (const suspend of [true, false]) {
      cluster.apply("backup", { ...spec, triggers: { suspend } });
      await cluster.settle();
      expect(await cluster.told("backup")).toMatchObject({
        conditions: { Overdue: suspend ? { status: "False", reason: "Suspended" } : { status: "True" } },
        list: { state: suspend ? "Suspended" : "Overdue", overdue: !suspend },
        metrics: { "errand.overdue": Number(!suspend) },
      });
    }
  }));

test("an unknown channel stalls an errand until it is added, and ends no wait", () =>
  settled({ task: { notify: [{ channel: "typo" }] } }, async (cluster) => {
    expect(await cluster.told("task")).toMatchObject({
      conditions: { Stalled: { status: "True", reason: "ChannelNotFound" } },
      list: { state: "Idle", warning: expect.stringContaining("typo") },
      wait: { succeeded: true },
      metrics: { "errand.stalled": 1 },
    });
    cluster.deployment.addChannel("typo");
    await cluster.settle();
    expect(await cluster.told("task")).toMatchObject({ conditions: { Ready: { status: "True" } } });
  }));

test.each([
  ["UpstreamNotFound", { triggers: { after: following("typo") } }, (cluster) => cluster.apply("typo", {})],
  [
    "ParameterWithoutValue",
    { triggers: { after: following("other") }, parameters: [{ name: "typo", required: true }] },
    (cluster) => cluster.apply("task", { triggers: { after: following("other") } }),
  ],
])("the warning %s is shown everywhere, stops nothing, and goes with its cause", (reason, spec, mend) =>
  settled({ other: {}, task: spec }, async (cluster) => {
    const named = expect.stringContaining("typo");
    expect(await cluster.told("task")).toMatchObject({
      conditions: { Ready: { status: "True" }, Warning: { status: "True", reason, message: named } },
      list: { state: "Idle", warning: named },
      why: { now: named },
    });
    mend(cluster);
    await cluster.settle();
    const { conditions, list } = await cluster.told("task");
    expect([conditions.Warning, list.warning]).toEqual([undefined, undefined]);
  }),
);

describe("over any history", () => {
  const NAMES = ["a", "b", "c"];
  const name = fc.constantFrom(...NAMES);
  const shape = fc.record({
    key: fc.constantFrom(undefined, undefined, "v1", "v2"),
    follows: fc.constantFrom("nothing", "after", "after", "output"),
    suspend: fc.constantFrom(false, false, false, true),
    kept: fc.constantFrom(undefined, { succeeded: 0, failed: 0, skipped: 0 }),
  });
  const specOf = (name, { key, follows, suspend, kept }) => {
    const upstream = NAMES[NAMES.indexOf(name) - 1];
    const triggers = {
      suspend,
      once: key && { key },
      after: upstream && follows === "after" ? following(upstream) : undefined,
      onChange: follows === "output" ? onChangeOf(upstream ?? "source") : undefined,
    };
    return { triggers, parameters, outputs: [{ configMap: name }], overdueAfter: "1m", history: kept };
  };
  const step = fc.oneof(
    { weight: 4, arbitrary: fc.tuple(fc.constantFrom("write", "write", "catchUp")) },
    {
      weight: 3,
      arbitrary: fc.tuple(
        fc.constant("finish"),
        name,
        fc.constantFrom("Succeeded", "Failed", "Canceled"),
        fc.constantFrom("x", "y"),
      ),
    },
    fc.tuple(fc.constant("ask"), name, fc.constantFrom({}, {}, { MODE: "dry" })),
    fc.tuple(fc.constant("settle"), fc.constantFrom("Succeeded", "Failed")),
    fc.tuple(name, shape).map(([name, shape]) => ["apply", name, specOf(name, shape)]),
  );
  const history = fc.tuple(fc.tuple(shape, shape, shape), fc.array(step, { maxLength: 20, size: "max" }));

  const holds = (check) =>
    fc.assert(
      fc.asyncProperty(history, name, ([shapes, steps], name) =>
        ScriptedCluster.play(
          Object.fromEntries(NAMES.map((each, i) => [each, specOf(each, shapes[i])])),
          async (cluster) => {
            for (const [action, ...args] of steps) await cluster[action](...args);
            await check(cluster, name);
          },
        ),
      ),
      { numRuns: 40 },
    );
  const runsOf = (cluster, name) => cluster.started.filter((each) => each === name).length;

  test("once the status is stored, every interface gives the same answer", () =>
    holds(async (cluster, name) => {
      await cluster.catchUp();
      const { conditions, list, why, wait, metrics } = await cluster.told(name);
      const is = (type) => conditions[type].status === "True";
      const { active, queued, lastRun, lastSuccessTime } = cluster.get(name).status;
      expect(list).toMatchObject({ active, queued, lastSuccessTime, overdue: is("Overdue") });
      expect([list.lastRun?.name, list.lastRun?.phase]).toEqual([lastRun?.name, lastRun?.phase]);
      expect(metrics).toMatchObject({
        "errand.stalled": Number(is("Stalled")),
        "errand.overdue": Number(is("Overdue")),
      });
      // A request's failure may raise no alarm.
      const raisesAlarm = metrics["errand.last_run_failed"] === 1;
      if (raisesAlarm || list.lastRun?.cause !== "Manual") expect(raisesAlarm).toBe(list.failing);
      expect(isIn(list, "Failed")).toBe(list.failing || list.state === "Failed");
      expect(why.now.includes("overdue")).toBe(is("Overdue"));
      expect(/not ready|stalled/.test(why.now)).toBe(is("Stalled"));
      if (list.state === "Failed") expect(list.failing || is("Stalled")).toBe(true);
      if (list.state === "Succeeded") expect([is("Ready"), list.failing]).toEqual([true, false]);
      if (wait.succeeded) expect([is("Ready"), list.failing, active + queued]).toEqual([true, false, 0]);
      if (wait.succeeded !== undefined) expect(wait.state).toBe(list.state);
    }));

  test("between any two writes, a wait ends only if no run follows, and at rest it has ended", () =>
    holds(async (cluster, name) => {
      const moments = [];
      const look = async () => moments.push([await cluster.told(name), runsOf(cluster, name)]);
      await look();
      await cluster.settle("Succeeded", undefined, look);
      const { wait, list } = await cluster.told(name);
      // A suspended errand is judged by its own status alone, which may be behind.
      if (list.suspended) return;
      expect(wait.succeeded).toBeDefined();
      for (const [before, runs] of moments) {
        if (before.wait.succeeded !== undefined)
          expect([runsOf(cluster, name), wait.succeeded]).toEqual([runs, before.wait.succeeded]);
        if (before.why.now.includes("nothing is waiting")) expect(runsOf(cluster, name)).toBe(runs);
      }
    }));

  test("what why says of after is what the operator then does", () =>
    holds(async (cluster, name) => {
      const upstream = NAMES[NAMES.indexOf(name) - 1] ?? name;
      // An output that does not exist yet would change at the next success.
      if (upstream !== name && !cluster.output(upstream)) await cluster.ask(upstream, { MODE: "first" });
      await cluster.settle();
      const [{ next }, runs] = [(await cluster.told(name)).why, runsOf(cluster, name)];
      if (upstream === name) return expect(next).not.toContain("succeeds");
      // With the value that its output holds, so that only `after` can start a run.
      const value = cluster.output(upstream);
      await cluster.ask(upstream, { MODE: "dry" });
      await cluster.settle("Succeeded", value);
      expect(runsOf(cluster, name)).toBe(runs);

      await cluster.ask(upstream);
      await cluster.settle("Succeeded", value);
      const isPromised =
        next.includes(`when ${upstream} succeeds with its default`) && !next.includes("Until it is resumed");
      if (!next.includes("Until its upstreams")) expect(runsOf(cluster, name) - runs).toBe(Number(isPromised));
    }));
});
