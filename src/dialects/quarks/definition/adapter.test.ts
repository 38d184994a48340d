/** The dialect and the engine together, deciding whether a QuarksJob is owed a run. */
import { describe, expect, test } from "vitest";
import { configMap, envFrom, secret, shell } from "../../../../test/support/manifests.js";
import { monitored, Q, quarksJob, versionLabels } from "../../../../test/support/quarks.js";
import { clusterOf, dialect, NOW, secondsAgo, stored } from "../../../../test/support/quarks-objects.js";
import { decideDefinition } from "../../../engine/triggers/decide.js";
import { definitionFactsOf } from "../../../facts/definition-facts.js";

/** Reviews each state in turn, keeping the status, and gives the last decision. */
function review(...states) {
  let [status, decision] = [states[0].object.status, undefined];
  for (const { object: manifest, others = [], now = NOW } of states) {
    const [object, cluster] = [stored(manifest, { status }), clusterOf(others, now)];
    decision = decideDefinition(
      definitionFactsOf(dialect.definitions, object, cluster),
      { now, upSince: 0 },
      () => undefined,
    );
    status = dialect.definitions.render(object, decision, cluster);
  }
  return { status, trigger: decision.trigger, owed: decision.memory.pending !== undefined };
}

const plain = (strategy, now) => ({ object: quarksJob("q", strategy), now });

describe("the trigger table", () => {
  test.each([
    ["created with now", ["now"], true],
    ["created with once", ["once"], true],
    ["created with manual", ["manual"], false],
    ["created with done", ["done"], false],
    ["manual to now", ["manual", "now"], true],
    ["done to now", ["done", "now"], true],
    ["done to once", ["done", "once"], false],
    ["manual to once", ["manual", "once"], true],
    ["now, and back to manual inside the window", ["now", "manual", "manual"], true],
    ["once, and back to manual inside the window", ["once", "manual", "manual"], true],
  ])("%s", (_name, strategies, owed) => {
    expect(review(...strategies.map((strategy) => plain(strategy))).owed).toBe(owed);
  });

  test("the window is lastReconcile, and later triggers do not extend it", () => {
    const states = [plain("now"), plain("manual"), plain("now", NOW + 9000), plain("manual", NOW + 9999)];
    expect(review(...states)).toMatchObject({ trigger: undefined, status: { lastReconcile: "2030-01-01T12:00:00Z" } });
    expect(review(...states, plain("manual", NOW + 10_000)).trigger).toMatchObject({ sequence: 1 });
  });
});

describe("config changes", () => {
  const reading = (names, ...others) => ({
    object: quarksJob("q", "done", shell("true", envFrom("Secret", ...names.split(" "))), {
      updateOnConfigChange: true,
    }),
    others,
  });
  const edited = (state, spec) => ({ ...state, object: { ...state.object, spec: { ...state.object.spec, ...spec } } });
  const off = (state) => edited(state, { updateOnConfigChange: false });
  const manual = (state) => edited(state, { trigger: { strategy: "manual" } });
  const s = (value, name = "s") => secret(name, { value });
  const v = (version, prefix = "db") => secret(`${prefix}-v${version}`, { value: "same" }, versionLabels(version));
  const optional = (...others) => ({
    object: quarksJob("q", "done", shell("true", { envFrom: [{ configMapRef: { name: "c", optional: true } }] }), {
      updateOnConfigChange: true,
    }),
    others,
  });
  const feedsItself = (version) => {
    const own = v(version);
    own.metadata.labels[`${Q}container-name`] = "task";
    return edited(reading("db-v1", own), {
      output: { outputMap: { task: { "o.json": { name: "db", versioned: true } } } },
    });
  };

  test.each([
    ["new data", [reading("s", s("1")), reading("s", s("2"))], true],
    ["new data under manual", [manual(reading("s", s("1"))), manual(reading("s", s("2")))], false],
    [
      "switching it on after a change",
      [reading("s", s("1")), off(reading("s", s("1"))), off(reading("s", s("2"))), reading("s", s("2"))],
      false,
    ],
    ["creation", [reading("s"), reading("s", s("1"))], false],
    ["creation after switching it on", [reading("s"), off(reading("s")), reading("s"), reading("s", s("1"))], false],
    ["deletion", [reading("s", s("1")), reading("s")], false],
    ["deletion and an equal return", [reading("s", s("1")), reading("s"), reading("s", s("1"))], false],
    ["deletion and a different return", [reading("s", s("1")), reading("s"), reading("s", s("2"))], true],
    [
      "a change while the spec was broken",
      [reading("s", s("1")), edited(reading("s"), { template: {} }), reading("s", s("2"))],
      true,
    ],
    [
      "a spec that was broken and mended",
      [reading("db-v1", v(2)), edited(reading("s"), { template: {} }), reading("db-v1", v(2))],
      false,
    ],
    ["a reference added", [reading("s", s("1")), reading("s t", s("1"))], true],
    ["a reference removed", [reading("s t", s("1"), s("1", "t")), reading("s", s("1"))], true],
    ["references reordered", [reading("s t"), reading("t s")], false],
    ["an optional one appears", [optional(), optional(configMap("c", {}))], true],
    ["a first version", [reading("db-v1"), reading("db-v1", v(1))], false],
    ["a new version", [reading("db-v1", v(1)), reading("db-v1", v(1), v(2))], true],
    ["an existing later version", [reading("db-v1", v(1), v(2)), reading("db-v1", v(1), v(2))], false],
    ["the latest version deleted", [reading("db-v1", v(1), v(2)), reading("db-v1", v(1))], false],
    ["an upgrade in the spec", [reading("db-v1", v(2)), reading("db-v2", v(2))], true],
    ["a downgrade in the spec, with another edit", [reading("db-v2", v(2)), reading("db-v1 s", v(2), s("1"))], false],
    ["a downgrade in the spec, with a new version", [reading("db-v2", v(2)), reading("db-v1", v(2), v(3))], true],
    [
      "a version of a name inside ours",
      [reading("mydb-v1", v(1, "mydb")), reading("mydb-v1", v(1, "mydb"), v(2))],
      false,
    ],
    ["a higher version of a longer name is no downgrade", [reading("db-x-v5"), reading("db-x-v5 db-v1")], true],
    ["a dot is a dot", [reading("a.b-v1", v(1, "a.b")), reading("a.b-v1", v(1, "a.b"), v(2, "axb"))], false],
    ["its own output", [feedsItself(1), feedsItself(2)], false],
  ])("%s", (_name, states, owed) => {
    expect(review(...states).owed).toBe(owed);
  });
});

describe("the takeover table", () => {
  const labels = { [`${Q}qjob-name`]: "q" };
  const pod = (age) => ({ kind: "Pod", metadata: { name: "p", labels, creationTimestamp: secondsAgo(age) } });
  const job = (age, end, uid = "uid-q") => ({
    kind: "Job",
    metadata: { name: "j", labels, creationTimestamp: secondsAgo(age), ownerReferences: [{ uid, controller: true }] },
    spec: { template: shell("true") },
    status: { conditions: end ? [{ type: end, status: "True" }] : [] },
  });
  const fresh = { lastReconcile: secondsAgo(60) };

  test.each([
    ["now", "now", { completed: true }, [], true, false],
    ["once, never started", "once", {}, [], true, false],
    ["once, with a pod older than the object", "once", {}, [pod(9001)], true, false],
    ["once, with the Job of another object of its name", "once", {}, [job(5, undefined, "other")], true, false],
    ["once, completed", "once", { completed: true }, [], false, false],
    ["once, with a pod", "once", {}, [pod(100)], false, false],
    ["once, with a Job", "once", {}, [job(100)], false, true],
    ["done, idle", "done", { lastReconcile: null }, [], false, false],
    ["manual, idle", "manual", { completed: false }, [], false, false],
    ["a fresh lastReconcile", "done", fresh, [pod(500)], true, false],
    ["a fresh lastReconcile with a pod from then", "manual", fresh, [pod(61)], false, false],
    ["an old lastReconcile", "manual", { lastReconcile: secondsAgo(3600) }, [], false, false],
    ["a succeeded Job", "done", {}, [job(100, "Complete")], false, true],
    ["a failed Job", "done", { completed: true }, [pod(500), job(100, "Failed")], false, true],
    ["a failed Job before a success", "done", { completed: true }, [job(500, "Failed"), pod(100)], false, false],
  ])("%s", (_name, strategy, status, others, owed, adopts) => {
    const got = review({ object: { ...quarksJob("q", strategy), status }, others });
    expect([got.owed, got.status.errand.run?.name]).toEqual([owed, adopts ? "j" : undefined]);
  });
});

test.each([
  ["our ID", monitored, true, true],
  ["another ID", { ...monitored, [`${Q}monitored`]: "other" }, false, false],
  ["no label, while our run is under way", {}, false, true],
])("a namespace with %s", (_name, labels, triggers, runs) => {
  const object = stored(quarksJob("q", "once"), {
    status: { errand: { monitoredId: "default", memory: {}, run: { state: { attempts: [] } } } },
  });
  const cluster = clusterOf([], NOW, labels);
  expect([dialect.definitions.read(object, cluster), dialect.runs.read(object, cluster)].map(Boolean)).toEqual([
    triggers,
    runs,
  ]);
});

test("once is not spent by a run whose Job was refused, and is due again after an edit", () => {
  const object = quarksJob("q", "once");
  const { key, edit } = dialect.definitions.read(stored(object), clusterOf([])).once;
  const state = {
    phase: "Failed",
    start: { at: 1, ticket: 1 },
    claim: { ticket: 1, basis: { revision: { keyId: "key", parts: {} }, once: { key, edit } } },
    attempts: [{ verdict: "failed" }],
    finish: { at: 2, ticket: 2 },
  };
  const failed = {
    object: { ...object, status: { errand: { memory: {}, run: { trigger: { cause: {}, sequence: 1 }, state } } } },
  };
  expect(review(failed).owed).toBe(false);
  expect(review(failed, { object: quarksJob("q", "once", shell("mended")) }).owed).toBe(true);
});
