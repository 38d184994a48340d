import { expect, test } from "vitest";
import { ApiError } from "./errors.js";
import { pods } from "./objects.js";
import { latestOf, retryOnConflict } from "./retry.js";

async function play(refusals, reread = async (version) => version + 1) {
  const written = [];
  const write = async (version) => {
    written.push(version);
    if (refusals.length > 0) throw new ApiError(refusals.shift());
  };
  const failure = await retryOnConflict(1, () => reread(written.at(-1)), write).catch(({ status }) => status);
  return { written, failure };
}

test("a conflict is tried again on the latest version, five times in all", async () => {
  expect(await play([409, 409])).toEqual({ written: [1, 2, 3] });
  expect(await play(Array(9).fill(409))).toEqual({ written: [1, 2, 3, 4, 5], failure: 409 });
});

test("an object that is gone needs no write, and any other refusal is thrown at once", async () => {
  expect(await play([404], async () => undefined)).toEqual({ written: [1] });
  expect(await play([403])).toEqual({ written: [1], failure: 403 });
});

test("a namesake is not the latest version", async () => {
  const pod = (uid) => ({ metadata: { namespace: "shop", name: "web", uid } });
  const client = { get: async () => pod("b") };
  expect(await latestOf(client, pods, pod("a"))).toBeUndefined();
  expect(await latestOf(client, pods, pod("b"))).toEqual(pod("b"));
});
