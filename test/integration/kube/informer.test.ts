import { describe, expect } from "vitest";
import { Informer } from "../../../src/kube/cache/informer.js";
import { configMaps } from "../../../src/kube/objects.js";
import { until } from "../../support/index.js";
import { test } from "./fixture.js";

/** An informer behind the proxy, with what it has told its subscriber as `+name`, `~name` and `-name`. */
function informerIn(world, options = {}, client = world.client()) {
  const [changes, errors] = [[], []];
  const informer = new Informer(client, configMaps, {
    labelSelector: `ours=${world.namespace}`,
    onError: (error) => errors.push(error),
    ...options,
  });
  informer.subscribe((before, after) => {
    changes.push((!before ? "+" : after ? "~" : "-") + (after ?? before).metadata.name);
  });
  const start = async () => {
    await informer.start(world.signal);
    await until(() => world.proxy.requests.at(-1).includes("watch=true") && world.proxy.open > 0);
  };
  const told = (...want) =>
    until(
      () => changes,
      (got) => expect(got).toEqual(want),
    );
  return { informer, errors, start, told };
}

/** A list of one object is only the check of the version before a watch is resumed. */
const lists = ({ requests }) => requests.filter((line) => /limit=(?!1\b)/.test(line)).length;

describe.concurrent("an informer", () => {
  test("lists in pages, then follows changes and keeps its indexes", async ({ world }) => {
    const { admin, at, configMap } = world;
    for (const name of "abc") await admin.create(configMaps, configMap(name, { colour: "red" }));
    const indexes = { colour: ({ data }) => [data.colour] };
    const { informer, start, told } = informerIn(world, { pageSize: 2, indexes });
    await start();
    expect([informer.size, lists(world.proxy)]).toEqual([3, 2]);
    await admin.patch(configMaps, at("a"), { data: { colour: "blue", large: "é".repeat(400_000) } });
    await admin.delete(configMaps, at("b"));
    await told("+a", "+b", "+c", "~a", "-b");
    expect(informer.get(at("a")).data.large).toHaveLength(400_000);
    expect(informer.byIndex("colour", "red")).toEqual([informer.get(at("c"))]);
  });

  test("keeps neither data nor annotations when it wants only metadata", async ({ world }) => {
    const create = (name) =>
      world.admin.create(configMaps, world.configMap(name, { key: "hunter2" }, { annotations: { copy: "hunter2" } }));
    await create("listed");
    const { informer, start, told } = informerIn(world, { metadataOnly: true });
    await start();
    await create("watched");
    await told("+listed", "+watched");
    world.proxy.stall();
    informer.observe(await create("observed"));
    expect([...informer.all()].map(({ kind }) => kind)).toEqual(["ConfigMap", "ConfigMap", "ConfigMap"]);
    expect(JSON.stringify([...informer.all()])).not.toContain("hunter2");
  });

  test("watches several namespaces outside the bound on requests, and no others", async ({ world }) => {
    const client = world.client({ maxInFlight: 1 });
    await client.create(configMaps, world.configMap("a"));
    const { informer, start, told } = informerIn(world, { namespaces: [world.namespace, "default"] }, client);
    await start();
    await until(() => world.proxy.open === 2);
    const created = await client.create(configMaps, world.configMap("b"));
    informer.observe({ ...created, metadata: { ...created.metadata, namespace: "elsewhere" } });
    await told("+a", "+b");
    expect(informer.size).toBe(2);
  });

  test("reads its own writes while the watch lags, and is not misled when it catches up", async ({ world }) => {
    const { admin, at, configMap, proxy } = world;
    const { informer, start, told } = informerIn(world);
    await start();
    proxy.stall();
    informer.observe(await admin.create(configMaps, configMap("a")));
    informer.observe(await admin.patch(configMaps, at("a"), { data: { step: "2" } }));
    informer.observe(await admin.create(configMaps, configMap("b", {}, { finalizers: ["errand.dev/test"] })));
    informer.observe(await admin.delete(configMaps, at("b")));
    informer.observe(await admin.patch(configMaps, at("b"), { metadata: { finalizers: null } }));
    expect([informer.get(at("a")).data, informer.get(at("b"))]).toEqual([{ step: "2" }, undefined]);
    await admin.create(configMaps, configMap("last"));
    proxy.server.closeAllConnections();
    await told("+a", "~a", "+b", "~b", "-b", "+last");
    expect(lists(proxy)).toBe(1);
  });

  test("lists again after a 410, and reports only what changed", async ({ world }) => {
    const { admin, at, configMap, proxy } = world;
    for (const name of "abc") await admin.create(configMaps, configMap(name));
    const { errors, start, told } = informerIn(world);
    await start();
    proxy.stall();
    await admin.delete(configMaps, at("a"));
    await admin.patch(configMaps, at("b"), { data: { changed: "yes" } });
    proxy.expire();
    await told("+a", "+b", "+c", "~b", "-a");
    expect([lists(proxy), errors]).toEqual([2, []]);
  });

  test("replaces a watch that has gone silent", async ({ world }) => {
    const { start, told } = informerIn(world, { stallMs: 1000 });
    await start();
    world.proxy.stall();
    await world.admin.create(configMaps, world.configMap("a"));
    await told("+a");
    expect(lists(world.proxy)).toBe(1);
  });

  test("retries its first list until it works or is told to stop", async ({ world }) => {
    const unavailable = (_incoming, outgoing) => outgoing.writeHead(503).end();
    const stop = new AbortController();
    world.proxy.next(unavailable, 3);
    const impatient = informerIn(world, { onError: () => stop.abort(new Error("enough")) });
    await expect(impatient.informer.start(stop.signal)).rejects.toThrow("enough");
    const { errors, start } = informerIn(world);
    await start();
    expect(errors.map(({ status }) => status)).toEqual([503, 503]);
  });

  test("carries on when a callback throws", async ({ world }) => {
    const fail = () => {
      throw new Error("odd");
    };
    const { informer, errors, start, told } = informerIn(world, { trim: fail, indexes: { fail } });
    informer.subscribe(fail);
    await start();
    for (const name of "ab") await world.admin.create(configMaps, world.configMap(name));
    await told("+a", "+b");
    expect(errors).toHaveLength(6);
  });
});
