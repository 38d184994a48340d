/** One suite for the real API server and the simulator's, so that the two cannot drift apart. */
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { loadConnection } from "../../src/kube/auth/connection.js";
import { Client } from "../../src/kube/client/client.js";
import { configMaps, jobs, namespaces, pods, secrets } from "../../src/kube/objects.js";
import { clientOf } from "../simulator/client.js";
import { Cluster } from "../simulator/cluster/cluster.js";
import { Network } from "../simulator/network.js";
import { Process } from "../simulator/process.js";
import { type Api, loadCrds } from "../simulator/product.js";
import { Random } from "../simulator/random.js";
import { Scheduler } from "../simulator/scheduler.js";
import { type Json, kubeconfig } from "../support/index.js";

const errands = { apiVersion: "errand.dev/v1", kind: "Errand", plural: "errands" };
const crds = await loadCrds([]);
const HOLD = "example.com/hold";
const container = { name: "task", image: "none", env: [{ name: "TASK", value: "{}" }] };
const template = { spec: { restartPolicy: "Never", containers: [container] } };

class Space {
  constructor(
    readonly api: Api,
    readonly namespace: string,
    private readonly pause: () => Promise<void>,
  ) {}

  at(name) {
    return { namespace: this.namespace, name };
  }

  make({ plural, ...kind }: Json, name, fields = {}, metadata = {}, options = {}): Promise<Json> {
    return this.api.create(
      { plural, ...kind },
      { ...kind, metadata: { ...this.at(name), ...metadata }, ...fields },
      options,
    );
  }

  /** On the clock of the server under test. */
  async until(condition: () => unknown) {
    for (let tries = 0; !(await condition()); tries++) {
      if (tries > 1200) throw new Error(`waited in vain for ${condition}`);
      await this.pause();
    }
  }

  gone(resource, name) {
    return this.until(async () => !(await this.api.get(resource, this.at(name))));
  }

  async list(resource, options = {}) {
    const pages: Json[] = [];
    for await (const page of this.api.pages(resource, { namespace: this.namespace, ...options })) pages.push(page);
    return pages;
  }

  /** The first `count` events. */
  async events(resource, options, count) {
    const [seen, stop] = [[] as Json[], new AbortController()];
    const note = (event) => event.type !== "BOOKMARK" && seen.push(event);
    const watching = this.api.watch(resource, { namespace: this.namespace, signal: stop.signal, ...options }, note);
    try {
      await Promise.race([watching, this.until(() => seen.length >= count)]);
    } finally {
      stop.abort();
    }
    return seen;
  }
}

type Story = (space: Space) => Promise<void>;

async function play(api: Api, pause: () => Promise<void>, story: Story) {
  const manifest = { apiVersion: "v1", kind: "Namespace", metadata: { generateName: "conformance-" } };
  const { metadata } = await api.create(namespaces, manifest);
  await story(new Space(api, metadata.name, pause));
  await api.delete(namespaces, metadata);
}

const SERVERS = {
  async real(story: Story) {
    const client = new Client(await loadConnection({ kubeconfig }));
    await play(client, () => sleep(50), story).finally(() => client.close());
  },
  simulated(story: Story) {
    const [scheduler, random] = [new Scheduler(), new Random(1)];
    const { server } = new Cluster(crds, scheduler, random, () => {});
    const api = clientOf(new Network(server, scheduler, random), new Process("test", scheduler, random));
    return scheduler.run(play(api, () => scheduler.sleep(50), story));
  },
};

const refused = (request: Promise<unknown>) =>
  request.then(
    () => "accepted",
    ({ status, reason }) => `${status} ${reason}`,
  );
const versionOf = ({ metadata }: Json) => Number(metadata.resourceVersion);
const ownedBy = (...owners: Json[]) => ({
  ownerReferences: owners.map(({ apiVersion, kind, metadata: { name, uid } }) => ({
    apiVersion,
    kind,
    name,
    uid,
    blockOwnerDeletion: true,
  })),
});
const told = (events: Json[]) => events.map(({ type, object }) => `${type} ${object.metadata.name}`);

const STORIES: Record<string, Story> = {
  async "a name is taken once, and a dry run takes none"(space) {
    await space.make(configMaps, "a", {}, {}, { dryRun: true });
    expect(await space.api.get(configMaps, space.at("a"))).toBeUndefined();
    await space.make(configMaps, "a");
    expect(await refused(space.make(configMaps, "a"))).toBe("409 AlreadyExists");
    expect(await refused(space.make(configMaps, "a", {}, { namespace: "no-such-namespace" }))).toBe("404 NotFound");
    expect(await refused(space.api.patch(configMaps, space.at("b"), {}))).toBe("404 NotFound");
  },

  async "a version rises with each change, and guards writes"(space) {
    const { api } = space;
    const first = await space.make(configMaps, "a", { data: { x: "1", y: "1" } });
    expect(versionOf(await api.patch(configMaps, first.metadata, { data: { x: "1" } }))).toBe(versionOf(first));
    const second = await api.patch(configMaps, first.metadata, { data: { x: "2", y: null } });
    expect(second.data).toEqual({ x: "2" });
    expect(versionOf(second)).toBeGreaterThan(versionOf(first));
    const { resourceVersion } = first.metadata;
    expect(await refused(api.replace(configMaps, first))).toBe("409 Conflict");
    expect(await refused(api.patch(configMaps, first.metadata, { metadata: { resourceVersion } }))).toBe(
      "409 Conflict",
    );
  },

  async "a UID guards writes and deletions"(space) {
    const { api } = space;
    const old = await space.make(configMaps, "a");
    expect(await api.delete(configMaps, old.metadata)).toBeUndefined();
    const fresh = await space.make(configMaps, "a");
    const { uid } = old.metadata;
    await api.delete(configMaps, old.metadata, { uid });
    expect(await refused(api.patch(configMaps, old.metadata, { metadata: { uid } }))).toBe("422 Invalid");
    expect(await api.get(configMaps, old.metadata)).toEqual(fresh);
  },

  async "a JSON patch applies whole or not at all"(space) {
    const { metadata } = await space.make(configMaps, "a", { data: { x: "1" } });
    const patch = (...operations) => space.api.patch(configMaps, metadata, operations, { type: "json" });
    const add = { op: "add", path: "/data/y", value: "2" };
    expect(await refused(patch(add, { op: "test", path: "/data/x", value: "0" }))).toBe("422 Invalid");
    expect(await refused(patch(add, { op: "remove", path: "/data/z" }))).toBe("422 Invalid");
    expect((await patch({ op: "test", path: "/data/x", value: "1" })).data).toEqual({ x: "1" });
    expect((await patch(add, { op: "remove", path: "/data/x" })).data).toEqual({ y: "2" });
  },

  async "an immutable Secret keeps its data"(space) {
    const { metadata, type } = await space.make(secrets, "a", { immutable: true, data: { x: "MQ==" } });
    expect(type).toBe("Opaque");
    expect(await refused(space.api.patch(secrets, metadata, { data: { x: "Mg==" } }))).toBe("422 Invalid");
  },

  async "a CRD fills in defaults and drops unknown fields"(space) {
    const made = await space.make(errands, "a", { spec: { template, unknown: 1, triggers: { onChange: {} } } });
    expect(made.spec).not.toHaveProperty("unknown");
    expect(made.spec).toMatchObject({
      template,
      concurrency: { limit: 1 },
      triggers: { onChange: { debounce: "1s" } },
    });
    expect(made.status).toEqual({ observedGeneration: -1 });
  },

  async "spec and status are written apart, and only the spec makes a generation"(space) {
    const { metadata } = await space.make(errands, "a", { spec: { template }, status: { missed: 9 } });
    const patch = async (body, options = {}) => {
      const { metadata: now, spec, status }: Json = await space.api.patch(errands, metadata, body, options);
      return [now.generation, spec.concurrency.limit, status.missed];
    };
    const both = { spec: { concurrency: { limit: 2 } }, status: { missed: 1 } };
    expect(await patch({ metadata: { labels: { a: "b" } } })).toEqual([1, 1, undefined]);
    expect(await patch(both, { subresource: "status" })).toEqual([1, 1, 1]);
    expect(await patch({ ...both, status: { missed: 2 } })).toEqual([2, 2, 1]);
    const stale = [{ op: "replace", path: "/metadata/resourceVersion", value: metadata.resourceVersion }];
    expect(await refused(patch(stale, { subresource: "status", type: "json" }))).toBe("409 Conflict");
  },

  async "a finalizer holds a deleted object, which takes no new one"(space) {
    const { api } = space;
    const { metadata } = await space.make(errands, "a", { spec: { template } }, { finalizers: [HOLD] });
    const held: Json = await api.delete(errands, metadata);
    expect(held.metadata).toMatchObject({ generation: 2, deletionGracePeriodSeconds: 0, finalizers: [HOLD] });
    const setFinalizers = (...finalizers) => api.patch(errands, metadata, { metadata: { finalizers } });
    expect(await refused(setFinalizers(HOLD, "example.com/more"))).toBe("422 Invalid");
    const last = await setFinalizers();
    expect([last.metadata.finalizers ?? [], versionOf(last)]).toEqual([[], versionOf(held)]);
    expect(await api.get(errands, metadata)).toBeUndefined();
    const [{ type, object }] = await space.events(errands, { resourceVersion: held.metadata.resourceVersion }, 1);
    expect([type, object.metadata.finalizers]).toEqual(["DELETED", [HOLD]]);
    expect(versionOf(object)).toBeGreaterThan(versionOf(held));
  },

  async "a pod has a grace period only on a node, and that can only shrink"(space) {
    const { api } = space;
    const graceOf = async ({ metadata }: Json, gracePeriodSeconds?: number) =>
      (await api.delete(pods, metadata, { gracePeriodSeconds }))?.metadata.deletionGracePeriodSeconds;
    const make = (name, spec) =>
      space.make(pods, name, { spec: { ...template.spec, ...spec } }, { finalizers: [HOLD] });
    const unbound = await make("unbound", { schedulingGates: [{ name: HOLD }] });
    expect([unbound.status.phase, await graceOf(unbound)]).toEqual(["Pending", 0]);
    const bound = await make("bound", { nodeName: "elsewhere" });
    expect([await graceOf(bound), await graceOf(bound, 60), await graceOf(bound, 0)]).toEqual([30, 30, 0]);
    for (const { metadata } of [unbound, bound]) {
      // Pods have a generation since 1.33.
      expect((await api.get(pods, metadata))?.metadata.generation).toBe(metadata.generation && 2);
      await api.patch(pods, metadata, { metadata: { finalizers: null } });
      expect(await api.get(pods, metadata)).toBeUndefined();
    }
  },

  async "a Job labels its pod, and takes it along"(space) {
    const job = await space.make(jobs, "a", {
      spec: { template: { spec: { ...template.spec, schedulingGates: [{ name: HOLD }] } } },
    });
    expect(job.spec).toMatchObject({ completions: 1, parallelism: 1, backoffLimit: 6 });
    const find = async () => (await space.list(pods, { labelSelector: "batch.kubernetes.io/job-name=a" }))[0].items[0];
    await space.until(find);
    const { metadata } = await find();
    expect(metadata.ownerReferences).toMatchObject([
      { uid: job.metadata.uid, controller: true, blockOwnerDeletion: true },
    ]);
    expect(metadata.finalizers).toEqual(["batch.kubernetes.io/job-tracking"]);
    await space.api.delete(jobs, job.metadata);
    await space.gone(pods, metadata.name);
  },

  async "a dependent goes with its last owner"(space) {
    const [a, b] = [await space.make(configMaps, "a"), await space.make(configMaps, "b")];
    await space.make(secrets, "shared", {}, ownedBy(a, b));
    await space.api.delete(configMaps, a.metadata);
    await space.until(
      async () => (await space.api.get(secrets, space.at("shared")))?.metadata.ownerReferences?.length === 1,
    );
    await space.api.delete(configMaps, b.metadata);
    await space.gone(secrets, "shared");
    await space.make(secrets, "too-late", {}, ownedBy(b));
    await space.gone(secrets, "too-late");
  },

  async "a deletion in the foreground waits for dependents"(space) {
    const { api } = space;
    const owner = await space.make(configMaps, "owner");
    const { metadata } = await space.make(configMaps, "child", {}, { ...ownedBy(owner), finalizers: [HOLD] });
    await api.delete(configMaps, owner.metadata, { propagation: "Foreground" });
    await space.until(async () => (await api.get(configMaps, metadata))?.metadata.deletionTimestamp);
    expect((await api.get(configMaps, owner.metadata))?.metadata.finalizers).toEqual(["foregroundDeletion"]);
    await api.patch(configMaps, metadata, { metadata: { finalizers: null } });
    await space.gone(configMaps, "owner");
  },

  async "a terminating namespace takes nothing new"(space) {
    const { metadata } = await space.make(configMaps, "a", {}, { finalizers: [HOLD] });
    await space.api.delete(namespaces, { namespace: "", name: space.namespace });
    await space.until(async () => (await space.api.get(configMaps, metadata))?.metadata.deletionTimestamp);
    await expect(space.make(secrets, "b")).rejects.toMatchObject({
      status: 403,
      causes: [{ reason: "NamespaceTerminating" }],
    });
    await space.api.patch(configMaps, metadata, { metadata: { finalizers: null } });
  },

  async "a list selects, sorts, comes in pages and can leave out all but metadata"(space) {
    for (const [name, labels] of Object.entries({ c: { x: "1" }, a: { x: "2", y: "1" }, b: {} })) {
      await space.make(secrets, name, { data: { x: "MQ==" } }, { labels });
    }
    const names = async (options) =>
      (await space.list(secrets, options)).map(({ items }) => items.map(({ metadata }) => metadata.name).join(""));
    const selected = ["x", "!x", "x=1", "x!=1", "x,y"].map((labelSelector) => names({ labelSelector }));
    expect((await Promise.all(selected)).flat()).toEqual(["ac", "b", "c", "ab", "a"]);
    expect(await names({ fieldSelector: "metadata.name=b" })).toEqual(["b"]);
    expect(await names({ pageSize: 2 })).toEqual(["ab", "c"]);
    const [{ items }] = await space.list(secrets, { metadataOnly: true });
    expect(Object.keys(items[0]).sort()).toEqual(["apiVersion", "kind", "metadata"]);
  },

  async "a watch resumes after a version, and shows objects enter and leave its selection"(space) {
    const { api } = space;
    const { metadata } = await space.make(secrets, "a");
    for (const x of ["1", "2", null, "3"]) await api.patch(secrets, metadata, { metadata: { labels: { x } } });
    await api.delete(secrets, metadata);
    const events = await space.events(secrets, { resourceVersion: metadata.resourceVersion, labelSelector: "x" }, 5);
    expect(told(events)).toEqual(["ADDED a", "MODIFIED a", "DELETED a", "ADDED a", "DELETED a"]);
    expect(events.map(({ object }) => object.metadata.labels.x)).toEqual(["1", "2", "2", "3", "3"]);
    const versions = events.map(({ object }) => versionOf(object));
    expect(versions).toEqual([...new Set(versions)].sort((a, b) => a - b));
  },

  async "a watch from a version that is yet to come is silent until then"(space) {
    const first = await space.make(secrets, "first");
    const from = versionOf(first) + 50;
    const seen = space.events(secrets, { resourceVersion: String(from) }, 1);
    let [made, count] = [first, 0];
    while (versionOf(made) <= from) made = await space.make(secrets, `next-${count++}`);
    expect(told(await seen)).toEqual([`ADDED ${made.metadata.name}`]);
  },
};

describe.each(Object.entries(SERVERS))("the %s API server", (_, on) => {
  test.concurrent.each(Object.entries(STORIES))("%s", (_name, story) => on(story));
});
