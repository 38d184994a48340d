import { expect } from "vitest";
import { errands } from "../../../src/api/errand/resources.js";
import { discover } from "../../../src/client/cluster.js";
import { View } from "../../../src/client/view.js";
import { errand, shell, until } from "../../support/index.js";
import { test } from "../kube/fixture.js";

test.concurrent("a view tells of a lost connection, and catches up once it is back", async ({ world }) => {
  const { admin, proxy, namespace } = world;
  const view = await View.open(await discover(world.client(), world.signal), namespace);
  const events = [];
  view.subscribe((event) => events.push(event));

  proxy.next((_incoming, outgoing) => outgoing.destroy(), Infinity);
  proxy.server.closeAllConnections();
  await until(() => view.problem);
  await admin.create(errands, errand("task", { template: shell("true") }, { namespace }));
  proxy.fault = undefined;

  await until(() => !view.problem && events.some(({ type }) => type === "changed"));
  expect(events.filter(({ type }) => type === "connection")).toEqual([
    { type: "connection", problem: expect.stringContaining("cannot reach the cluster") },
    { type: "connection" },
  ]);
  expect(view.definitions()).toMatchObject([
    { name: "task", state: "Waiting", message: expect.stringContaining("not seen") },
  ]);
  expect(proxy.requests.filter((request) => /secrets|configmaps/.test(request))).toEqual([]);
});

test.concurrent("a cluster that serves none of the kinds is said to lack Errand", async ({ world }) => {
  const cluster = await discover(world.client(), world.signal);
  world.proxy.next((_incoming, outgoing) => outgoing.writeHead(404).end(), Infinity);
  await expect(View.open(cluster, world.namespace)).rejects.toThrow("not installed");
});
