import { expect, test, vi } from "vitest";
import { errandRuns, errands } from "../api/errand/resources.js";
import { errandAdapter } from "../errand/client/adapter.js";
import { findEither, runsOf } from "./find.js";

const at = { namespace: "shop", name: "backup" };

function clusterWith(...objects) {
  const list = vi.fn(async ({ kind }, { labelSelector }) =>
    labelSelector ? [] : objects.filter((it) => it.kind === kind),
  );
  const client = {
    list,
    get: async ({ kind }, { name }) => objects.find((it) => it.kind === kind && it.metadata.name === name),
    async *pages(resource, options) {
      yield { items: await list(resource, options) };
    },
  };
  return { client, adapters: [errandAdapter] };
}

const run = {
  kind: errandRuns.kind,
  metadata: { ...at, name: "backup-1", uid: "1", creationTimestamp: "2030-01-01T00:00:00Z" },
  spec: { errand: "backup" },
};

test("finds a run by its bare name without listing the namespace", async () => {
  const cluster = clusterWith({ kind: errands.kind, metadata: at }, run);
  expect(await findEither(cluster, run.metadata)).toMatchObject({ run: { name: "backup-1" } });
  expect(cluster.client.list).not.toHaveBeenCalled();
});

test("still suggests a run's name for a typo", async () => {
  await expect(findEither(clusterWith(run), { ...at, name: "backup-2" })).rejects.toThrow('Did you mean "backup-1"?');
});

test.each([true, undefined])(
  "lists an errand's runs from the watch cache only if asked: %s",
  async (fromWatchCache) => {
    const cluster = { ...clusterWith(), fromWatchCache };
    await runsOf(cluster, { adapter: errandAdapter, at });
    expect(
      cluster.client.list.mock.calls.map(([, options]) => [options.labelSelector, options.fromWatchCache]),
    ).toEqual([
      ["!errand.dev/errand", fromWatchCache],
      ["errand.dev/errand=backup", fromWatchCache],
    ]);
  },
);
