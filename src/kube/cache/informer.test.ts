import { once } from "node:events";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../clock.js";
import { ApiError, NetworkError } from "../errors.js";
import { configMaps } from "../objects.js";
import { Informer } from "./informer.js";

const at = { namespace: "n", name: "a" };
const clock = { ...systemClock, after: (_ms, callback) => systemClock.after(0, callback) };

describe.each([0n, 2n ** 60n])("with versions from %s", (base) => {
  const object = (version) => ({ metadata: { ...at, uid: "u", resourceVersion: `${base + BigInt(version)}` } });

  /** An informer that has seen version 20 of the only object, on a server whose watches stay silent. */
  async function started() {
    const server = { version: 20, items: [object(20)], watches: 0, restores: 0, outages: 0, endWatch: undefined };
    const api = {
      get: async () => server.items[0],
      async *pages() {
        if (server.outages-- > 0) throw new NetworkError("refused");
        yield { items: server.items, resourceVersion: `${base + BigInt(server.version)}` };
      },
      watch: (_resource, { signal }) =>
        new Promise((resolve, reject) => {
          server.watches++;
          server.endWatch = (error) => (error ? reject(error) : resolve());
          once(signal, "abort").then(() => reject(signal.reason));
        }),
    };
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    const informer = new Informer(api, configMaps, { clock, onRestored: () => server.restores++ });
    await informer.start(stop.signal);
    const rewatched = () => vi.waitFor(() => expect(server.watches).toBe(2), { interval: 1, timeout: 20_000 });
    return { server, informer, stop, rewatched };
  }

  const expired = new ApiError(410);
  test.each([
    ["the server's version is below ours", { version: 11 }, undefined],
    ["the versions were bumped and compacted", { version: 1000 }, expired],
    ["the server has overtaken us while it was away", { version: 30, outages: 1 }, undefined],
  ])("a restore is noticed when %s", async (_name, state, error) => {
    const { server, informer, rewatched } = await started();
    Object.assign(server, state, { items: [object(10)] }).endWatch(error);
    await rewatched();
    expect([informer.get(at), server.restores]).toEqual([object(10), 1]);
  });

  test("a restore is noticed when it only undoes a write that the watch had not brought", async () => {
    const { server, informer, rewatched } = await started();
    informer.observe(object(21));
    server.endWatch();
    await rewatched();
    expect([informer.get(at), server.restores]).toEqual([object(20), 1]);
  });

  test("an object that is back from deletion is a restore", async () => {
    const { server, informer, rewatched } = await started();
    informer.forget(object(20));
    Object.assign(server, { version: 1000 }).endWatch(expired);
    await rewatched();
    expect([informer.get(at), server.restores]).toEqual([object(20), 1]);
  });

  test("a direct read that is older than the cache fails, and replaces the silent watch", async () => {
    const { server, informer, rewatched } = await started();
    Object.assign(server, { version: 30, items: [object(19)] });
    await expect(informer.read(at)).rejects.toThrow("etcd was restored");
    await rewatched();
    expect([informer.get(at), server.restores]).toEqual([object(19), 1]);
  });

  test("once stopped, it keeps failing such reads, so that nobody waits for the cache to agree", async () => {
    const { server, informer, stop } = await started();
    stop.abort();
    server.items = [object(19)];
    for (const _ of [1, 2]) await expect(informer.read(at)).rejects.toThrow("etcd was restored");
  });

  test.each([
    ["a write", (informer) => informer.observe(object(21)), object(21)],
    ["a deletion", (informer) => informer.forget(object(20)), undefined],
  ])("a read that %s overtakes is no restore", async (_name, overtake, want) => {
    const { server, informer } = await started();
    const reading = informer.read(at);
    overtake(informer);
    await reading;
    expect([informer.get(at), server.restores]).toEqual([want, 0]);
  });
});
