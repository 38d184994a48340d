/** Reads and merges kubeconfig files as kubectl does. @kubernetes/client-node drops `tokenFile`, and refuses repeated names. */
import { readFile, rm, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { type Document, isMap, parseDocument } from "yaml";
import { z } from "zod";
import { pause } from "../backoff.js";
import { hasCode, messageOf } from "../errors.js";

const text = z.string().nullish();
/** YAML reads one that is all digits as a number. */
const scalar = z.coerce.string().nullish();

const execSchema = z.object({
  apiVersion: z.string(),
  command: z.string(),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  installHint: text,
  interactiveMode: text,
  provideClusterInfo: z.boolean().nullish(),
});

const clusterSchema = z.looseObject({
  server: text,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": z.union([z.boolean(), z.stringbool()]).nullish(),
  "tls-server-name": text,
  "proxy-url": text,
  extensions: z.array(z.object({ name: z.string(), extension: z.unknown() })).nullish(),
});

const providerConfigSchema = z.record(z.string(), z.coerce.string().nullable());

const userSchema = z.looseObject({
  token: text,
  tokenFile: text,
  username: scalar,
  password: scalar,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  exec: execSchema.nullish(),
  "auth-provider": z.object({ name: z.string(), config: providerConfigSchema.nullish() }).nullish(),
  as: text,
  "as-user-extra": z.record(z.string(), z.array(z.string())).nullish(),
  "as-uid": text,
  "as-groups": z.array(z.string()).nullish(),
});

const contextSchema = z.object({ cluster: text, user: text, namespace: text });

const fileSchema = z.object({
  "current-context": text,
  clusters: z.array(z.object({ name: z.string(), cluster: clusterSchema })).nullish(),
  users: z.array(z.object({ name: z.string(), user: userSchema.nullish() })).nullish(),
  contexts: z.array(z.object({ name: z.string(), context: contextSchema })).nullish(),
});

export type Exec = z.infer<typeof execSchema>;
export type ClusterEntry = z.infer<typeof clusterSchema>;
export type ProviderConfig = z.infer<typeof providerConfigSchema>;
export type User = z.infer<typeof userSchema>;
type Kubeconfig = z.infer<typeof fileSchema>;

/** What one context selects, with every path made absolute. */
export interface SelectedContext {
  readonly server: string;
  /** Empty if the context names none. */
  readonly namespace: string;
  readonly cluster: ClusterEntry;
  readonly user: User;
  /** Where the user is defined. */
  readonly origin: { readonly file: string; readonly user: string };
}

/** The files are sound but lead to no cluster, which in a pod means the pod's own. */
export class NoCluster extends Error {
  readonly namespace: string;

  constructor(message: string, namespace = "") {
    super(message);
    this.namespace = namespace;
  }
}

/** Pairs that kubectl refuses, since it cannot tell which of the two is meant. */
const CONFLICTS = [
  ["certificate-authority", "certificate-authority-data"],
  ["certificate-authority", "insecure-skip-tls-verify"],
  ["certificate-authority-data", "insecure-skip-tls-verify"],
  ["client-certificate", "client-certificate-data"],
  ["client-key", "client-key-data"],
  ["token", "username"],
  ["exec", "auth-provider"],
] as const;

const lockTries = 20;
const lockPauseMs = 100;

/** Where several files define the same thing, the first wins. */
export async function selectContext(files: readonly string[], wanted: string | undefined): Promise<SelectedContext> {
  const configs = await Promise.all(files.map(async (file) => (await readKubeconfig(file)).config));
  const where = files.join(", ");
  const find = <T extends { name: string }>(kind: string, name: string, entries: T[]): T => {
    const entry = entries.find((candidate) => candidate.name === name);
    if (entry) return entry;
    const known = entries.map((candidate) => candidate.name).join(", ") || "none";
    throw new Error(`no ${kind} "${name}" in ${where} (it has: ${known})`);
  };
  const contexts = configs.flatMap((config) => config.contexts ?? []);
  const clusters = configs.flatMap((config) => config.clusters ?? []);
  const users = configs.flatMap((config, at) => (config.users ?? []).map((user) => ({ ...user, file: files[at] })));

  const name = wanted || configs.map((config) => config["current-context"]).find(Boolean);
  if (!name) throw new NoCluster(`no current context in ${where}: pass --context, or run "kubectl config use-context"`);
  const { context } = find("context", name, contexts);
  const namespace = context.namespace ?? "";
  if (!context.cluster) throw new NoCluster(`context "${name}" in ${where} needs a cluster`, namespace);
  const { cluster } = find("cluster", context.cluster, clusters);
  const entry = context.user ? find("user", context.user, users) : undefined;
  const user = entry?.user ?? {};
  const conflict = CONFLICTS.find((pair) => pair.every((field) => cluster[field] || user[field]));
  if (conflict) throw new Error(`context "${name}" in ${where} has both ${conflict.join(" and ")}: remove one`);
  const address = cluster.server ?? "";
  const server = (address.includes("://") ? address : `https://${address}`).replace(/\/+$/, "");
  if (!/^https?:\/\//.test(server) || !URL.canParse(server)) {
    throw new Error(`cluster "${context.cluster}" in ${where} needs a server, such as https://host:6443`);
  }
  return { server, namespace, cluster, user, origin: { file: entry?.file ?? "", user: entry?.name ?? "" } };
}

export async function readProviderConfig({ file, user }: SelectedContext["origin"]): Promise<ProviderConfig> {
  const { config } = await readKubeconfig(file);
  return config.users?.find(({ name }) => name === user)?.user?.["auth-provider"]?.config ?? {};
}

/** Writes in place, so that the file keeps its mode, its links and its comments. */
export async function saveProviderConfig(
  { file, user }: SelectedContext["origin"],
  changes: ProviderConfig,
): Promise<void> {
  const unlock = await lock(file);
  try {
    const { config, document } = await readKubeconfig(file);
    const at = config.users?.findIndex(({ name }) => name === user) ?? -1;
    if (at === -1) return;
    const path = ["users", at, "user", "auth-provider", "config"];
    // What is reached through an alias is spelt out first.
    if (!isMap(document.getIn(path))) {
      document.setIn(["users", at], document.createNode(document.toJS().users[at]));
    }
    for (const [field, value] of Object.entries(changes)) document.setIn([...path, field], value);
    await writeFile(file, document.toString({ lineWidth: 0 }));
  } finally {
    await unlock();
  }
}

/** Takes the lock that kubectl takes to change a kubeconfig. */
async function lock(file: string): Promise<() => Promise<void>> {
  const path = `${file}.lock`;
  for (let tries = 0; tries < lockTries; tries++) {
    try {
      await writeFile(path, "", { flag: "wx" });
      return () => rm(path, { force: true });
    } catch (error) {
      if (!hasCode(error, "EEXIST")) throw error;
      await pause(lockPauseMs, undefined);
    }
  }
  throw new Error(`${path} exists; delete it if no kubectl is running`);
}

async function readKubeconfig(file: string): Promise<{ config: Kubeconfig; document: Document }> {
  const invalid = (why: string): Error => new Error(`cannot use the kubeconfig ${file}: ${why}`);
  const source = await readFile(file, "utf8").catch((error: unknown) => {
    throw invalid(messageOf(error));
  });
  const document = parseDocument(source, { merge: true, uniqueKeys: false });
  const [flaw] = document.errors;
  // The parser's own message quotes the line, which may hold a token.
  if (flaw) throw invalid(`fix the YAML at line ${flaw.linePos?.[0].line ?? 1}`);
  const parsed = fileSchema.safeParse(document.toJS() ?? {});
  if (!parsed.success) {
    throw invalid(parsed.error.issues.map(({ path, message }) => `${path.join(".") || "top"}: ${message}`).join("; "));
  }
  anchorPaths(parsed.data, dirname(file));
  return { config: parsed.data, document };
}

function anchorPaths({ clusters, users }: Kubeconfig, folder: string): void {
  const anchor = (entry: Record<string, unknown>, ...fields: string[]): void => {
    for (const field of fields) {
      const path = entry[field];
      if (typeof path === "string" && path) entry[field] = resolve(folder, path);
    }
  };
  for (const { cluster } of clusters ?? []) anchor(cluster, "certificate-authority");
  for (const { user } of users ?? []) {
    if (user) anchor(user, "client-certificate", "client-key", "tokenFile");
    // A bare command is looked up in PATH.
    if (user?.exec && /[/\\]/.test(user.exec.command)) anchor(user.exec, "command");
  }
}
