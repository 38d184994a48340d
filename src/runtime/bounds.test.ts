/** What one namespace can make the operator hold and do. These count bytes, requests and reads, never time. */
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { describe, expect, test, vi } from "vitest";
import { digest, memoryCluster } from "../../test/support/memory-cluster.js";
import { errandRuns, errands } from "../api/errand/resources.js";
import { takeSnapshot } from "../controllers/run/snapshot.js";
import { furikoDialect } from "../dialects/furiko/dialect.js";
import { keptnDialect } from "../dialects/keptn/dialect.js";
import { quarksDialect } from "../dialects/quarks/dialect.js";
import { decideCleanup } from "../engine/run/cleanup.js";
import { errandDialect } from "../errand/dialect.js";
import { definitionFactsOf, holdOf } from "../facts/definition-facts.js";
import { systemClock } from "../kube/clock.js";
import { configMaps, jobs, pods, secrets } from "../kube/objects.js";
import { inputDigests } from "../workload/inputs.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");
const liveBytes = () => {
  collectGarbage();
  return process.memoryUsage().heapUsed + process.memoryUsage().external;
};

const MB = 1e6;
const HOUR = 3_600_000;
const settings = { collectorImage: "errand" };
const dialect = errandDialect(settings);
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const iso = (instant) => new Date(instant).toISOString();
const errand = (name, triggers = {}, metadata = {}) => ({
  metadata: { name, ...metadata },
  spec: {
    template: { spec: { containers: [{ name: "task", image: "task" }] } },
    triggers,
    retry: { maxAttempts: 1 },
    concurrency: { policy: "Allow" },
    timeouts: {},
    history: {},
  },
});

describe("inputs", () => {
  const secret = (name, data, namespace = "ns") => ({ metadata: { name, namespace }, data });
  const input = (name, keys?, optional = false, kind = "Secret") => ({ kind, name, keys, optional });
  const digests = (world, id, inputs, namespace = "ns") =>
    world.reading(id, (reader) => reader.ask((cluster) => inputDigests(inputs, namespace, cluster)));
  const large = "x".repeat(1.1 * MB);

  test.each([
    ["every key", [input("c")], '[{"a":"1","b":"2"},{"z":"eg=="}]'],
    ["every key, and one by name", [input("c", ["a"]), input("c")], '[{"a":"1","b":"2"},{"z":"eg=="}]'],
    ["some keys", [input("c", ["z"]), input("c", ["b", "z"])], '[["b","2"],["z","binary:eg=="]]'],
    ["an optional key that is absent", [input("c", ["q"], true)], '[["q",null]]'],
    ["an optional object that is absent", [input("none", undefined, true)], "absent"],
    ["a key of one", [input("none", ["a"], true)], '[["a",null]]'],
  ])("the digest of %s is of the text that stored revisions have", async (_name, inputs, text) => {
    const world = memoryCluster(dialect);
    world.put(configMaps, { metadata: { name: "c" }, data: { b: "2", a: "1" }, binaryData: { z: "eg==" } });
    const references = inputs.map((each) => ({ ...each, kind: "ConfigMap" }));
    expect(Object.values(await digests(world, "r", references))).toEqual([digest(text)]);
  });

  test("64 of 1 MB are fetched once each, a few at a time, and not kept, while another namespace is served", async () => {
    const world = memoryCluster(dialect);
    const inputs = times(64, (n) => input(world.put(secrets, secret(`s${n}`, { large })).metadata.name));
    world.put(secrets, secret("small", {}, "other"));
    const before = liveBytes();
    await Promise.all([digests(world, "r", inputs), digests(world, "bystander", [input("small")], "other")]);
    await digests(world, "r", inputs);
    expect(liveBytes() - before).toBeLessThan(16 * MB);
    expect(world.requests.all).toHaveLength(65);
    expect(world.requests.mostInFlight).toBeLessThanOrEqual(12);
    expect(world.requests.all.indexOf("Secret other/small")).toBeLessThan(12);
  });

  test("a Secret of which 1,000 errands read different keys is fetched once for a change", async () => {
    const world = memoryCluster(dialect);
    const put = (value) => world.put(secrets, secret("s", Object.fromEntries(times(1000, (n) => [`k${n}`, value]))));
    const read = (n) => digests(world, `r${n}`, [input("s", [`k${n}`])]);
    put("old");
    await Promise.all(times(1000, read));
    put("new");
    await read(0);
    // These push the whole Secret out before its other readers come.
    const others = times(10, (n) => input(world.put(secrets, secret(`large${n}`, { large })).metadata.name));
    await digests(world, "other", others);
    expect((await Promise.all(times(1000, read)))[999]).toEqual({ "Secret s": digest('[["k999","new"]]') });
    expect(world.requests.all.filter((request) => request === "Secret ns/s")).toHaveLength(2);
  });

  test.each(["ask", "confirm"])(
    "questions that %s for many whole objects do not all hold them at once",
    async (how) => {
      const world = memoryCluster(dialect);
      const names = times(8, (q) => times(10, (n) => world.put(secrets, secret(`s${q}-${n}`, { large })).metadata));
      let [answered, mostHeld] = [0, 0];
      const asking = names.map(async (own, q) => {
        const count = (cluster) => own.filter((at) => cluster.get(secrets, at)?.data.large).length;
        expect(await world.reading(`r${q}`, (reader) => reader[how](count))).toBe(10);
        mostHeld = Math.max(mostHeld, world.requests.all.length - 10 * answered++);
      });
      await Promise.all(asking);
      expect(mostHeld).toBeLessThanOrEqual(25);
    },
  );
});

describe("chains", () => {
  const following = (...names) => ({ after: names.map((errand) => ({ errand })) });
  const queued = (name, more = {}) => ({ metadata: { name: `${name}-run` }, spec: { errand: name, ...more } });
  function asker(world, definitions = dialect.definitions) {
    return (name) =>
      world.reading(name, (reader) =>
        reader.ask((cluster) => {
          const object = cluster.get(errands, { namespace: "ns", name });
          const { problem } = definitionFactsOf(definitions, object, cluster).definition;
          return (problem ?? holdOf(definitions, object, cluster))?.message;
        }),
      );
  }
  const rest = (world) => world.cache.pacer.later("ns", () => undefined);

  test("200 errands with 64 upstreams each cost a few reads an edge, in slices, and a change costs less", async () => {
    const work = { done: 0, inTurn: 0, mostInTurn: 0 };
    const soon = (callback) =>
      setImmediate(() => {
        work.inTurn = 0;
        callback();
      });
    // Each look at a definition's runs takes a millisecond.
    const world = memoryCluster(dialect, { ...systemClock, elapsed: () => work.done, soon });
    const runs = (...query) => {
      work.done++;
      work.mostInTurn = Math.max(work.mostInTurn, ++work.inTurn);
      return dialect.definitions.runs(...query);
    };
    const ask = asker(world, { ...dialect.definitions, runs });
    const names = times(200, (n) => `e${n}`);
    for (const [n, name] of names.entries()) {
      const upstreams = names.slice(Math.max(n - 64, 0), n);
      const status = { memory: { after: Object.fromEntries(upstreams.map((each) => [each, 0])) } };
      world.put(errands, { ...errand(name, following(...upstreams)), status });
    }
    const reads = vi.spyOn(world.cache, "get");
    expect(await ask("e199")).toBeUndefined();
    expect(work.mostInTurn).toBeLessThan(50);
    for (const name of names.toReversed()) expect(await ask(name)).toBeUndefined();
    expect(reads.mock.calls.length).toBeLessThan(4 * 200 * 64);
    expect(work.done).toBeLessThan(5 * 200);

    reads.mockClear();
    world.put(errandRuns, queued("e0"));
    await vi.waitUntil(() => world.woken.size === 200, { timeout: 20_000 });
    expect(reads.mock.calls.length).toBeLessThan(10);
    expect(await ask("e199")).toBe("Waiting for e0, upstream, to settle");
  });

  test("a change wakes only those whose answer it changes", async () => {
    const world = memoryCluster(dialect);
    const ask = asker(world);
    for (const [name, ...upstreams] of ["a", "ba", "cb", "dc"])
      world.put(errands, errand(name, following(...upstreams)));
    world.put(errandRuns, queued("c"));
    await Promise.all([..."bd"].map(ask));
    world.put(errandRuns, queued("a"));
    await rest(world);
    expect([...world.woken]).toEqual(["b"]);

    world.put(errands, errand("a", following("d"), { generation: 2 }));
    await rest(world);
    expect(world.woken).toContain("d");
    expect(await ask("d")).toContain("d -> a -> b -> c -> d");
  });

  test("an upstream's run that starts later holds from then on, though nothing has changed", async () => {
    let now = Date.now();
    const world = memoryCluster(dialect, { ...systemClock, now: () => now });
    world.put(errands, errand("a"));
    world.put(errands, errand("b", following("a")));
    world.put(errandRuns, queued("a", { startAfter: iso(now + HOUR) }));
    expect(await asker(world)("b")).toBeUndefined();
    now += HOUR;
    expect(await asker(world)("b")).toBe("Waiting for a, upstream, to settle");
  });
});

test("what is read after a reconcile has ended is no dependency of it", async () => {
  const world = memoryCluster(dialect);
  const reader = await world.reading("r", async (reader) => reader);
  await reader.ask((cluster) => cluster.get(errands, { namespace: "ns", name: "e" }));
  world.put(errands, errand("e"));
  expect([...world.woken]).toEqual([]);
});

describe("cached objects", () => {
  const bulk = "x".repeat(100_000);
  const marks = { labels: { bulk }, annotations: { bulk, "errand.dev/gates": "g" } };
  const spec = { containers: [{ name: "task", args: [bulk], env: [{ name: "KEPTN_CONTEXT", value: bulk }] }] };
  const ownerReferences = [{ apiVersion: "lifecycle.keptn.sh/v1", kind: "KeptnTask", uid: "t", controller: true }];
  const metadata = { name: "w", ownerReferences, ...marks };

  test.each([dialect, quarksDialect(settings), keptnDialect({}), furikoDialect(settings)])(
    "the pods and Jobs of $name keep their gates, and nothing of their template",
    (each) => {
      const { put, cache } = memoryCluster(each);
      const workloads = [
        [pods, { metadata, spec }],
        [jobs, { metadata, spec: { template: { metadata: marks, spec } } }],
      ];
      for (const [resource, manifest] of workloads.filter(([resource]) => cache.watches(resource))) {
        const cached = cache.get(resource, put(resource, manifest).metadata);
        expect(cached.metadata.annotations).toEqual({ "errand.dev/gates": "g" });
        expect(JSON.stringify(cached).length).toBeLessThan(1000);
      }
    },
  );

  test("runs keep no annotations of their own, and one copy of the work that they froze", () => {
    const { put, cache } = memoryCluster(dialect);
    const [first, second, edited] = [bulk, bulk, "edited"].map((script, n) => {
      const status = { work: { errandUid: "u", script } };
      const run = put(errandRuns, { metadata: { name: `r${n}`, ...marks }, spec: { errand: "e" }, status });
      return cache.get(errandRuns, run.metadata);
    });
    expect(JSON.stringify(first.metadata).length).toBeLessThan(1000);
    expect(second.status.work).toBe(first.status.work);
    expect(edited.status.work.script).toBe("edited");
  });
});

describe("a finished run", () => {
  const tied = (uid) => ({ annotations: { "errand.dev/errand-uid": uid } });
  const now = Date.now();
  test.each([
    ["whose Errand does not exist is pruned after an hour", { ago: HOUR }, "pruned"],
    ["is kept until then", { ago: HOUR / 2 }, now + HOUR / 2],
    ["whose Errand was replaced is pruned", { ago: HOUR, errand: "put", metadata: tied("earlier") }, "pruned"],
    [
      "that was just restored waits for its Errand",
      { ago: 9 * HOUR, metadata: { creationTimestamp: iso(now) } },
      now + HOUR,
    ],
    ["whose Errand exists is left to that one's history", { ago: HOUR, errand: "put" }, undefined],
    [
      "whose Errand the cache has yet to show is too",
      { ago: HOUR, errand: "store", metadata: tied("uid-e") },
      undefined,
    ],
  ])("%s", async (_name, given, want) => {
    const world = memoryCluster(dialect, { ...systemClock, now: () => now });
    if (given.errand) world[given.errand](errands, errand("e"));
    const status = { phase: "Failed", finishTime: iso(now - given.ago) };
    const run = world.put(errandRuns, { metadata: { name: "r", ...given.metadata }, spec: { errand: "e" }, status });
    const snapshot = await world.reading("r", (reader) =>
      takeSnapshot({ reader, cache: world.cache, dialect, admission: {} }, run),
    );
    const { stages, wakeAt } = decideCleanup(snapshot);
    expect(stages.flat().some(({ kind }) => kind === "delete") ? "pruned" : wakeAt).toBe(want);
  });
});
