import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { z } from "zod";
import { messageOf } from "../errors.js";
import type { ClusterEntry, Exec } from "./kubeconfig.js";

const answerSchema = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

export type Issued = z.infer<typeof answerSchema>["status"];

/** Long enough for a login in a browser. Every request waits for the plugin, so it must not hang for ever. */
const timeoutMs = 300_000;

/** Asks a kubeconfig's credential plugin for a token or a certificate. */
export async function runExecPlugin(exec: Exec, cluster: ClusterEntry): Promise<Issued> {
  const failure = (why: string): Error => new Error(`the credential plugin "${exec.command}" ${why}`);
  const interactive = exec.interactiveMode !== "Never" && process.stdin.isTTY === true;
  if (exec.interactiveMode === "Always" && !interactive) throw failure("needs a terminal");
  const spec = { interactive, cluster: exec.provideClusterInfo ? await clusterInfo(cluster) : undefined };
  const child = spawn(exec.command, exec.args ?? [], {
    env: {
      ...process.env,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec }),
    },
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
  });
  const timer = setTimeout(() => child.kill("SIGKILL"), timeoutMs);
  const [output] = await Promise.all([text(child.stdout), once(child, "close")])
    .catch((error: unknown) => {
      throw failure(`did not start (${messageOf(error)}). ${exec.installHint ?? "Install it, or put it in PATH."}`);
    })
    .finally(() => clearTimeout(timer));
  if (child.exitCode !== 0) throw failure(`failed with ${child.signalCode ?? `exit code ${child.exitCode}`}`);
  try {
    return answerSchema.parse(JSON.parse(output)).status;
  } catch {
    throw failure("did not print an ExecCredential with a token, or with a certificate and its key");
  }
}

async function clusterInfo(cluster: ClusterEntry): Promise<object> {
  const { "certificate-authority": file, extensions, ...rest } = cluster;
  return {
    ...rest,
    "certificate-authority-data": file ? await readFile(file, "base64") : cluster["certificate-authority-data"],
    config: extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}
