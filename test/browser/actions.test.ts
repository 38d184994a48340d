/** What the buttons start and stop, and when they are there. */
import { expect } from "vitest";
import { JOB, job, jobConfig, task } from "../support/furiko.js";
import { envFrom, errand, shell, useOperator } from "../support/index.js";
import { keptnDefinition, keptnTask, shellDefinition } from "../support/keptn.js";
import { Quarks, quarksJob } from "../support/quarks.js";
import { button, press, untilBadge, useBrowser } from "./browser.js";

const { test } = useOperator({ dialects: ["quarks", "keptn", "furiko"] });
const openDashboard = useBrowser();

const RBAC = "rbac.authorization.k8s.io/v1";
const READ = { apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch"] };

const grant = (ns, ...rules) =>
  ns.apply({ apiVersion: RBAC, kind: "Role", metadata: { name: "user" }, rules: [READ, ...rules] });

async function flagsOfUser(ns, ...rules) {
  const metadata = { name: "user" };
  await grant(ns, ...rules);
  await ns.apply(
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    {
      apiVersion: RBAC,
      kind: "RoleBinding",
      metadata,
      roleRef: { kind: "Role", name: "user" },
      subjects: [{ kind: "ServiceAccount", name: "user" }],
    },
  );
  return ["--kubeconfig", await ns.kubeconfigOf("user")];
}

test("runs with the values that the form showed, whatever has been edited since", async ({ ns }) => {
  const template = shell('echo "dry=$DRY_RUN only=[$ONLY]"');
  const parameters = (dry, only) => [
    { name: "DRY_RUN", type: "boolean", default: dry },
    { name: "ONLY", default: only },
  ];
  await ns.apply(errand("purge", { parameters: parameters(true), template }));
  const { page, visit } = await openDashboard(ns);
  await visit("errands/errand/purge");
  await press(page, "Run");
  await page.getByLabel("DRY_RUN").waitFor();

  const added = [...parameters(false, "all"), { name: "FORCE", default: "yes" }];
  await ns.apply(errand("purge", { parameters: added, template }));
  await page.getByText("DRY_RUN, ONLY, FORCE").waitFor();
  expect(await page.getByLabel("DRY_RUN").inputValue()).toBe("true");
  await press(page, "Start run");
  await page.getByRole("alert").getByText("FORCE was added after this form was opened").waitFor();
  expect(await ns.runsOf("purge")).toEqual([]);

  await ns.apply(errand("purge", { parameters: parameters(false, "all"), template }));
  await press(page, "Start run");
  await page.getByRole("log").getByText("dry=true only=[]").waitFor();
});

test("says that it waits for a QuarksJob's run, after a reload too, and then shows it", async ({ ns }) => {
  await ns.apply(quarksJob("older", "manual", shell("echo at last")));
  const { page, visit } = await openDashboard(ns);
  await visit("errands/quarks/older");
  await press(page, "Run");
  await press(page, "Start run");
  await page.getByText("Waiting for the operator to make this run").waitFor();
  await page.reload();
  await page.getByText("check that the namespace has Quarks' labels").waitFor();
  await Quarks.in(ns);
  await page.getByRole("log").getByText("at last").waitFor();

  await visit("runs/quarks/older-never");
  await page.getByText("Not found").waitFor();
});

test("runs a Keptn task again with all that it was given", async ({ ns }) => {
  const given = {
    context: { appName: "shop", appVersion: "1.2", metadata: { commit: "abc" } },
    parameters: { map: { REGION: "eu", SIZE: "1" } },
    secureParameters: { secret: "token" },
    checkType: "pre",
    retries: 0,
    timeout: "90s",
  };
  // No node here has the script's image, so the task only has to exist.
  const definition = keptnDefinition("check", { deno: { inline: { code: "1" } } });
  await ns.apply(definition, keptnTask("first", "check", given));
  const { page, visit } = await openDashboard(ns);
  await visit("runs/keptn/first");
  await press(page, "Run again");
  await page.getByLabel("SIZE").fill("2");
  await press(page, "Start run");
  await page.getByRole("heading", { name: /^check-/ }).waitFor();
  const again = (await ns.list("KeptnTask")).find(({ metadata }) => metadata.name !== "first");
  expect(again.spec).toEqual({ ...given, taskDefinition: "check", parameters: { map: { REGION: "eu", SIZE: "2" } } });
});

test("gives a Furiko Multi option exactly the values chosen, and refuses none where a default would run", async ({
  ns,
}) => {
  const multi = { values: ["Paris, France", "Oslo"], default: ["Oslo"], delimiter: "|", allowCustom: true };
  const option = { options: [{ type: "Multi", name: "cities", multi }] };
  const template = task(`echo "to <\${option.cities}> by \${custom.means}"`);
  await ns.apply(jobConfig("tour", "Allow", template, { option }));
  await ns.apply(job("first", { configName: "tour", substitutions: { "custom.means": "train" } }));
  const { page, visit } = await openDashboard(ns);
  await visit("runs/furiko/first");
  await page.getByRole("log").getByText("to <Oslo> by train").waitFor();
  await press(page, "Run again");
  await page.getByLabel("Oslo").uncheck();
  await press(page, "Start run");
  await page.getByRole("alert").getByText("needs at least one value").waitFor();
  expect(await ns.list(JOB)).toHaveLength(1);

  await page.getByLabel("Paris, France").check();
  await page.getByLabel("Other values of cities").fill("Rome, Italy");
  await press(page, "Start run");
  await page.getByRole("log").getByText("to <Paris, France|Rome, Italy> by train").waitFor();
  await press(page, "Run again");
  await page.getByLabel("Paris, France").uncheck();
  await press(page, "Start run");
  await page.getByRole("log").getByText("to <Rome, Italy> by train").waitFor();
});

test("has only the buttons that the user's roles and the object allow", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(
    errand("backup", { template: shell(hold.script) }),
    quarksJob("watcher", "done", shell("true"), { updateOnConfigChange: true }),
    jobConfig("unscheduled", "Allow", task("true")),
  );
  const run = await ns.start("backup");
  const { page, visit } = await openDashboard(ns, ...(await flagsOfUser(ns)));
  const buttons = () => page.locator(".heading").getByRole("button").allInnerTexts();
  await visit("errands/errand/backup");
  await page.getByText("Cannot start it: you lack the verb create on errandruns").waitFor();
  expect(await buttons()).toEqual([]);
  await visit(`runs/errand/${run}`);
  await page.getByText("Cannot cancel it: you lack the verb patch on errandruns").waitFor();
  expect(await buttons()).toEqual([]);

  await grant(ns, { ...READ, verbs: ["create", "patch"] });
  await visit("errands/quarks/watcher");
  await page.getByText("would stop it running on changes").waitFor();
  expect(await buttons()).toEqual([]);
  await visit("errands/furiko/unscheduled");
  await button(page, "Run").waitFor();
  expect(await buttons()).toEqual(["Run"]);
  // No admission policy is installed, so the verbs start and cancel are not needed.
  await visit(`runs/errand/${run}`);
  await button(page, "Cancel").waitFor();
  expect(await buttons()).toEqual(["Cancel", "Run again"]);
  expect(await ns.runsOf("backup")).toMatchObject([{ spec: { cancel: false } }]);
});

test("cancels queued and running Quarks and Keptn runs, and shows them as Canceled", async ({ ns }) => {
  const hold = await ns.hold();
  const quarks = await Quarks.in(ns);
  await ns.apply(
    quarksJob("queued", "now", shell("true", envFrom("Secret", "absent"))),
    quarksJob("running", "now", shell(hold.script)),
    shellDefinition("check", hold.script),
    keptnTask("queued", "absent"),
    keptnTask("running", "check"),
  );
  const { page, visit } = await openDashboard(ns);
  await ns.until(() => hold.waiting === 2);
  for (const name of ["queued", "running"]) {
    const { status } = await ns.untilObject("QuarksJob", name, (it) => it.status?.errand.run !== undefined);
    for (const path of [`runs/quarks/${status.errand.run.name}`, `runs/keptn/${name}`]) {
      await visit(path);
      await press(page, "Cancel");
      await press(page, "Cancel run");
      await untilBadge(page, "Canceled");
    }
    expect((await ns.get("QuarksJob", name)).status).toMatchObject({ completed: false });
    expect((await ns.get("KeptnTask", name)).status).toMatchObject({ status: "Failed", reason: "Canceled" });
    await quarks.untilRun(name, 1, "Canceled");
  }

  // What canceled one run does not reach the next.
  hold.open();
  await quarks.setStrategy("running", "now");
  await quarks.untilRun("running", 2);
});

test("lets someone who may only delete Jobs stop a Keptn task", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(shellDefinition("check", hold.script), keptnTask("running", "check"));
  const deleteJobs = { apiGroups: ["batch"], resources: ["jobs"], verbs: ["delete"] };
  const { page, visit } = await openDashboard(ns, ...(await flagsOfUser(ns, deleteJobs)));
  await ns.until(() => hold.waiting === 1);
  await visit("runs/keptn/running");
  await press(page, "Cancel");
  await press(page, "Cancel run");
  await untilBadge(page, "Failed");
});

test("clears the page when the kubeconfig's right is lost, and fills it again when that is back", async ({ ns }) => {
  await ns.apply(errand("backup", { template: shell("true") }));
  const { page, url } = await openDashboard(ns, ...(await flagsOfUser(ns)));
  await page.goto(url.href);
  const row = page.getByRole("link", { name: "backup" });
  await row.waitFor();
  await ns.delete("Role", "user");
  await page.getByRole("heading", { name: "Access is missing" }).waitFor();
  expect(await row.count()).toBe(0);
  await grant(ns);
  await row.waitFor();
});
