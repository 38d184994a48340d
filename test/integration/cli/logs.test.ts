import { expect } from "vitest";
import { errand, shell, startErrand, useOperator } from "../../support/index.js";
import { startServer, tokenWith } from "../../support/server.js";

const { test } = useOperator();

test("logs says which pods are gone, and exits 1 when no log is left, through the server too", async ({
  ns,
  onTestFinished,
}) => {
  const server = await startServer(ns.cluster.kubeconfig, ["--namespaces", ns.name]);
  onTestFinished(() => void server.child.kill());
  const env = { ERRAND_TOKEN: await tokenWith(ns, "reader", ["get", "logs"]) };
  const template = shell('echo "try $ERRAND_ATTEMPT"; [ "$ERRAND_ATTEMPT" = 2 ]');
  await ns.apply(errand("flaky", { retry: { maxAttempts: 2, delay: "1s" }, template }));
  const run = (await ns.run("flaky")).metadata.name;
  const [first, second] = JSON.parse((await ns.cli("get", run, "-o", "json")).stdout).attempts;
  const logs = async (...flags: string[]) => {
    const [direct, through] = await Promise.all([
      ns.cli("logs", run, ...flags),
      startErrand(["logs", run, "-n", ns.name, "--server", server.url, ...flags], { env }).exited,
    ]);
    expect(through).toEqual(direct);
    return direct;
  };
  const remove = async ({ name }) => {
    await ns.delete("Pod", name);
    await ns.untilGone("Pod", name);
  };
  const gone = {
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("No logs: its pods are gone. The run is Succeeded"),
  };

  await remove(first);
  const partial = { code: 0, stdout: "try 2\n", stderr: expect.stringContaining("1 attempt, whose pods are gone") };
  expect(await logs()).toMatchObject(partial);
  expect(await logs("--attempt", "1")).toMatchObject(gone);
  expect(await logs("--attempt", "3")).toMatchObject({ code: 1, stderr: expect.stringContaining("no such attempt") });
  await remove(second);
  expect(await logs()).toMatchObject(gone);
  expect(await logs("-f")).toMatchObject(gone);
});
