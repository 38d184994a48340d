import { expect, test } from "vitest";
import { matching, ordered } from "./filter.js";

const summaries = [
  { namespace: "shop", name: "migrate", kind: "QuarksJob", state: "Running" },
  { namespace: "shop", name: "export", kind: "Errand", state: "Failed", message: "Exited with code 3" },
  { namespace: "shop", name: "backup", kind: "Errand", state: "Succeeded" },
  { namespace: "mail", name: "purge", kind: "Errand", state: "Idle" },
];
const all = ordered(summaries.map((summary) => ({ ...summary, triggers: {} })));

test.each([
  ["puts what needs attention first, then goes by name", {}, ["export", "purge", "backup", "migrate"]],
  ["wants every word, in any case and order", { q: " BACK  shop" }, ["backup"]],
  ["searches messages", { q: "code 3" }, ["export"]],
  ["takes a search as text, not as a pattern", { q: ".*(" }, []],
  ["combines filters", { namespace: "shop", kind: "Errand" }, ["export", "backup"]],
])("%s", (_name, filter, names) => {
  expect(matching(all, filter).map(({ name }) => name)).toEqual(names);
});
