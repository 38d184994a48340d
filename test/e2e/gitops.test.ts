import { expect } from "vitest";
import { helm } from "../support/helm.js";
import { type Json, useOperator } from "../support/index.js";

const { test, operator } = useOperator();

test("a failed migration leaves the old pods serving, the mended one rolls out, and a rollback starts none", async ({
  ns,
}) => {
  const upgrade = async (values: Json): Promise<number | null> => {
    const deployed = await helm(["upgrade", "--install", "app", "gitops/migration"], { at: ns, values });
    expect(deployed).toMatchObject({ code: 0 });
    return (await ns.cli("wait", "migrate")).code;
  };
  const stateOf = ({ metadata, status }: Json): string => {
    const reason = status.conditions?.find(({ type }: Json) => type === "PodScheduled")?.reason;
    const state = status.containerStatuses?.[0].ready ? "Ready" : reason;
    return `${metadata.labels.version} ${metadata.deletionTimestamp ? "Terminating" : state}`;
  };
  const untilPods = (...states: string[]): Promise<Json[]> =>
    ns.until(
      () => ns.list("Pod", "app=app"),
      (pods) => expect(pods.map(stateOf).sort()).toEqual(states),
    );

  expect(await upgrade({ version: "v1" })).toBe(0);
  const [old] = await untilPods("v1 Ready");

  // The Deployment's deadline is beyond this test's, so `errand wait` cannot have waited for it.
  expect(await upgrade({ version: "v2", migrate: "exit 3" })).toBe(1);
  await operator.barrier();
  expect((await untilPods("v1 Ready", "v2 SchedulingGated")).map((pod) => pod.metadata.uid)).toContain(
    old.metadata.uid,
  );
  expect((await ns.cli("why", "deployment/app")).stdout).toContain("exited with code 3");

  expect(await upgrade({ version: "v2", migrate: "echo mended" })).toBe(0);
  await untilPods("v2 Ready");

  expect(await helm(["rollback", "app", "1"], { at: ns })).toMatchObject({ code: 0 });
  await untilPods("v1 Ready");
  await ns.untilCondition("migrate", "Ready");
  await operator.barrier();
  expect((await ns.runsOf("migrate")).map((run) => run.status.phase)).toEqual(["Succeeded", "Failed", "Succeeded"]);
});
