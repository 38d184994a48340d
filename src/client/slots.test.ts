import { expect, test } from "vitest";
import { Policies } from "./policies.js";
import { skipsOf } from "./slots.js";

const freezes = [{ name: "year-end", from: "2027-12-20T00:00:00Z", until: "2028-01-03T00:00:00Z" }];

test.each([
  ["a freeze that no operator has seen is named", { spec: { freezes } }, ["policy"]],
  ["one that was seen is not", { spec: { freezes }, status: { installs: [{ name: "errand-system" }] } }, []],
  ["nor is one for other errands", { spec: { freezes, selector: { matchLabels: { tier: "a" } } } }, []],
  ["nor is a limit", { spec: { limit: 1 } }, []],
])("%s", async (_name, policy, want) => {
  const cluster = { client: { list: async () => [{ metadata: { name: "policy" }, ...policy }], get: async () => {} } };
  const skips = await skipsOf(cluster, await Policies.read(cluster), { namespace: "shop", triggers: {} });
  expect(skips.unseen).toEqual(want);
});
