/** The chart's server and archive, in pods, with a real browser, identity provider and database. */
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { afterAll, beforeAll, expect, test } from "vitest";
import { press, untilBadge, useBrowser } from "../browser/browser.js";
import { playRestore, SECRET } from "../browser/restore.js";
import { signIn } from "../browser/site.js";
import { Database } from "../support/database.js";
import { type IdentityProvider, startIdentityProvider } from "../support/identity-provider.js";
import {
  configMap,
  errand,
  hostAddress,
  kubeconfig,
  type Namespace,
  outputOf,
  secret,
  shell,
  startProcess,
  until,
} from "../support/index.js";
import { freePort } from "../support/metrics.js";
import { Release } from "../support/release.js";
import { ask, grant } from "../support/server.js";
import { kubectlProgram } from "../support/tools.js";

const { newPage } = useBrowser();
const [database, release, port] = [new Database(), new Release("named namespaces"), await freePort()];
const url = `http://127.0.0.1:${port}`;
const cleanups: (() => unknown)[] = [() => database.remove(), () => release.remove()];
const SENDER_SECRET = "a secret that GitLab has too";
let ns: Namespace;
let provider: IdentityProvider;

/** The database listens on loopback, where pods cannot reach it. */
async function databaseForPods(): Promise<string> {
  const address = new URL(database.url);
  const target = Number(address.port);
  const relay = createServer((incoming) => {
    const onward = connect(target, "127.0.0.1").on("error", () => incoming.destroy());
    incoming.on("error", () => onward.destroy());
    incoming.pipe(onward).pipe(incoming);
  });
  await once(relay.listen(0, hostAddress), "listening");
  cleanups.push(() => relay.close());
  address.host = `${hostAddress}:${relay.address().port}`;
  return address.href;
}

beforeAll(async () => {
  await database.start();
  const request = "req -x509 -newkey rsa:2048 -nodes -keyout - -days 1 -subj /CN=provider -addext";
  const pem = await outputOf("openssl", [...request.split(" "), `subjectAltName=IP:${hostAddress}`]);
  provider = await startIdentityProvider(url, { host: hostAddress, pem });
  cleanups.push(provider.close);
  ns = await release.namespace();
  const system = await release.system();
  await system.apply(
    { apiVersion: "v1", kind: "Namespace", metadata: { name: system.name } },
    secret("archive", { url: await databaseForPods() }),
    secret("oidc", {
      "session-key": provider.env.ERRAND_SESSION_KEY,
      "client-secret": provider.env.ERRAND_OIDC_CLIENT_SECRET,
    }),
    configMap("ca", { "ca.pem": pem.slice(pem.indexOf("-----BEGIN CERTIFICATE")) }),
  );
  const server = {
    enabled: true,
    url,
    replicas: 1,
    senders: { ci: { type: "gitlab", secret: SENDER_SECRET } },
    oidc: {
      issuer: provider.issuer,
      clientId: "errand",
      secret: "oidc",
      usernameClaim: "email",
      groupsClaim: "groups",
      groupsPrefix: "staff:",
    },
    extraEnv: [{ name: "NODE_EXTRA_CA_CERTS", value: "/ca/ca.pem" }],
    extraVolumes: [{ name: "ca", configMap: { name: "ca" } }],
    extraVolumeMounts: [{ name: "ca", mountPath: "/ca" }],
  };
  const rest = {
    archive: { urlSecret: "archive" },
    admissionPolicy: { enabled: true },
    replicas: 1,
    leaseDuration: "10m",
  };
  await release.install({ server, ...rest }, "--wait");
  const forward = ["port-forward", "-n", system.name, "service/errand-server", `${port}:80`];
  const tunnel = startProcess(await kubectlProgram(), forward, { env: { KUBECONFIG: kubeconfig } });
  cleanups.push(() => tunnel.child.kill());
  await until(tunnel.output, (said) => said.includes("Forwarding"));
});
afterAll(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});

const openPage = () => newPage([url, provider.issuer], { ignoreHTTPSErrors: true });

test("someone who may start one errand signs in, starts it, sees no other, and reads its log once the run is gone", async () => {
  const hold = await ns.hold();
  await ns.apply(errand("refund", { template: shell(`echo begun; ${hold.script}; echo ended`) }));
  await ns.apply(errand("payroll", { template: shell("true") }));
  await grant(ns, "support", { kind: "Group", name: "staff:ada" }, ["get", "start", "logs"], "refund");
  const page = await openPage();
  await signIn(page, url, "ada");
  await page.getByRole("link", { name: "refund" }).waitFor();
  expect(await page.content()).not.toContain("payroll");
  await page.getByRole("link", { name: "refund" }).click();
  await press(page, "Run");
  await press(page, "Start run");
  await page.getByRole("log").getByText("begun").waitFor();
  hold.open();
  await untilBadge(page, "Succeeded");

  await ns.until(async () => (await database.query("select from errand_runs")).length === 1);
  await ns.delete("ErrandRun");
  await Promise.all([ns.untilGone("ErrandRun"), ns.untilGone("Pod")]);
  await page.reload();
  await page.getByRole("log").getByText("ended").waitFor();
  expect(await page.getByRole("log").locator("div").allTextContents()).toEqual(["begun", "ended"]);
});

test("the restore example: a script asks twice, a second person approves, and it runs once", async () => {
  await playRestore(ns, url, await openPage(), database);
  const logs = (await release.log()).split("\n");
  expect(logs.filter((line) => line.includes(SECRET) || line.includes("forbidden"))).toEqual([]);
});

test("a sender from the chart's values starts a run", async () => {
  await ns.apply(errand("deploy", { webhook: {}, template: shell("true") }));
  await grant(ns, "ci", { kind: "User", name: "errand:sender:ci" }, ["start"], "deploy");
  const { body } = await ask(
    url,
    undefined,
    `POST /hooks/ci/${ns.name}/deploy`,
    {},
    { "x-gitlab-token": SENDER_SECRET },
  );
  expect((await ns.untilFinished(body.items[0].run)).status.phase).toBe("Succeeded");
});
