import { expect } from "vitest";
import { errand, shell } from "../support/index.js";
import { useServedOperator } from "../support/served.js";
import { ask, grant, tokenWith } from "../support/server.js";
import { settingsFile } from "../support/settings-file.js";
import { button, expectToFit, press, untilBadge, useBrowser } from "./browser.js";
import { playRestore, SECRET } from "./restore.js";
import { signIn, useSite } from "./site.js";

const suite = useServedOperator();
const { test } = suite;
const SENDER_TOKEN = "the-token-of-the-monitor";
const senders = settingsFile({ monitor: { type: "bearer", secret: SENDER_TOKEN } });
const site = await useSite(suite, ["--senders", senders.path]);
const { newPage } = useBrowser();
const user = (name) => ({ kind: "User", name: `${name}@example.com` });

test("someone who may start one errand signs in, starts it, follows its log, and reads it once the run is gone", async ({
  ns,
}) => {
  const hold = await ns.hold();
  await ns.apply(errand("refund", { template: shell(`echo "<b>begun</b>"; ${hold.script}; echo ended`) }));
  await ns.apply(errand("payroll", { template: shell("true") }));
  await grant(ns, "support", { kind: "Group", name: "staff:ada" }, ["get", "start", "logs"], "refund");
  const page = await newPage(site.origins());
  await signIn(page, `${site.url}/?namespace=${ns.name}`, "ada");
  expect(page.url()).toBe(`${site.url}/?namespace=${ns.name}`);
  await page.getByRole("link", { name: "refund" }).waitFor();
  expect(await page.content()).not.toContain("payroll");

  await page.getByRole("link", { name: "refund" }).click();
  await press(page, "Run");
  await press(page, "Start run");
  const untilLog = (...texts) =>
    ns.until(
      () => page.getByRole("log").locator("div").allTextContents(),
      (shown) => expect(shown).toEqual(texts),
    );
  await untilLog("<b>begun</b>");
  await page.getByText("you lack the verb cancel").waitFor();
  expect(await button(page, "Cancel").count()).toBe(0);
  const [run] = await ns.runsOf("refund");
  expect(run.spec.requestedBy).toBe("ada@example.com");

  await site.replace();
  hold.open();
  await untilBadge(page, "Succeeded");
  await untilLog("<b>begun</b>", "ended");

  await page.getByRole("link", { name: "History" }).click();
  await page.getByRole("link", { name: run.metadata.name }).waitFor();
  await ns.delete("ErrandRun", run.metadata.name);
  await ns.untilGone("Pod");
  await page.getByRole("link", { name: run.metadata.name }).click();
  await page.getByText("This is the archive's copy").waitFor();
  await untilLog("<b>begun</b>", "ended");

  await press(page, "Sign out");
  await button(page, "Sign in").waitFor();
});

test("a session is for the dashboard's own page, and a sign-in for the browser that began it", async ({ ns }) => {
  await ns.apply(errand("job", { template: shell("true") }));
  await grant(ns, "bob", user("bob"), ["get", "start"]);
  const page = await newPage(site.origins());
  await signIn(page, site.url, "bob");
  const [session, ...others] = await page.context().cookies(site.url);
  expect([session, others]).toMatchObject([{ name: "errand-session", httpOnly: true, sameSite: "Lax" }, []]);
  const cookie = `errand-session=${session.value}`;
  const start = async (headers) =>
    (await ask(site.url, undefined, `POST /api/v1/namespaces/${ns.name}/errands/job/runs`, {}, headers)).status;

  for (const origin of [{}, { origin: "null" }, { origin: "http://127.0.0.1:1" }]) {
    expect(await start({ cookie, ...origin })).toBe(403);
  }
  expect(await start({ cookie: cookie.replace("=", "=A"), origin: site.url })).toBe(401);
  expect(await ns.runsOf("job")).toEqual([]);
  expect(await start({ cookie, origin: site.url })).toBe(201);

  const begun = await ask(site.url, undefined, "GET /auth/login");
  const login = begun.headers.get("set-cookie").split(";")[0];
  expect(await start({ cookie: login.replace(/login[^=]*/, "session"), origin: site.url })).toBe(401);
  // The provider knows this browser, so it hands over a code for the sign-in that was begun elsewhere.
  await page.goto(begun.headers.get("location"));
  await page.getByText("this sign-in was not begun in this browser").waitFor();
  const callback = page.url().slice(site.url.length);
  const forged = await ask(site.url, undefined, `GET ${callback.replace("state=", "state=x")}`, undefined, {
    cookie: login,
  });
  expect([forged.status, forged.headers.get("set-cookie")]).toEqual([400, null]);

  await page.goto(`${site.url}/auth/login?next=//127.0.0.1:1/`);
  await button(page, "Sign out").waitFor();
  expect(page.url()).toBe(`${site.url}/`);
});

test("pages through the history, searches it, and plots an errand's runs", async ({ ns }) => {
  const template = shell('[ "$DAY" != tuesday ]');
  await ns.apply(errand("backup", { parameters: [{ name: "DAY" }], template }));
  const token = await tokenWith(ns, "robot", ["start"]);
  for (const DAY of ["monday", "tuesday"]) {
    await ask(site.url, token, `POST /api/v1/namespaces/${ns.name}/errands/backup/runs`, { parameters: { DAY } });
  }
  const archived = () => suite.database.query("select from errand_runs where search like $1", `${ns.name} %`);
  await ns.until(async () => (await archived()).length === 2);
  await suite.database.query(
    `insert into errand_runs
     select uid || '/' || n, definition_id, name || n, phase, null, at, '', (summary::jsonb || jsonb_build_object(
       'name', name || n, 'createTime', at, 'startTime', at - (20 + n + n % 7) * interval '1s', 'finishTime', at))::json, detail
     from errand_runs, generate_series(1, 58) n, lateral (select finished_at - n * interval '1 day') as t(at)
     where search like $1 and phase = 'Succeeded'`,
    `${ns.name} %`,
  );
  await grant(ns, "cy", user("cy"), ["get"]);
  const page = await newPage(site.origins());
  await signIn(page, `${site.url}/errands/errand/${ns.name}/backup`, "cy");
  await page.getByText("60 runs: 1 failed, 59 succeeded").waitFor();
  expect(await page.locator(".plot a.bad").count()).toBe(1);
  await expectToFit(page, "plot");

  await page.getByRole("link", { name: "Search it" }).click();
  await page.getByText("50 runs: 1 failed").waitFor();
  await page.getByRole("link", { name: "Earlier" }).click();
  await page.getByText("10 runs: 10 succeeded").waitFor();
  await expectToFit(page, "history");
  await page.getByRole("searchbox").fill("tuesday");
  await page.getByText("1 run: 1 failed").waitFor();
});

test("two archived runs of one name each open their own page", async ({ ns }) => {
  await ns.apply(errand("job", { parameters: [{ name: "WHICH" }], template: shell("echo the $WHICH one") }));
  for (const WHICH of ["earlier", "later"]) {
    const spec = { errand: "job", parameters: { WHICH }, requestedBy: "admin" };
    await ns.create({ apiVersion: "errand.dev/v1", kind: "ErrandRun", metadata: { name: "same" }, spec });
    await ns.untilFinished("same");
    await ns.delete("ErrandRun");
    await ns.untilGone("ErrandRun");
  }
  await grant(ns, "cy", user("cy"), ["get", "logs"]);
  const page = await newPage(site.origins());
  await signIn(page, `${site.url}/history?namespace=${ns.name}`, "cy");
  for (const [row, which] of ["later", "earlier"].entries()) {
    await page.getByRole("link", { name: "same" }).nth(row).click();
    await page.getByRole("log").getByText(`the ${which} one`).waitFor();
    await page.goBack();
  }
});

test("the restore example: a script asks twice, a second person approves, and it runs once", async ({ ns }) => {
  await playRestore(ns, site.url, await newPage(site.origins()), suite.database);
});

test("an approver is shown the resolved values, and the ConfigMaps that the run reads", async ({ ns }) => {
  const template = shell("true", { envFrom: [{ configMapRef: { name: "plan" } }] });
  await ns.apply(
    { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "plan" }, data: { PLAN: "<b>drop</b> 1 bucket" } },
    errand("apply", { approval: {}, parameters: [{ name: "TARGET", default: "production" }], template }),
  );
  await grant(ns, "approver", user("dee"), ["get", "approve"]);
  const asker = await tokenWith(ns, "planner", ["get", "start"]);
  const { name } = (await ask(site.url, asker, `POST /api/v1/namespaces/${ns.name}/errands/apply/runs`, {})).body;
  const page = await newPage(site.origins());
  await signIn(page, `${site.url}/runs/errand/${ns.name}/${name}`, "dee");
  await press(page, "Approve");
  await page.getByRole("dialog").getByText('"production"').waitFor();
  await page.getByRole("region", { name: "ConfigMap plan, key PLAN" }).getByText("<b>drop</b> 1 bucket").waitFor();
  await press(page, "Approve run");
  await untilBadge(page, "Succeeded");
});

test("the page of a webhook's run names its sender, and the count of approvals follows the run", async ({ ns }) => {
  await ns.apply(errand("restart", { webhook: {}, approval: {}, template: shell("echo restarted") }));
  await grant(ns, "monitor", { kind: "User", name: "errand:sender:monitor" }, ["start"]);
  await grant(ns, "eve", user("eve"), ["get", "approve", "logs"]);
  const page = await newPage(site.origins());
  // Without the page's poll every 10 s, only the overview's feed can move the count.
  await page.addInitScript(() => {
    const later = setTimeout;
    globalThis.setTimeout = (work, ms, ...rest) => later(work, ms === 10_000 ? 1e9 : ms, ...rest);
  });
  const counted = page.waitForResponse(/\/api\/approvals/);
  await signIn(page, `${site.url}/runs?q=${ns.name}`, "eve");
  await counted;
  const count = page.getByRole("link", { name: "Approvals" }).locator(".count");

  const delivery = await ask(
    site.url,
    SENDER_TOKEN,
    `POST /hooks/monitor/${ns.name}/restart`,
    {},
    { "idempotency-key": "d-7" },
  );
  expect(delivery.status).toBe(201);
  await count.getByText("1").waitFor();
  await page.getByRole("link", { name: delivery.body.items[0].run }).click();
  const cause = await page.locator(".fact", { hasText: "Cause" }).innerText();
  expect(cause).toMatch(/Webhook.*monitor.*delivery d-7/s);

  await press(page, "Approve");
  await press(page, "Approve run");
  await count.waitFor({ state: "detached" });
  await untilBadge(page, "Succeeded");

  const search = page.getByRole("searchbox", { name: "Search the log" });
  await search.fill(await search.getAttribute("placeholder"));
  expect(await search.evaluate(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)).toBe(0);
});

test("a secret is typed blind and never comes back, and whoever asked cannot approve", async ({ ns }) => {
  const spec = { approval: {}, parameters: [{ name: "TOKEN", type: "secret", required: true }] };
  await ns.apply(errand("purge", { ...spec, template: shell("echo first") }));
  await ns.untilObject("Errand", "purge", ({ status }) => Boolean(status.publicKey));
  await grant(ns, "dee", user("dee"), ["get", "start", "approve"]);
  const page = await newPage(site.origins());
  await signIn(page, `${site.url}/errands/errand/${ns.name}/purge`, "dee");
  await press(page, "Run");
  await page.locator("input[type=password]").fill(SECRET);
  await press(page, "Start run");
  await page.getByText("Cannot approve it: you asked for it").waitFor();
  const [run] = await ns.runsOf("purge");
  expect(JSON.stringify(run)).not.toContain(SECRET);

  const path = `/api/v1/namespaces/${ns.name}/runs/${run.metadata.name}`;
  const token = await tokenWith(ns, "second", ["get", "approve"]);
  const { digest } = (await ask(site.url, token, `GET ${path}/approval`)).body;
  const own = await page.request.post(`${site.url}${path}/approve`, {
    data: { digest },
    headers: { origin: site.url },
  });
  expect(await own.json()).toEqual({ error: "whoever asked for a run, or for one that led to it, cannot approve it" });
  await ns.apply(errand("purge", { ...spec, template: shell("echo second") }));
  await ns.untilObject("ErrandRun", run.metadata.name, ({ status }) => status.approval.digest !== digest);
  expect((await ask(site.url, token, `POST ${path}/approve`, { digest })).status).toBe(409);

  await press(page, "Reject");
  await press(page, "Reject run");
  await untilBadge(page, "Skipped");
  expect((await ns.get("ErrandRun", run.metadata.name)).spec.rejectedBy).toBe("dee@example.com");
  await press(page, "Run again");
  expect(await page.locator("input[type=password]").inputValue()).toBe("");
});
