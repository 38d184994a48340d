import { expect, test } from "vitest";
import { isAuthentic, parseSenders } from "./senders.js";

const parse = (text) => parseSenders(Buffer.from(text.replaceAll("SECRET", "hunter2-hunter2-hunter2")));

test("the signature of the example in GitHub's manual is accepted", () => {
  const sender = { type: "github", secrets: ["It's a Secret to Everybody"] };
  const signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
  const isAccepted = (body) => isAuthentic(sender, new Map([["x-hub-signature-256", signature]]), Buffer.from(body));
  expect(["Hello, World!", "Hello, World!\n"].map(isAccepted)).toEqual([true, false]);
});

test.each([
  ["ci:\n  type: github\n  secret: 00000000000000001234\n", "00000000000000001234"],
  ["\ufeffci:\r\n  type: github\r\n  secret: |\r\n    0123456789abcdef\r\n", "0123456789abcdef"],
])("%j has the secret %s", async (text, secret) => {
  expect(await parse(text)).toEqual(new Map([["ci", { type: "github", secrets: [secret] }]]));
});

test.each([
  ["ci: SECRET", "ci must be an object"],
  ["ci: {type: gitea, secret: SECRET}", "ci.type must be one of"],
  ["ci: {type: github}", "at least 16 characters"],
  ["ci: {type: github, secret: hunter2}", "at least 16 characters"],
  ["ci: {type: github, secret: [SECRET, SECRET, SECRET]}", "a list of 2"],
  ["ci: {type: github, SECRET}", "ci has a key that is not a field"],
  ["ci: {type: standard-webhooks, secret: SECRET}", "must be base64"],
  ["ci: {type: bearer, secret: SECRETé}", "one line of ASCII"],
  ["CI: {type: bearer, secret: SECRET}", "lower-case"],
  ["a: {type: github, secret: SECRET}\nb: {type: bearer, secret: SECRET}", "a and b share a secret"],
  ["a: {type: github, secret: SECRET}\na: {type: bearer, secret: SECRET}", "line 2"],
])("%j is refused without being quoted", async (text, message) => {
  const error = await parse(text).catch((thrown) => thrown);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain("hunter2");
});
