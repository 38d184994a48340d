import { expect, test } from "vitest";
import { errandAdapter as adapter } from "../dialects/errand/cli/adapter.js";
import { prepareRun } from "./actions.js";

test.each([
  ["has the field", {}, undefined],
  ["is too old for the field", { scheduledTime: undefined }, expect.stringContaining("without spec.scheduledTime,")],
])("a rerun of a slot, where the CRD %s", async (_name, pruned, warning) => {
  const create = async (_resource, run) => ({ ...run, spec: { ...run.spec, ...pruned } });
  const cluster = { client: { request: async () => ({}), create } };
  const earlier = { metadata: {}, spec: { errand: "backup", scheduledTime: "2027-01-01T03:00:00Z" } };
  const found = { adapter, at: { namespace: "shop", name: "backup" } };
  const { submit } = await prepareRun(cluster, found, { parameters: {}, earlier });
  expect(await submit()).toEqual(warning);
});
