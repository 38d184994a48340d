import { parseAllDocuments } from "yaml";
import type { Json } from "./cluster.js";
import type { Objects } from "./objects.js";
import { type Exit, startProcess } from "./process.js";
import { condaTool } from "./tools.js";

export interface HelmOptions {
  readonly values?: Json;
  /** Helm's major version; 4 by default. */
  readonly major?: 3 | 4;
  /** The cluster and the release's namespace. Without it, Helm has no cluster. */
  readonly at?: Objects;
}

export async function helm(args: readonly string[], { values, at, major = 4 }: HelmOptions = {}): Promise<Exit> {
  const program = `${await condaTool(`kubernetes-helm=${major}`)}/bin/helm`;
  const all = [...args, ...(values ? ["--values", "-"] : []), ...(at ? ["--namespace", at.name] : [])];
  const env = at && { KUBECONFIG: at.cluster.kubeconfig };
  return startProcess(program, all, { input: JSON.stringify(values), env }).exited;
}

/** The objects that the chart makes of these values. */
export async function renderChart(values: Json, namespace = "errand-system"): Promise<Json[]> {
  const { code, stdout, stderr } = await helm(["template", "errand", "chart", "--namespace", namespace], { values });
  if (code !== 0) throw new Error(stderr);
  return parseAllDocuments(stdout, { version: "1.1" }).flatMap((document) => document.toJS() ?? []);
}
