import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ensurePrograms } from "./programs.js";

const folder = `etcd-v3.6.5-linux-${process.arch === "x64" ? "amd64" : process.arch}`;
const sha256 = (data) => createHash("sha256").update(data).digest("hex");

/** A machine with an empty cache and no conda client, and a loopback server laid out like the projects' releases. */
async function machine(tamper = (_name, body) => body) {
  const dir = mkdtempSync(join(tmpdir(), "errand-programs-"));
  mkdirSync(join(dir, folder));
  writeFileSync(join(dir, folder, "etcd"), "etcd", { mode: 0o755 });
  const archive = execFileSync("tar", ["-cz", "-C", dir, folder]);
  const files = {
    [`${folder}.tar.gz`]: archive,
    SHA256SUMS: `${sha256("other")}  etcd-other.zip\n${sha256(archive)}  ${folder}.tar.gz\n`,
  };
  for (const name of ["kube-apiserver", "kube-controller-manager", "kubectl"]) {
    Object.assign(files, { [name]: name, [`${name}.sha256`]: sha256(name) });
  }
  const requests = [];
  const server = createServer(({ url }, response) => {
    requests.push(url);
    const body = tamper(basename(url), files[basename(url)]);
    response.writeHead(body === undefined ? 404 : 200).end(body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close();
    rmSync(dir, { recursive: true });
  });
  const env = { PATH: dir, XDG_CACHE_HOME: dir, ERRAND_KUBE_MIRROR: `http://127.0.0.1:${server.address().port}/` };
  const said = [];
  return {
    dir,
    env,
    requests,
    said,
    ensure: (more = {}) => ensurePrograms((line) => said.push(line), { ...env, ...more }),
  };
}

test("downloads the releases once, and says so", async () => {
  const { ensure, requests, said } = await machine();
  const binDir = await ensure();
  const programs = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"];
  expect(readdirSync(binDir).map((name) => readFileSync(join(binDir, name), "utf8"))).toEqual(programs);
  expect(said.filter((line) => line.startsWith("Downloading"))).toHaveLength(4);
  expect([await ensure(), requests.length]).toEqual([binDir, 8]);
});

test("two first starts at once share one install", async () => {
  const { ensure, dir } = await machine();
  const [first, second] = await Promise.all([ensure(), ensure()]);
  expect([first, readdirSync(join(dir, "errand"))]).toEqual([second, ["kubernetes-1.34.3"]]);
});

test("falls back on the releases when the conda client fails", async () => {
  const { ensure, dir, said } = await machine();
  writeFileSync(join(dir, "conda"), "#!/bin/sh\necho no such package >&2; exit 1", { mode: 0o755 });
  expect(readdirSync(await ensure())).toContain("etcd");
  expect(said.join("\n")).toContain("no such package");
});

test.each([
  ["a program that does not match its checksum", "kubectl", "tampered", /kubectl has SHA-256/],
  ["an archive with no checksum", "SHA256SUMS", "", /no checksum for etcd/],
  ["a missing file", "kube-apiserver", undefined, /HTTP 404.*ERRAND_KUBE_BIN/s],
])("refuses %s, and keeps nothing", async (_name, file, body, message) => {
  const { ensure, dir } = await machine((name, honest) => (name === file ? body : honest));
  await expect(ensure()).rejects.toThrow(message);
  expect(readdirSync(join(dir, "errand"))).toEqual([]);
});

test("refuses a file that its host vouches for, if it is not the pinned one", async () => {
  const { ensure, env, dir } = await machine();
  const realFetch = fetch;
  const hosts = vi
    .spyOn(globalThis, "fetch")
    .mockImplementation((url, options) => realFetch(new URL(new URL(url).pathname, env.ERRAND_KUBE_MIRROR), options));
  onTestFinished(() => hosts.mockRestore());
  await expect(ensure({ ERRAND_KUBE_MIRROR: undefined })).rejects.toThrow(/kubectl has SHA-256 \w+, but .* pinned/);
  expect(readdirSync(join(dir, "errand"))).toEqual([]);
});

test("names what ERRAND_KUBE_BIN lacks", async () => {
  const { ensure, dir } = await machine();
  await expect(ensure({ ERRAND_KUBE_BIN: join(dir, folder) })).rejects.toThrow("lacks kube-apiserver, kube-controller");
});
