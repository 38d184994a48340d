import { describe, expect } from "vitest";
import { requestCommand } from "../support/hold.js";
import { configMap, envFrom, errand, secret, shell, useOperator } from "../support/index.js";

const { test } = useOperator();

const untilWaiting = (ns, run, text) =>
  ns.untilObject("ErrandRun", run, ({ status }) => expect(status.message).toContain(text));

describe.concurrent("a concurrency policy", () => {
  test("Queue runs up to its limit, in order, and skips past maxQueued", async ({ ns }) => {
    const hold = await ns.hold();
    await ns.apply(errand("job", { concurrency: { limit: 2, maxQueued: 2 }, template: shell(hold.script) }));
    const runs = [];
    for (let i = 0; i < 5; i++) runs.push(await ns.start("job"));
    expect((await ns.untilFinished(runs[4])).status).toMatchObject({ phase: "Skipped", reason: "QueueFull" });
    await untilWaiting(ns, runs[2], `held by ${runs[0]}, ${runs[1]}`);
    await untilWaiting(ns, runs[3], `behind ${runs[2]}`);
    await ns.until(() => hold.waiting === 2);
    hold.open();
    const [third, fourth] = [await ns.untilFinished(runs[2]), await ns.untilFinished(runs[3])];
    expect(Date.parse(third.status.startTime)).toBeLessThanOrEqual(Date.parse(fourth.status.startTime));
    expect(hold.arrivals).toBe(4);
  });

  test("Skip skips a request, but a change waits", async ({ ns }) => {
    const hold = await ns.hold();
    const template = shell(hold.script, envFrom("ConfigMap", "input"));
    const spec = {
      triggers: { onChange: { debounce: "0s" } },
      concurrency: { policy: "Skip", maxQueued: 0 },
      template,
    };
    await ns.apply(configMap("input", { A: "1" }), errand("job", spec));
    await ns.until(() => hold.waiting === 1);
    expect((await ns.run("job")).status).toMatchObject({ phase: "Skipped", reason: "ConcurrencyLimit" });
    await ns.apply(configMap("input", { A: "2" }));
    await ns.untilObject("Errand", "job", ({ status }) => status.queued === 1);
    hold.open();
    await ns.untilCondition("job", "Ready");
    expect(hold.arrivals).toBe(2);
  });

  test("Replace starts the newest run only after the old pod has ended", async ({ ns }) => {
    const [work, cleanup] = [await ns.hold(), await ns.hold()];
    const script = `cleanup() { ${cleanup.script}; exit 0; }\ntrap cleanup TERM\n${work.script}`;
    await ns.apply(errand("job", { concurrency: { policy: "Replace" }, template: shell(script) }));
    const old = await ns.start("job");
    await ns.until(() => work.waiting === 1);
    const passedOver = await ns.start("job");
    await ns.until(() => cleanup.waiting === 1);
    const newest = await ns.start("job");
    expect((await ns.untilFinished(passedOver)).status).toMatchObject({ phase: "Skipped", reason: "Replaced" });
    await untilWaiting(ns, newest, `held by ${old}`);
    expect(await ns.list("Pod")).toHaveLength(1);

    cleanup.open();
    expect((await ns.untilFinished(old)).status).toMatchObject({ phase: "Canceled", reason: "Replaced" });
    work.open();
    expect((await ns.untilFinished(newest)).status.phase).toBe("Succeeded");
  });

  test("Allow starts every run at once", async ({ ns }) => {
    const hold = await ns.hold();
    await ns.apply(errand("job", { concurrency: { policy: "Allow" }, template: shell(hold.script) }));
    await Promise.all([1, 2, 3].map(() => ns.start("job")));
    expect(
      await ns.until(
        () => hold.waiting,
        (waiting) => waiting === 3,
      ),
    ).toBe(3);
  });
});

describe.concurrent("locks", () => {
  test("taken in opposite orders neither deadlock nor overlap", async ({ ns }) => {
    let [inside, most] = [0, 0];
    const url = await ns.serve(({ url }, response) => {
      inside += url === "/in" ? 1 : -1;
      most = Math.max(most, inside);
      response.end();
    });
    const template = shell(`${requestCommand(`${url}/in`)}; ${requestCommand(`${url}/out`)}`);
    const locks = { ab: ["a", "b"], ba: ["b", "a"], bca: ["b", "c", "a"] };
    const names = Object.keys(locks);
    await ns.apply(
      ...names.map((name) => errand(name, { concurrency: { policy: "Allow", locks: locks[name] }, template })),
    );
    const runs = await Promise.all([...names, ...names].map((name) => ns.run(name)));
    expect(runs.map(({ status }) => status.phase)).toEqual(Array(6).fill("Succeeded"));
    expect(most).toBe(1);
  });

  test("are held between attempts, and name their holder", async ({ ns }) => {
    const concurrency = { locks: ["database"] };
    await ns.apply(
      errand("flaky", { concurrency, retry: { maxAttempts: 2, delay: "1h" }, template: shell("exit 1") }),
      errand("other", { concurrency: { ...concurrency, policy: "Skip" }, template: shell("true") }),
    );
    const flaky = await ns.start("flaky");
    await untilWaiting(ns, flaky, "Retrying");
    const other = await ns.start("other");
    await untilWaiting(ns, other, `Waiting for lock database, held by ${flaky}`);
    await ns.cancel(flaky);
    expect((await ns.untilFinished(other)).status.phase).toBe("Succeeded");
  });

  test("pass over a run that waits for an input or for its time", async ({ ns }) => {
    const concurrency = { locks: ["database"] };
    await ns.apply(
      errand("needy", { concurrency, template: shell("true", envFrom("Secret", "late")) }),
      errand("plain", { concurrency, template: shell("true") }),
    );
    const needy = await ns.start("needy");
    await untilWaiting(ns, await ns.start("plain", { startAfter: "2999-01-01T00:00:00Z" }), "Waiting until 2999");
    expect((await ns.run("plain")).status.phase).toBe("Succeeded");
    await ns.apply(secret("late", { A: "1" }));
    expect((await ns.untilFinished(needy)).status.phase).toBe("Succeeded");
  });
});

describe.concurrent("a run", () => {
  test("starts when startAfter comes, and says who asked and why", async ({ ns }) => {
    await ns.apply(errand("job", { template: shell("true") }));
    const startAfter = new Date(Date.now() + 1500).toISOString();
    const { status } = await ns.run("job", { startAfter, requestedBy: "ana", note: "ticket 42" });
    expect(Date.parse(status.startTime)).toBeGreaterThanOrEqual(Date.parse(startAfter));
    expect(status.cause).toEqual({ type: "Manual", message: "Asked for by ana: ticket 42" });
  });
});

describe.concurrent("after", () => {
  const follower = (name, ...upstreams) =>
    errand(name, { triggers: { after: upstreams.map((errand) => ({ errand })) }, template: shell("true") });

  test("fires on a success with default parameters, even one that is pruned at once", async ({ ns }) => {
    const parameters = [{ name: "CODE", type: "integer", default: 0 }, { name: "NOTE" }];
    await ns.apply(errand("first", { parameters, template: shell('exit "$CODE"') }));
    await ns.run("first");
    await ns.apply(follower("second", "first"));
    await ns.untilCondition("second", "Ready");
    await ns.run("first", { parameters: { CODE: "1" } });
    await ns.run("first", { parameters: { NOTE: "a trial" } });
    expect(await ns.runsOf("second")).toEqual([]);

    await ns.patch("Errand", "first", { spec: { history: { succeeded: 0 } } });
    await ns.start("first");
    const [run] = await ns.untilRuns("second", 1);
    expect(run.status.cause).toEqual({ type: "After", message: "first succeeded" });
  });

  test("runs the last step of a diamond once", async ({ ns }) => {
    const slow = await ns.hold();
    const right = errand("right", { triggers: { after: [{ errand: "top" }] }, template: shell(slow.script) });
    await ns.apply(
      errand("top", { template: shell("true") }),
      follower("left", "top"),
      right,
      follower("last", "left", "right"),
    );
    await ns.untilCondition("last", "Ready");
    await ns.run("top");
    await ns.untilObject("Errand", "last", ({ status }) => status.conditions[0].reason === "WaitingForUpstream");
    await ns.untilRuns("left", 1);
    slow.open();
    const [run] = await ns.untilRuns("last", 1);
    expect(run.status.cause.message).toBe("left, right succeeded");
  });
});
