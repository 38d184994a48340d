import { expect } from "vitest";
import { configMaps } from "../../../src/kube/objects.js";
import { test } from "./fixture.js";

test("a list of large objects comes whole, in pages of at most 8 MiB", async ({ world }) => {
  const client = world.client();
  const names = Array.from({ length: 12 }, (_, n) => `large-${n + 10}`);
  for (const name of names) await client.create(configMaps, world.configMap(name, { text: "x".repeat(1e6) }));
  const listed = [];
  for await (const { items } of client.pages(configMaps, { namespace: world.at("any").namespace })) {
    expect(JSON.stringify(items).length).toBeLessThan(8 * 1024 * 1024);
    listed.push(...items.map((item) => item.metadata.name));
  }
  expect(listed.filter((name) => name.startsWith("large-"))).toEqual(names);
});
