/** Downloads from the Kubernetes and etcd projects' own releases, for machines with no conda client. */
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, open, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../kube/errors.js";

export const KUBERNETES_VERSION = "1.34.3";
export const KUBERNETES_PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kubectl"];
const ETCD_VERSION = "3.6.5";
const SILENCE_MS = 30_000;

/**
 * Known SHA-256 sums, by the end of the URL. A sum that is fetched beside its file catches a damaged download, but not
 * a compromised host.
 */
const PINNED_SUMS = Object.entries({
  "/v1.34.3/bin/linux/amd64/kubectl": "ab60ca5f0fd60c1eb81b52909e67060e3ba0bd27e55a8ac147cbc2172ff14212",
  "/v1.34.3/bin/linux/arm64/kubectl": "46913a7aa0327f6cc2e1cc2775d53c4a2af5e52f7fd8dacbfbfd098e757f19e9",
  "/etcd-v3.6.5-linux-amd64.tar.gz": "66bad39ed920f6fc15fd74adcb8bfd38ba9a6412f8c7852d09eb11670e88cac3",
  "/etcd-v3.6.5-linux-arm64.tar.gz": "7010161787077b07de29b15b76825ceacbbcedcb77fe2e6832f509be102cab6b",
});

interface Checksum {
  readonly sha256: string;
  /** Who says so. */
  readonly source: string;
}

type ReportProgress = (line: string) => void;

/** A `mirror` stands in for both hosts and serves the same paths. It may hold its own builds, so its sums count. */
export async function downloadReleases(binDir: string, progress: ReportProgress, mirror?: string): Promise<void> {
  const arch = process.arch === "x64" ? "amd64" : process.arch;
  const origin = mirror?.replace(/\/+$/, "");
  const kubernetes = `${origin || "https://dl.k8s.io"}/release/v${KUBERNETES_VERSION}/bin/linux/${arch}`;
  const etcd = `${origin || "https://github.com"}/etcd-io/etcd/releases/download/v${ETCD_VERSION}`;
  await mkdir(binDir, { recursive: true });

  async function fetchFile(url: string, sumsUrl: string): Promise<string> {
    progress(`Downloading ${url}`);
    const checksum = (origin ? undefined : pinnedSum(url)) ?? (await publishedSum(basename(url), sumsUrl));
    return downloadVerified(url, checksum, binDir, progress);
  }

  for (const name of KUBERNETES_PROGRAMS) {
    await fetchFile(`${kubernetes}/${name}`, `${kubernetes}/${name}.sha256`);
  }
  const folder = `etcd-v${ETCD_VERSION}-linux-${arch}`;
  const archive = await fetchFile(`${etcd}/${folder}.tar.gz`, `${etcd}/SHA256SUMS`);
  const unpack = ["-xzf", archive, "-C", binDir, "--no-same-owner", "--strip-components=1", `${folder}/etcd`];
  await promisify(execFile)("tar", unpack);
  await rm(archive);
}

function pinnedSum(url: string): Checksum | undefined {
  const sha256 = PINNED_SUMS.find(([ending]) => url.endsWith(ending))?.[1];
  return sha256 ? { sha256, source: "the checksum pinned in Errand" } : undefined;
}

async function publishedSum(name: string, sumsUrl: string): Promise<Checksum> {
  let sums = "";
  await download(sumsUrl, (chunk) => {
    sums += Buffer.from(chunk).toString();
  });
  const sha256 = sums
    .split("\n")
    .map((line) => line.trim().split(/\s+\*?/))
    .find(([sum, file = name]) => sum && file === name)?.[0];
  if (!sha256) throw new Error(`${sumsUrl} has no checksum for ${name}.`);
  return { sha256, source: sumsUrl };
}

async function downloadVerified(
  url: string,
  { sha256, source }: Checksum,
  dir: string,
  progress: ReportProgress,
): Promise<string> {
  const name = basename(url);
  const hash = createHash("sha256");
  const path = join(dir, name);
  const file = await open(path, "w", 0o755);
  let received = 0;
  const ticker = setInterval(() => progress(`  ${name}: ${Math.round(received / 1e6)} MB so far`), 2000);
  try {
    await download(url, (chunk) => {
      received += chunk.length;
      hash.update(chunk);
      return file.appendFile(chunk);
    });
  } finally {
    clearInterval(ticker);
    await file.close();
  }
  const actual = hash.digest("hex");
  if (actual !== sha256) throw new Error(`${url} has SHA-256 ${actual}, but ${source} says ${sha256}.`);
  return path;
}

async function download(url: string, receive: (chunk: Uint8Array) => Promise<void> | void): Promise<void> {
  const abort = new AbortController();
  const silence = setTimeout(() => abort.abort(new Error(`no data for ${SILENCE_MS / 1000} s`)), SILENCE_MS);
  try {
    const response = await fetch(url, { signal: abort.signal });
    if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);
    for await (const chunk of response.body) {
      silence.refresh();
      await receive(chunk);
    }
  } catch (error) {
    throw new Error(`Cannot download ${url}: ${messageOf((error instanceof Error && error.cause) || error)}.`);
  } finally {
    clearTimeout(silence);
    abort.abort();
  }
}
