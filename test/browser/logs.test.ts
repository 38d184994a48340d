import { expect } from "vitest";
import { errand, shell, useOperator } from "../support/index.js";
import { keptnTask, shellDefinition } from "../support/keptn.js";
import { press, untilBadge, useBrowser } from "./browser.js";

const { test } = useOperator({ dialects: ["keptn"] });
const openDashboard = useBrowser();

test("puts the index that failed first, and shows the log of any index and attempt", async ({ ns }) => {
  const template = shell('echo "part $ERRAND_INDEX try $ERRAND_ATTEMPT"; [ "$ERRAND_INDEX" != 7 ]');
  const retry = { maxAttempts: 2, delay: "1s" };
  await ns.apply(errand("split", { parallel: { count: 8 }, retry, template }));
  const { metadata } = await ns.run("split");
  const { page, visit } = await openDashboard(ns);
  await visit(`runs/errand/${metadata.name}`);
  const log = page.getByRole("log");
  const untilLog = (...lines) =>
    ns.until(
      () => log.textContent(),
      (text) => expect(text.match(/part \d try \d/g)).toEqual(lines),
    );

  await untilLog("part 7 try 1", "part 7 try 2");
  const attempts = await page.locator(".timeline button").allInnerTexts();
  expect(attempts.slice(0, 2)).toEqual(["Index 7, attempt 1", "Index 7, attempt 2"]);
  const index = page.getByLabel("Index", { exact: true });
  expect(await index.getByRole("option").nth(1).innerText()).toBe("Index 7: Failed");

  await page.getByLabel("Attempt", { exact: true }).selectOption("2");
  await untilLog("part 7 try 2");
  await page.reload();
  await untilLog("part 7 try 2");
  await press(page, "Index 7, attempt 1");
  await untilLog("part 7 try 1");
  await index.selectOption("0");
  await untilLog("part 0 try 1");
  await index.selectOption("all");
  await log.getByText("[index 7, attempt 2] part 7 try 2").waitFor();
  await log.getByText("[index 0, attempt 1] part 0 try 1").waitFor();
});

test("follows a log across a restart of its container", async ({ ns }) => {
  const hold = await ns.hold();
  let starts = 0;
  const counter = await ns.serve((_request, response) => response.end(String(++starts)));
  const count = `node -e 'http.get(process.argv[1], (reply) => reply.pipe(process.stdout))' ${counter}`;
  const script = `n=$(${count}); echo "start $n"; ${hold.script}; echo "end $n"; [ $n = 2 ]`;
  await ns.apply(shellDefinition("check", script), keptnTask("flaky", "check"));
  const { page, visit } = await openDashboard(ns);
  await visit("runs/keptn/flaky");
  const log = page.getByRole("log");
  await log.getByText("start 1").waitFor();
  hold.open();
  await untilBadge(page, "Succeeded");
  const whole = async () => {
    await log.getByText("end 2").waitFor();
    return (await log.innerText()).toLowerCase().match(/\b(start|end|restart) \d/g);
  };
  expect(await whole()).toEqual(["start 1", "end 1", "restart 1", "start 2", "end 2"]);
  await page.reload();
  expect(await whole()).toEqual(["start 1", "end 1", "restart 1", "start 2", "end 2"]);
});
