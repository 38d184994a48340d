/** `scripts/release` against Debian's registry on loopback, and an install from nothing but what it pushed. */
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { VERSION } from "../../src/model/version.js";
import { debianTool } from "../support/debian.js";
import { borrowed } from "../support/environment.js";
import { helm } from "../support/helm.js";
import { condaTool, errand, outputOf, shell, startProcess, until } from "../support/index.js";
import { freePort } from "../support/metrics.js";
import type { Running } from "../support/process.js";
import { Release } from "../support/release.js";

/** The base's arm64 half has nothing that could run, so a build that needed emulation would fail. */
const PUSH_BASE = `
  mkdir -p arm64/usr/local/bin && echo arm64 >arm64/usr/local/bin/node && touch -d @0 arm64/usr/local/bin/node
  container=$(buildah from --arch arm64 scratch)
  buildah config --arch arm64 "$container"
  buildah add -q "$container" arm64 /
  buildah commit -q --rm --timestamp 0 "$container" localhost/node-stand-in:arm64
  list=$(buildah manifest create "localhost/base-$$-$0")
  for image in "$STAND_IN" localhost/node-stand-in:arm64; do buildah manifest add "$list" "containers-storage:$image"; done
  buildah manifest push -q --all --rm --tls-verify=false "$list" "docker://127.0.0.1:$0/base:1"`;

// The node of another cluster cannot reach this machine's loopback.
describe.skipIf(borrowed)("a release", async () => {
  const [dir, port] = [await mkdtemp(`${tmpdir()}/errand-release-`), await freePort()];
  const registry = `127.0.0.1:${port}/team`;
  const chart = [`oci://${registry}/charts/errand`, "--version", VERSION, "--plain-http"];
  const tools = await Promise.all(["kubernetes-helm=4", "oras"].map(condaTool));
  const env = { PATH: `${tools.join("/bin:")}/bin:${process.env.PATH}` };
  const flags = ["--base-image", `127.0.0.1:${port}/base:1`, "--out", `${dir}/out`, "--plain-http", "--allow-dirty"];
  const oras = (...args) => outputOf("oras", [...args, "--plain-http"], { env, cwd: `${dir}/pulled` });
  const inPulled = (script) => outputOf("sh", ["-ec", script], { cwd: `${dir}/pulled` });
  const install = new Release("cluster-wide");
  let server: Running | undefined;
  let digest: string;

  beforeAll(async () => {
    const storage = { filesystem: { rootdirectory: `${dir}/registry` } };
    await writeFile(`${dir}/config`, JSON.stringify({ version: "0.1", storage, http: { addr: `127.0.0.1:${port}` } }));
    server = startProcess(`${await debianTool("docker-registry")}/usr/bin/docker-registry`, ["serve", `${dir}/config`]);
    await until(async () => (await fetch(`http://127.0.0.1:${port}/v2/`)).ok, Boolean, { explain: server.output });
    await outputOf("test/cluster/build-image", ["--", "sh", "-ec", `cd ${dir}${PUSH_BASE}`, `${port}`]);
    await outputOf("test/cluster/build-image", ["--", "scripts/release", registry, ...flags], { env });
    await mkdir(`${dir}/pulled`);
    digest = (await oras("resolve", `${registry}/errand:${VERSION}`)).trim();
  });
  afterAll(async () => {
    await install.remove();
    server?.child.kill();
    await rm(dir, { recursive: true });
  });

  test.concurrent("installs from the registry, and its image collects an output", async () => {
    const [ns, system] = [await install.namespace(), await install.system()];
    const values = { namespaces: [ns.name] };
    const installed = await helm(["install", "errand", ...chart, "--create-namespace", "--wait"], {
      values,
      at: system,
    });
    expect(installed).toMatchObject({ code: 0 });
    const [{ spec }] = await system.list("Pod");
    expect(spec.containers[0].image).toBe(`${registry}/errand@${digest}`);

    const template = shell('printf yes > "$ERRAND_OUTPUT/made/RELEASED"');
    await ns.apply(errand("work", { template, outputs: [{ secret: "made" }] }));
    expect((await ns.run("work")).status.phase).toBe("Succeeded");
    expect(await ns.data("Secret", "made")).toEqual({ RELEASED: "yes" });
  });

  test.concurrent("has an image for each architecture, made of that architecture's base, without npm", async () => {
    const { manifests } = JSON.parse(await oras("manifest", "fetch", `${registry}/errand@${digest}`));
    expect(manifests.map(({ platform }) => platform.architecture)).toEqual(["amd64", "arm64"]);
    const [amd64, arm64] = await Promise.all(
      manifests.map(async (each) => JSON.parse(await oras("manifest", "fetch", `${registry}/errand@${each.digest}`))),
    );
    await oras("blob", "fetch", "--output", `${dir}/arm64.tgz`, `${registry}/errand@${arm64.layers[0].digest}`);
    expect(await inPulled(`tar xOf ${dir}/arm64.tgz usr/local/bin/node`)).toBe("arm64\n");
    await oras("blob", "fetch", "--output", `${dir}/amd64.tgz`, `${registry}/errand@${amd64.layers[0].digest}`);
    expect((await inPulled(`tar tf ${dir}/amd64.tgz`)).match(/^usr\/local\/bin\/.+/gm)).toEqual([
      "usr/local/bin/errand",
      "usr/local/bin/node",
    ]);
  });

  test.concurrent("has files that match their checksums, with a program that runs and its SBOM", async () => {
    await oras("pull", `${registry}/errand-files:${VERSION}`);
    await inPulled(`diff -r . ${dir}/out`);
    const files = [`errand-${VERSION}.cdx.json`, `errand-${VERSION}.tgz`, `errand-chart-${VERSION}.tgz`, "image.txt"];
    expect((await inPulled("sha256sum -c SHA256SUMS")).trim().split("\n").sort()).toEqual(
      files.map((it) => `${it}: OK`),
    );
    await inPulled(`npm install --offline --global --prefix ${dir}/npm ./errand-${VERSION}.tgz`);
    expect(await outputOf(`${dir}/npm/bin/errand`, ["--version"])).toContain(VERSION);
    const { components } = JSON.parse(await readFile(`${dir}/pulled/${files[0]}`, "utf8"));
    const names = components.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(["commander", "preact", "@peculiar/x509"]));
    expect(names).not.toContain("vitest");
  });

  test.concurrent("has a chart in which a tag of your own wins over the digest", async () => {
    const { stdout } = await helm(["template", ...chart], { values: { image: { tag: "mine" } } });
    expect(stdout).toContain(`image: "${registry}/errand:mine"`);
  });

  test.concurrent.for([
    [registry, `${VERSION} is in ${registry} already`],
    [`http://${registry}`, "write the registry as HOST"],
    [`${registry}/Team`, "in lower case"],
  ])("refuses, before any build: $1", async ([target, message]) => {
    const exit = await startProcess("scripts/release", [target, ...flags], { env }).exited;
    expect(exit).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});
