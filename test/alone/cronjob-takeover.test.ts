/** `errand takeover cronjob` beside the real CronJob controller, interrupted after each of its writes. */
import { expect } from "vitest";
import { loadConnection } from "../../src/kube/auth/connection.js";
import { Client } from "../../src/kube/client/client.js";
import { planCronJobs } from "../../src/migrate/cronjobs/plan.js";
import { HOUR, MINUTE, SECOND } from "../../src/model/time.js";
import { cronJob, setLastSlot } from "../support/cronjobs.js";
import { requestCommand } from "../support/hold.js";
import { isFinished, useOperator } from "../support/index.js";

const { test, operator } = useOperator();

/** Dies when its last write has been made, before it hears of that. */
class Mortal extends Client {
  writesLeft = Number.POSITIVE_INFINITY;

  override async request(call) {
    const reply = await super.request(call);
    if (call.method !== "GET" && !call.query?.dryRun && --this.writesLeft === 0) throw new Error("killed");
    return reply;
  }
}

async function move(ns, name, way, writes = Number.POSITIVE_INFINITY) {
  const client = new Mortal(await loadConnection({ kubeconfig: ns.cluster.kubeconfig }));
  client.writesLeft = writes;
  const moving = async () => {
    const { steps, dangers } = await planCronJobs(client, { namespace: ns.name, names: [name] }, way);
    expect(dangers.filter(({ blocks }) => blocks)).toEqual([]);
    for (const step of steps) await step.perform();
  };
  await (Number.isFinite(writes) ? expect(moving()).rejects.toThrow("killed") : moving()).finally(() => client.close());
}

/** Returns once both controllers have acted on all earlier writes, and all that they started has ended. */
async function settle(ns) {
  const name = `barrier-${Date.now()}`;
  await ns.create(cronJob(name, "@every 1h"));
  await setLastSlot(ns, name, Date.now() - 1.5 * HOUR);
  await ns.untilObject("CronJob", name, ({ status }) => status.lastSuccessfulTime !== undefined);
  await ns.delete("CronJob", name);
  await operator.barrier();
  await ns.until(
    () => ns.list("ErrandRun"),
    (runs) => runs.every(isFinished),
  );
  await ns.until(
    () => ns.list("Job"),
    (jobs) => jobs.every(({ status }) => status.completionTime),
  );
}

test("each slot runs once, wherever the command is killed and whichever way it then goes", async ({ ns }) => {
  const executions = {};
  const url = await ns.serve(({ url = "" }, reply) => {
    executions[url.slice(1)] = (executions[url.slice(1)] ?? 0) + 1;
    reply.end();
  });
  const hold = await ns.hold();
  const cuts = (way, count) => Array.from({ length: count }, (_, n) => ({ way, writes: n + 1 }));
  const cases = [...cuts("over", 6), ...cuts("back", 3), ...cuts("again", 5)].flatMap((cut) =>
    ["over", "back"].map((finish) => ({ ...cut, finish, name: `${cut.way}-${cut.writes}-then-${finish}` })),
  );
  const racers = ["over", "back"].map((finish) => ({ finish, name: `racing-${finish}` }));
  const all = [...cases, ...racers];
  const each = (count) => Object.fromEntries(all.map(({ name }) => [name, count]));
  const isIdle = async (name) => (await ns.runsOf(name)).every(isFinished);

  // Two slots matter: one that is past, and one that comes while the schedules are between the two sides.
  const coming = Math.ceil((Date.now() + 40 * SECOND) / MINUTE) * MINUTE;
  const past = coming - 10 * MINUTE;
  const schedule = `${[past, coming].map((slot) => new Date(slot).getUTCMinutes())} * * * *`;
  for (const { name, way } of all) {
    const script = `${requestCommand(`${url}/${name}`)}\n${way === "over" ? hold.script : ""}`;
    await ns.create(cronJob(name, schedule, { timeZone: "UTC", suspend: true }, script));
    await setLastSlot(ns, name, past - MINUTE);
  }
  // On the way back, the past slot is the Errand's: it is taken over with that slot still to run.
  const takeOverWithSlotDue = async (name) => {
    const mark = JSON.stringify({ at: new Date(past - MINUTE).toISOString(), suspended: false });
    await ns.patch("CronJob", name, { metadata: { annotations: { "errand.dev/taken-over": mark } } });
    await move(ns, name, "over");
    await ns.until(async () => (await ns.runsOf(name)).length > 0 && isIdle(name));
  };
  const letCronJobRun = async (name) => {
    await ns.patch("CronJob", name, { spec: { suspend: false } });
    await ns.untilObject("CronJob", name, ({ status }) => Date.parse(status.lastScheduleTime) >= past);
  };
  await Promise.all([
    letCronJobRun("racing-over"),
    takeOverWithSlotDue("racing-back"),
    ...cases.map(async ({ name, way, writes }) => {
      if (way === "over") {
        await letCronJobRun(name);
        await move(ns, name, "over", Math.min(writes, 2));
        if (writes === 1) return;
        // As when the controller's status write has lost to the suspension.
        await setLastSlot(ns, name, past - MINUTE);
        if (writes > 2) await move(ns, name, "over", writes - 2);
        return;
      }
      await takeOverWithSlotDue(name);
      await move(ns, name, "back", way === "back" ? writes : 1);
      if (way === "again") await move(ns, name, "over", writes);
    }),
  ]);
  await ns.until(() => Object.keys(executions).length === all.length);
  hold.open();

  await ns.until(Date.now, (now) => now > coming - 50, { timeoutMs: 2 * MINUTE });
  await Promise.all(racers.map(({ name, finish }) => move(ns, name, finish)));
  await settle(ns);
  await Promise.all(cases.map(({ name, finish }) => move(ns, name, finish)));
  await ns.until(
    () => executions,
    (counts) => expect(counts).toEqual(each(2)),
  );
  await settle(ns);
  expect(executions).toEqual(each(2));

  for (const flags of [[], ["--undo"], []]) {
    expect(await ns.cli("takeover", "cronjob", "--all", "--apply", ...flags)).toMatchObject({ code: 0 });
    await settle(ns);
    expect(executions).toEqual(each(2));
  }
});
