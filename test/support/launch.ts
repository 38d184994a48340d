/** The one place that knows how an operator is run. Running the scenarios on another kind of install changes only this. */
import { chartAccount } from "./chart-account.js";
import type { Cluster } from "./cluster.js";
import { errandImage, onRealKubelet } from "./environment.js";
import { errandProgram, startProcess } from "./process.js";

export interface Install {
  readonly cluster: Cluster;
  readonly systemNamespace: string;
  readonly namespaceSelector: string;
  /** Serve these by name, in place of the selector. */
  readonly namespaces?: readonly string[];
  readonly dialects?: readonly string[];
  /** Long by default, so that a busy machine cannot cost an operator its Lease. A test of failover sets a short one. */
  readonly leaseDuration?: string;
  /** Another build, such as an earlier release's. */
  readonly program?: string;
  /** More flags for `errand operator`. They win over the usual ones. */
  readonly args?: readonly string[];
  /** More variables. `KUBECONFIG` here puts a proxy or another identity between operator and cluster. */
  readonly env?: Record<string, string>;
}

export interface Replica {
  readonly pid: number | undefined;
  /** Gives the exit code, or null after a fatal signal. */
  readonly exited: Promise<number | null>;
  signal(signal: NodeJS.Signals): Promise<void>;
  log(): Promise<string>;
}

export async function launch(install: Install): Promise<Replica> {
  const { cluster, namespaces, dialects = [], args = [], env, program = errandProgram } = install;
  const flags = [
    ["--system-namespace", install.systemNamespace],
    namespaces ? ["--namespaces", namespaces.join(",")] : ["--namespace-selector", install.namespaceSelector],
    dialects.length > 0 ? ["--dialects", dialects.join(",")] : [],
    ["--collector-image", errandImage],
    ["--lease-duration", install.leaseDuration ?? "2m"],
    ["--http-port", "0"],
  ];
  const account = onRealKubelet || process.env.ERRAND_TEST_CHART_RBAC ? await chartAccount(install) : undefined;
  const { child, exited, output } = startProcess(process.execPath, [program, "operator", ...flags.flat(), ...args], {
    // Policies are cluster-scoped, so one test's would reach the operators of all others.
    env: { ERRAND_POLICIES: "off", KUBECONFIG: (account ?? cluster).kubeconfig, ...env },
  });
  return {
    pid: child.pid,
    exited: exited.finally(account?.discard).then(({ code }) => code),
    signal: async (signal) => void child.kill(signal),
    log: async () => output(),
  };
}
