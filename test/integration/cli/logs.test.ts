import { expect } from "vitest";
import { errand, shell, useOperator } from "../../support/index.js";

const { test } = useOperator();

test("logs says which pods are gone, and exits 1 when no log is left", async ({ ns }) => {
  const template = shell('echo "try $ERRAND_ATTEMPT"; [ "$ERRAND_ATTEMPT" = 2 ]');
  await ns.apply(errand("flaky", { retry: { maxAttempts: 2, delay: "1s" }, template }));
  await ns.run("flaky");
  const [first, second] = JSON.parse(
    (await ns.cli("get", (await ns.runsOf("flaky"))[0].metadata.name, "-o", "json")).stdout,
  ).attempts;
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
  expect(await ns.cli("logs", "flaky")).toMatchObject(partial);
  expect(await ns.cli("logs", "flaky", "--attempt", "1")).toMatchObject(gone);
  await remove(second);
  expect(await ns.cli("logs", "flaky")).toMatchObject(gone);
  expect(await ns.cli("logs", "flaky", "-f")).toMatchObject(gone);
});
