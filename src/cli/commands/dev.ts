import { realpathSync } from "node:fs";
import type { Command } from "commander";
import { finish } from "../program/command.js";

interface DevFlags {
  readonly dir: string;
  readonly dialects?: string;
  readonly archive?: boolean;
  readonly shell?: boolean;
}

export function registerDev(program: Command): void {
  program
    .command("dev")
    .description("Run a local cluster with the operator, and a shell or a command pointed at it (Linux, no root)")
    .usage("[options] [-- COMMAND...]")
    .argument("[command...]", "what to run; the cluster stops when it ends, and its exit code is passed on")
    .option("--dir <folder>", "where the cluster keeps its state, logs and kubeconfig", ".errand")
    .option("--dialects <names>", 'the other APIs to serve, with commas between, or "" for none (default: all)')
    .option("--archive", "keep finished runs and their logs in a local PostgreSQL")
    .option("--shell", "in a terminal, open a shell once the command has succeeded")
    .action((command: string[], flags: DevFlags) => finish("dev", dev(command, flags)));
}

async function dev(command: string[], { dir, dialects, archive, shell = false }: DevFlags): Promise<number> {
  const { FOREIGN_DIALECTS } = await import("../../registry.js");
  const chosen = dialects?.split(",").filter(Boolean) ?? FOREIGN_DIALECTS;
  const unknown = chosen.find((name) => !FOREIGN_DIALECTS.includes(name));
  if (unknown) throw new Error(`--dialects has no "${unknown}". Choose from: ${FOREIGN_DIALECTS.join(", ")}.`);

  const [{ runSession }, { startDashboard }, { admissionManifests }] = await Promise.all([
    import("../../dev/session.js"),
    import("../../server/local.js"),
    import("../../api/errand/admission-policies.js"),
  ]);
  return runSession({
    dir,
    command,
    shell,
    archive,
    dialects: chosen,
    admission: (operator, server) =>
      admissionManifests({ install: "errand-system", operator, server, checksVerbs: false }),
    serveDashboard: ({ kubeconfig, archiveUrl, dir }) =>
      startDashboard({ kubeconfig, archiveUrl, allNamespaces: true, addressFile: `${dir}/dashboard-url` }),
    errandCommand: [process.execPath, realpathSync(process.argv[1] ?? "")],
    progress: (line) => process.stderr.write(`${line}\n`),
  });
}
