import { describe, expect, test, vi } from "vitest";
import { ownPage, trustedUrl } from "./addresses.js";
import { identityOf } from "./claims.js";
import { RateLimit } from "./rate-limit.js";
import { Remembered } from "./remembered.js";

describe("an ID token", () => {
  const usual = { oidcIssuer: "https://id", oidcUsernameClaim: "sub" };
  const [byEmail, bare] = [{ oidcUsernameClaim: "email" }, { oidcUsernamePrefix: "-", oidcGroupsClaim: "groups" }];

  test.each([
    ["the issuer as its prefix", { sub: "a" }, {}, "https://id#a", []],
    ["no prefix for an email address", { email: "a@b", email_verified: true }, byEmail, "a@b", []],
    [
      "the prefixes that are set",
      { sub: "a", g: "x" },
      { oidcUsernamePrefix: "u:", oidcGroupsClaim: "g", oidcGroupsPrefix: "g:" },
      "u:a",
      ["g:x"],
    ],
    ["no groups unless a claim is named", { sub: "a", groups: ["x"] }, {}, "https://id#a", []],
    ["none of Kubernetes' own groups", { sub: "a", groups: ["system:masters", 7, "x"] }, bare, "a", ["x"]],
  ])("gets %s", (_name, claims, rules, username, groups) => {
    const identity = identityOf(claims, { ...usual, ...rules });
    expect(identity).toEqual({ username, groups: [...groups, "system:authenticated"] });
  });

  test.each([
    [{ sub: "a" }, byEmail, "has no claim email"],
    [{ email: "a@b", email_verified: false }, byEmail, "not verified"],
    [{ email: "a@b", email_verified: "false" }, byEmail, "not verified"],
    [{ sub: "system:admin" }, bare, "may not start"],
  ])("%j is refused", (claims, rules, why) => {
    expect(() => identityOf(claims, { ...usual, ...rules })).toThrow(why);
  });
});

test.each([
  ["/runs?q=a", "https://errand.test/runs?q=a"],
  ["/.//other.test", "https://errand.test//other.test"],
  ...["//other.test", "/\\other.test", "https://other.test", "https://errand.test@other.test", "javascript:1"]
    .concat("blob:https://errand.test/x", "/auth/login", "http://[", "", `/${"x".repeat(2000)}`)
    .map((wanted) => [wanted, "https://errand.test/"]),
])("after signing in, page %# stays on this server", (wanted, want) => {
  expect(ownPage(wanted, new URL("https://errand.test"))).toBe(want);
});

test("plain http is trusted only on this machine", () => {
  expect(trustedUrl("--url", "http://localhost:80").host).toBe("localhost");
  for (const url of ["http://errand.test", "localhost", undefined])
    expect(() => trustedUrl("--url", url)).toThrow("--url");
});

test("a caller gets a burst of ten seconds, and then its rate", () => {
  const limit = new RateLimit(2);
  const asks = [
    ["a", 20, 0],
    ["a", 1, 0],
    ["b", 1, 0],
    ["a", 1, 499],
    ["a", 1, 500],
    ["a", 1, 500],
  ];
  expect(asks.map((ask) => limit.admits(...ask))).toEqual([true, false, true, false, true, false]);
});

test("an answer is kept for its life, and a failure not at all", async () => {
  const remembered = new Remembered(10);
  const ask = vi.fn().mockRejectedValueOnce(new Error("down")).mockResolvedValueOnce(1).mockResolvedValueOnce(2);
  await expect(remembered.get("a", ask, 0)).rejects.toThrow("down");
  expect(await Promise.all([0, 9, 10].map((now) => remembered.get("a", ask, now)))).toEqual([1, 1, 2]);
});
