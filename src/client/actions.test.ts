import { expect, test } from "vitest";
import { errandAdapter as adapter } from "../errand/client/adapter.js";
import { prepareRun } from "./actions.js";

test("a request is sent strictly, so that no field of it is dropped", async () => {
  const sent = [];
  const create = async (_resource, { spec }, { strict }) => void sent.push([spec.scheduledTime, strict]);
  const cluster = { client: { request: async () => ({}), create } };
  const earlier = { metadata: {}, spec: { errand: "backup", scheduledTime: "2027-01-01T03:00:00Z" } };
  const found = { adapter, at: { namespace: "shop", name: "backup" } };
  await (await prepareRun(cluster, found, { parameters: {}, earlier })).submit();
  expect(sent).toEqual([[earlier.spec.scheduledTime, true]]);
});
