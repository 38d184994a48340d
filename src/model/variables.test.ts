import { expect, test } from "vitest";
import { expand, variablesIn } from "./variables.js";

const values = { A: "a", AGAIN: "$(A)", DOLLARS: "$& $1 $$", EMPTY: "" };

test.each([
  ["each reference", "$(A)-$(A)", "a-a", ["A", "A"]],
  ["once", "$(AGAIN)", "$(A)", ["AGAIN"]],
  ["with the value as it is", "<$(DOLLARS)>", "<$& $1 $$>", ["DOLLARS"]],
  ["no escaped reference", "$$(A) $$(NONE)", "$(A) $(NONE)", []],
  ["nothing else", "$A $$ $(a b) $(1) $(", "$A $$ $(a b) $(1) $(", []],
])("replaces %s", (_name, text, want, names) => {
  expect([expand(text, values, "f").value, variablesIn(text)]).toEqual([want, names]);
});

test.each([
  ["x$(EMPTY)", "f: $(EMPTY) is empty"],
  ["$(constructor)", "f: $(constructor) has no value, as its step did not give one"],
])("refuses %s", (text, message) => {
  expect(expand(text, values, "f").why).toEqual({ reason: "InvalidVariable", message });
});
