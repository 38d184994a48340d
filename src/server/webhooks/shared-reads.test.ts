import { expect, test } from "vitest";
import { SharedReads } from "./shared-reads.js";

test("those who come during a read share the next one, also if that read fails", async () => {
  const reads = new SharedReads();
  let count = 0;
  const get = () => reads.get("a", async () => (++count === 1 ? Promise.reject("down") : count)).catch(String);
  expect(await Promise.all([get(), get(), get()])).toEqual(["down", 2, 2]);
  expect(await get()).toBe(3);
});
