/** Every page that the dashboard has, through an outage, a lost right, an expired session and the recovery from each. */
import { expect, onTestFinished } from "vitest";
import { HOUR } from "../../src/model/time.js";
import { ROUTES } from "../../src/web/routes.js";
import { configMap, envFrom, errand, shell } from "../support/index.js";
import { useServedOperator } from "../support/served.js";
import { grant } from "../support/server.js";
import { applyPolicy, expectToBeAccessible, expectToFit, press, useBrowser } from "./browser.js";
import { signIn, useSite } from "./site.js";

const suite = useServedOperator({ args: ["--sets", "on", "--policies", "on"], values: { sets: { enabled: true } } });
const site = await useSite(suite);
const { newPage } = useBrowser();
const EVE = { kind: "User", name: "eve@example.com" };

async function allowClusterWide(ns, verbs) {
  const common = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name: `${ns.name}-eve` } };
  const rule = { apiGroups: ["errand.dev"], resources: ["errandpolicies", "errandsets"], verbs };
  await ns.apply(
    { ...common, kind: "ClusterRole", rules: verbs.length > 0 ? [rule] : [] },
    { ...common, kind: "ClusterRoleBinding", roleRef: { kind: "ClusterRole", ...common.metadata }, subjects: [EVE] },
  );
}

suite.test("each page says what is so, whatever befalls it", async ({ ns }) => {
  const slot = (Math.floor(Date.now() / HOUR) + 3) * HOUR;
  const triggers = { schedule: { cron: [`0 ${new Date(slot).getUTCHours()} * * *`] } };
  await ns.apply(
    configMap("rates", { A: "1" }),
    errand("ledger", { triggers, template: shell("echo booked 12 entries", envFrom("ConfigMap", "rates")) }),
    errand("payout", { approval: {}, template: shell("true") }),
  );
  await applyPolicy(ns, { limit: 7 });
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": ns.name } };
  const template = { spec: { triggers: { once: {} }, template: shell("false") } };
  await ns.apply({
    apiVersion: "errand.dev/v1",
    kind: "ErrandSet",
    metadata: { name: ns.name },
    spec: { namespaceSelector, template },
  });
  onTestFinished(() => ns.delete("ErrandSet", ns.name));
  const run = (await ns.run("ledger", { requestedBy: "admin" })).metadata.name;
  const waiting = await ns.start("payout", { requestedBy: "admin" });
  const allow = (isAllowed) =>
    Promise.all([
      grant(ns, "eve", EVE, isAllowed ? ["get", "approve", "logs"] : []),
      allowClusterWide(ns, isAllowed ? ["get", "list"] : []),
    ]);
  await allow(true);
  onTestFinished(() =>
    Promise.all(["ClusterRole", "ClusterRoleBinding"].map((kind) => ns.delete(kind, `${ns.name}-eve`))),
  );

  /** For each page: an address, and something that it shows of the data. */
  const samples = {
    "/": ["/", "payout"],
    "/errands/:dialect/:namespace/:name": [`/errands/errand/${ns.name}/ledger`, "1 run: 1 succeeded"],
    "/runs": ["/runs", run],
    "/runs/:dialect/:namespace/:name": [`/runs/errand/${ns.name}/${run}`, "booked 12 entries"],
    "/approvals": ["/approvals", waiting],
    "/history": ["/history", run],
    "/calendar": [`/calendar?hour=${slot}`, `${ns.name} / ledger`],
    "/policies/:name": [`/policies/${ns.name}`, "7 at once"],
    "/graph": ["/graph", "rates"],
    "/sets": ["/sets", "0 of 1 namespace ready, 1 failing"],
    "/sets/:name": [`/sets/${ns.name}`, "exited with code 1"],
  };
  const first = await newPage(site.origins());
  await signIn(first, site.url, "eve");
  // A profile for each, since the pages of one share six connections.
  const storageState = await first.context().storageState();
  const pages = await Promise.all(
    ROUTES.map(async (route) => {
      const [address, data] = samples[route] ?? expect.unreachable(`give ${route} a sample`);
      const page = route === "/" ? first : await newPage(site.origins(), { storageState });
      await page.goto(site.url + address);
      return { route, page, data };
    }),
  );
  const untilEach = (check) =>
    Promise.all(
      pages.map(({ route, page, data }) =>
        ns.until(
          async () => ({
            route,
            header: await page.getByRole("banner").innerText(),
            main: await page.getByRole("main").innerText(),
          }),
          (shown) => check(shown, data),
        ),
      ),
    );
  const untilLive = () => untilEach(({ header, main }, data) => /\bLive\b/.test(header) && main.includes(data));
  await untilLive();
  for (const { route, page } of pages) {
    await expectToBeAccessible(page);
    await expectToFit(page, `page${route.replace(/\/:.*/, "-one").replace("/", "-")}`);
  }

  site.cut();
  await untilEach(({ header, main }, data) => /Stale.*Not live since/s.test(header) && main.includes(data));
  site.mend();
  await untilLive();

  await allow(false);
  await untilEach(({ main }, data) => /access is missing/i.test(main) && !main.includes(data));
  await untilEach(({ main }) => expect(main).not.toMatch(/deleted|Not found|\byet\b|kubectl/));
  await allow(true);
  await untilLive();

  await site.endSessions();
  await untilEach(
    ({ header, main }, data) =>
      main.includes("Your session has ended") && !main.includes(data) && !header.includes("Live"),
  );
  await press(first, "Sign in");
  await first.getByText("Live", { exact: true }).waitFor();
  const cookies = await first.context().cookies();
  for (const { page } of pages) await page.context().addCookies(cookies);
  await untilLive();
});
