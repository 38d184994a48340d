/** The dialect and the engine together, while the dynamic configuration has a mistake. */
import { describe, expect, test } from "vitest";
import { job, jobConfig, task } from "../../../test/support/furiko.js";
import { decideDefinition } from "../../engine/triggers/decide.js";
import { definitionFactsOf } from "../../facts/definition-facts.js";
import { MINUTE } from "../../model/time.js";
import { furikoDialect } from "./dialect.js";

const { definitions, runs } = furikoDialect({});
const creationTimestamp = "2030-01-01T11:59:30Z";
const createdAt = Date.parse(creationTimestamp);
const noon = Date.parse("2030-01-01T12:00:00Z");

const stored = (manifest, status?) => ({
  ...manifest,
  metadata: { ...manifest.metadata, namespace: "ns", uid: "uid", generation: 1, creationTimestamp },
  status,
});
const config = (status?) =>
  stored(jobConfig("noon", "Enqueue", task("true"), { schedule: { cron: { expression: "0 12 * * *" } } }), status);

function clusterOf(data, now, owner?) {
  const objects = { ConfigMap: { kind: "ConfigMap", data }, JobConfig: owner };
  const cluster = { now, get: ({ kind }) => objects[kind], list: () => [] };
  return { ...cluster, specs: cluster };
}

/** Reviews the JobConfig under each configuration in turn, keeping its status. */
function review(...moments) {
  let [status, trigger] = [];
  for (const [data, now] of moments) {
    const [object, cluster] = [config(status), clusterOf(data, now)];
    const facts = definitionFactsOf(definitions, object, cluster);
    const decision = decideDefinition(facts, { now, upSince: createdAt }, () => undefined);
    [status, trigger] = [definitions.render(object, decision, cluster), decision.trigger];
  }
  return { status, slot: trigger?.slot };
}

describe("a scheduled Job", () => {
  const broken = { cron: "defaultTimezone: Asia/Singapor" };

  test("waits, and its JobConfig says why, while no good settings are stored", () => {
    const { status, slot } = review([broken, createdAt], [broken, noon]);
    expect([slot, status.errand.nextScheduleTime]).toEqual([undefined, undefined]);
    expect(status.errand.problem).toEqual({
      reason: "InvalidConfiguration",
      message: expect.stringMatching(/^The schedule waits .*key cron: defaultTimezone must be a time zone/),
    });
  });

  test("is made for its own instant once they are corrected", () => {
    // The instants to catch up are stored first, and made by the next review.
    const corrected = [{}, noon + MINUTE];
    const { status, slot } = review([broken, createdAt], [broken, noon], corrected, corrected);
    expect([slot, status.errand.problem, status.errand.waiting]).toEqual([noon, undefined, undefined]);
  });

  test("is counted as missed if that takes longer than catching up allows", () => {
    const { status, slot } = review([broken, createdAt], [{}, noon + 10 * MINUTE]);
    expect([slot, status.errand.memory.missed]).toEqual([undefined, 1]);
  });

  test("does not wait if good settings were stored before the mistake", () => {
    expect(review([{}, createdAt], [broken, noon]).slot).toBe(noon);
  });
});

describe("a new Job's time limits", () => {
  const broken = { jobs: "defaultPendingTimeoutSeconds: soon" };
  const expanded = (owner) =>
    runs.freeze(stored(job("j", { configName: "noon" })), {}, clusterOf(broken, noon, owner)).write.patch.spec;

  test("are those that its JobConfig has stored", () => {
    const { status } = review([{ jobs: "defaultPendingTimeoutSeconds: 30" }, createdAt]);
    expect(expanded(config(status))).toMatchObject({
      ttlSecondsAfterFinished: 3600,
      template: { taskPendingTimeoutSeconds: 30 },
    });
  });

  test("are not guessed while none are stored, and the Job starts without them", () => {
    const { ttlSecondsAfterFinished, template } = expanded(config());
    expect([ttlSecondsAfterFinished, template.taskPendingTimeoutSeconds]).toEqual([undefined, undefined]);

    const [admitted, cluster] = [stored(job("j", { type: "Adhoc", template })), clusterOf(broken, noon)];
    const { work } = runs.freeze(admitted, {}, cluster).value;
    expect(runs.plan(admitted, work, cluster).steps[0].plan.timeouts.pendingMs).toBeUndefined();
    expect(runs.controls(admitted, runs.read(admitted, cluster), cluster).ttlMs).toBeUndefined();
  });
});
