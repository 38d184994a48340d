/** What the chart puts in front of the server. */
import { expect, test } from "vitest";
import { renderChart } from "../support/helm.js";
import { sharedCluster } from "../support/index.js";

const url = "https://errand.example.com:8443/";
const render = async (server) => {
  const objects = await renderChart({ server: { enabled: true, ...server } }, "default");
  return Object.fromEntries(objects.filter((it) => it.metadata.name === "errand-server").map((it) => [it.kind, it]));
};

test.concurrent("by default there is no way in but the Service", async () => {
  expect(Object.keys(await render({ url })).sort()).toEqual(["Deployment", "Service", "ServiceAccount"]);
});

test.concurrent("the Ingress, the HTTPRoute and the NetworkPolicy lead to the server's pods", async () => {
  const annotations = { "cloud.google.com/neg": '{"ingress": true}' };
  const from = [{ ipBlock: { cidr: "10.0.0.0/8" } }];
  const { Service, Deployment, Ingress, HTTPRoute, NetworkPolicy } = await render({
    url,
    trustedProxies: ["10.0.0.0/8", "fd00::/8"],
    service: { annotations },
    ingress: { enabled: true, className: "gce", tlsSecret: "tls" },
    httpRoute: { enabled: true, parentRefs: [{ name: "public" }] },
    networkPolicy: { enabled: true, from },
  });
  const [{ name, port }] = Service.spec.ports;
  const { metadata, spec } = Deployment.spec.template;
  expect(Service.metadata.annotations).toEqual(annotations);
  expect(spec.containers[0].args).toContain("--trusted-proxies=10.0.0.0/8,fd00::/8");
  expect(Ingress.spec).toMatchObject({
    ingressClassName: "gce",
    tls: [{ hosts: ["errand.example.com"], secretName: "tls" }],
    rules: [{ host: "errand.example.com", http: { paths: [{ backend: { service: { port: { name } } } }] } }],
  });
  expect(HTTPRoute.spec).toEqual({
    parentRefs: [{ name: "public" }],
    hostnames: ["errand.example.com"],
    rules: [{ backendRefs: [{ name: "errand-server", port }], timeouts: { request: "0s" } }],
  });
  expect(NetworkPolicy.spec).toEqual({
    podSelector: Deployment.spec.selector,
    policyTypes: ["Ingress"],
    ingress: [{ from, ports: [{ port: spec.containers[0].ports[0].name }] }],
  });
  expect(metadata.labels).toMatchObject(Service.spec.selector);
  for (const [plural, object] of Object.entries({
    deployments: Deployment,
    ingresses: Ingress,
    networkpolicies: NetworkPolicy,
  })) {
    const path = `/apis/${object.apiVersion}/namespaces/default/${plural}?dryRun=All&fieldValidation=Strict`;
    expect((await (await sharedCluster()).request("POST", path, object)).spec).toMatchObject(object.spec);
  }
});

test.concurrent("each allowed value of a required claim is a flag", async () => {
  const oidc = { issuer: "https://id", clientId: "a", secret: "b", assumeEmailVerified: true };
  const { Deployment } = await render({ url, oidc: { ...oidc, requiredClaims: { hd: ["a", "b"], tid: "c" } } });
  expect(Deployment.spec.template.spec.containers[0].args.filter((arg) => /required|assume/.test(arg))).toEqual([
    "--oidc-assume-email-verified=true",
    ...["hd=a", "hd=b", "tid=c"].map((pair) => `--oidc-required-claim=${pair}`),
  ]);
});

test.concurrent.each([
  [{ ingress: { enabled: true } }, "need server.url"],
  [{ url, httpRoute: { enabled: true } }, "needs parentRefs"],
  [{ networkPolicy: { enabled: true } }, "would let everyone in"],
  [{ trustedProxies: ["ingress"] }, "/server/trustedProxies/0"],
])("the values %j are refused", async (server, message) => {
  await expect(render(server)).rejects.toThrow(message);
});

test.concurrent("the archive's CA is mounted where both programs look for it", async () => {
  const archive = { urlSecret: "archive", caSecret: "rds", caKey: "bundle.pem" };
  const objects = await renderChart({ archive, server: { enabled: true } }, "default");
  const pods = objects.filter(({ kind }) => kind === "Deployment").map(({ spec }) => spec.template.spec);
  expect(pods).toHaveLength(2);
  for (const { containers, volumes } of pods) {
    const { name, secret } = volumes.find((volume) => volume.secret?.secretName === "rds");
    const { mountPath } = containers[0].volumeMounts.find((mount) => mount.name === name);
    expect(secret.items).toMatchObject([{ key: "bundle.pem" }]);
    expect(containers[0].env).toContainEqual({ name: "PGSSLROOTCERT", value: `${mountPath}/${secret.items[0].path}` });
  }
});

test.concurrent("senders are mounted from a Secret, and are nowhere else", async () => {
  const senders = { alerts: { type: "bearer", secret: "0123456789abcdef" } };
  const [own, theirs] = await Promise.all([render({ senders }), render({ sendersSecret: "mine" })]);
  expect(JSON.parse(atob(own.Secret.data["senders.yaml"]))).toEqual(senders);
  expect(JSON.stringify(own.Deployment)).not.toContain(senders.alerts.secret);
  const mounted = [own, theirs].map(({ Deployment }) => Deployment.spec.template.spec.volumes[0].secret.secretName);
  expect([mounted, theirs.Secret]).toEqual([["errand-server", "mine"], undefined]);
});
