import { describe, expect, test, vi } from "vitest";
import { identityOf, needsUserinfo, whyNoGroups, withUserinfo } from "./claims.js";
import { clientAddress, networksOf } from "./forwarded.js";
import { RateLimit, TokenLimit } from "./rate-limit.js";
import { ownPage, trustedUrl } from "./sign-in.js";
import { TtlCache } from "./ttl-cache.js";

describe("an ID token", () => {
  const usual = { oidcIssuer: "https://id", oidcUsernameClaim: "sub" };
  const [byEmail, bare] = [{ oidcUsernameClaim: "email" }, { oidcUsernamePrefix: "-", oidcGroupsClaim: "groups" }];
  const assuming = { ...byEmail, oidcAssumeEmailVerified: true };
  const requiring = (...pairs) => ({ ...bare, oidcRequiredClaim: pairs.map((pair) => pair.split("=")) });
  const overage = { sub: "a", _claim_names: { groups: "src1" } };

  test.each([
    ["an address that is verified in words", { email: "a@b", email_verified: "true" }, byEmail, "a@b", []],
    ["an address that the administrator vouches for", { email: "a@b" }, assuming, "a@b", []],
    ["only the groups that match", { sub: "a", groups: ["x", "y"] }, { ...bare, oidcGroupsFilter: /^y$/ }, "a", ["y"]],
    ["in with one of a claim's values", { sub: "a", hd: "c", ok: true }, requiring("hd=b", "hd=c", "ok=true"), "a", []],
    ["in with a list that has the value", { sub: "a", groups: ["x", "y"] }, requiring("groups=y"), "a", ["x", "y"]],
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
    [{ sub: "a" }, byEmail, "no claim email"],
    [{ email: "a@b", email_verified: false }, byEmail, "not verified"],
    [{ email: "a@b", email_verified: "false" }, byEmail, "not verified"],
    [{ email: "a@b" }, byEmail, "assumeEmailVerified"],
    [{ email: "a@b", email_verified: null }, byEmail, "assumeEmailVerified"],
    [{ email: "a@b", email_verified: false }, assuming, "not verified"],
    [{ sub: "a" }, requiring("hd=undefined"), "claim hd"],
    [{ sub: "a", hd: "b", tid: "other" }, requiring("hd=b", "tid=ours"), "claim tid"],
    [overage, requiring("groups=x"), "overage"],
    [{ sub: "system:admin" }, bare, "may not start"],
    [{ sub: "errand:sender:ci" }, bare, "may not start"],
  ])("%j is refused", (claims, rules, why) => {
    expect(() => identityOf(claims, { ...usual, ...rules })).toThrow(why);
  });

  test.each([
    [{ sub: "a", groups: [] }, undefined, false],
    [{ sub: "a" }, expect.stringContaining("sent no claim groups"), true],
    [overage, expect.stringContaining("overage"), false],
    [{ sub: "a", hasgroups: true }, expect.stringContaining("overage"), false],
  ])("%j has a reason for no groups, or asks userinfo", (claims, why, asks) => {
    const rules = { ...usual, ...bare };
    expect([whyNoGroups(claims, rules), needsUserinfo(claims, rules)]).toEqual([why, asks]);
  });

  test.each([
    [{ email: "a@b" }, { email: "a@b", email_verified: true }, true],
    [{}, { email: "a@b", email_verified: true }, true],
    [{ email: "a@b" }, { email: "other@b", email_verified: true }, undefined],
    [{ email_verified: true }, { email: "a@b" }, undefined],
    [{ email: "a@b", email_verified: false }, { email: "a@b", email_verified: true }, false],
  ])("%j with the userinfo %j is verified: %s", (claims, userinfo, email_verified) => {
    expect(withUserinfo(claims, userinfo)).toEqual({ email: "a@b", email_verified });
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

test.each([
  ["10.0.0.1", undefined, "10.0.0.1"],
  ["192.0.2.1", "192.0.2.9", "192.0.2.1"],
  ["::ffff:10.0.0.1", "192.0.2.9", "192.0.2.9"],
  ["10.0.0.1", "192.0.2.66, 192.0.2.9, 10.0.0.2", "192.0.2.9"],
  ["10.0.0.1", "192.0.2.9:4711", "192.0.2.9"],
  ["fd00::1", "[2001:db8::9]:4711", "2001:db8::9"],
  ["10.0.0.1", "192.0.2.66, unknown", "10.0.0.1"],
])("a request from %s, forwarded for %s, is %s's", (peer, header, want) => {
  expect(clientAddress(peer, header, networksOf(["10.0.0.0/8", "fd00::1"]))).toBe(want);
  expect(clientAddress(peer, header, undefined)).toBe(peer);
});

test.each(["ingress", "10.0.0.0/33", "10.0.0.0/", "*"])("%s is no range of proxies", (range) => {
  expect(networksOf([range])).toBeUndefined();
});

describe("at one address", () => {
  const jwt = (claims) =>
    `h.${Buffer.from(JSON.stringify({ sub: "ci", aud: ["errand"], exp: 2 ** 32, ...claims })).toString("base64url")}.s`;
  const admitted = (limit, token) => Array.from({ length: 500 }, (_, n) => limit.admits("a", token(n))).filter(Boolean);

  test.each([
    ["nonsense", (n) => `guess-${n}`],
    ["expired tokens", () => jwt({ exp: 1 })],
    ["tokens for the API server", () => jwt({ aud: "https://kubernetes.default.svc" })],
    ["a deleted account's tokens", () => jwt({ sub: "gone" })],
  ])("a flood of %s is stopped, and stops nobody else", (_name, token) => {
    const limit = new TokenLimit(1, ["errand"]);
    expect(admitted(limit, token).length).toBeLessThan(100);
    expect(limit.admits("a", jwt({}))).toBe(true);
  });

  test("made-up subjects are bounded too", () => {
    const limit = new TokenLimit(1, ["errand"]);
    expect(admitted(limit, (n) => jwt({ sub: `${n}` })).length).toBeLessThan(250);
    expect(limit.admits("b", jwt({}))).toBe(true);
  });
});

test("an answer is kept for its life, and a failure not at all", async () => {
  const remembered = new TtlCache(10);
  const ask = vi.fn().mockRejectedValueOnce(new Error("down")).mockResolvedValueOnce(1).mockResolvedValueOnce(2);
  await expect(remembered.get("a", ask, 0)).rejects.toThrow("down");
  expect(await Promise.all([0, 9, 10].map((now) => remembered.get("a", ask, now)))).toEqual([1, 1, 2]);
});
