import { expect, test } from "vitest";
import { systemClock } from "../kube/clock.js";
import { ApiError } from "../kube/errors.js";
import { ApprovalGuard } from "./approval-guard.js";

const approvals = { forgery: () => ({}), isOurRefusal: () => true };

test("a new verdict wakes the definitions that read the old one, but not those that are gone", async () => {
  const [woken, client] = [[], { create: () => Promise.reject(new ApiError(403)) }];
  const guard = new ApprovalGuard(client, systemClock, (id) => woken.push(id));
  for (const id of ["kept", "deleted"]) expect(await guard.recent(approvals, "ns", id)).toBe(true);
  guard.forget("ns", "deleted");
  client.create = async () => ({});
  expect([await guard.probe(approvals, "ns"), woken]).toEqual([false, ["kept"]]);
});
