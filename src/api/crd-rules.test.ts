import { expect, test } from "vitest";
import { FOREIGN_DIALECTS, loadCrds } from "../registry.js";
import { escapeReservedFields } from "./crd.js";

test.each([
  ["has(self.function)", "has(self.__function__)"],
  ["self.?namespace.orValue('') == oldSelf.spec.if", "self.?__namespace__.orValue('') == oldSelf.spec.__if__"],
  ["self.matches(r'\\') || self.in in ['a']", "self.matches(r'\\') || self.__in__ in ['a']"],
])("escapes %s", (rule, want) => {
  expect(escapeReservedFields(rule)).toBe(want);
});

test.each([
  "self.functionRef.inline == self.index",
  "self.__function__ == null",
  `self == 'a.function' || self == "it's.in" || self == 'it\\'s.for'`,
])("leaves %s alone", (rule) => {
  expect(escapeReservedFields(rule)).toBe(rule);
});

test("no rule of any CRD selects a reserved word, which Kubernetes 1.30 and 1.31 refuse", async () => {
  const rules = [];
  JSON.stringify(await loadCrds(FOREIGN_DIALECTS), (key, value) => {
    if (key === "x-kubernetes-validations") rules.push(...value.map(({ rule }) => rule));
    return value;
  });
  const reserved =
    /\.\??(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)\b/;
  expect(rules.filter((rule) => reserved.test(rule))).toEqual([]);
  expect(rules.filter((rule) => rule.includes("has(self.__function__)"))).toHaveLength(3);
});
