import type { Command } from "commander";

const GENERAL = "cli.md";

/** The page under docs/ for each command that has a better one than the general one. */
export const PAGES: Readonly<Record<string, string>> = {
  why: "tasks/find-out-why-it-failed.md",
  logs: "tasks/find-out-why-it-failed.md",
  get: "reasons.md",
  history: "history.md",
  next: "schedules.md",
  backfill: "schedules.md",
  graph: "triggers.md",
  suspend: "triggers.md",
  resume: "triggers.md",
  rerun: "steps.md#resuming",
  cancel: "runs.md",
  approve: "runbooks.md",
  reject: "runbooks.md",
  ungate: "rollouts.md#free-pods-by-hand",
  ui: "dashboard.md",
  server: "server.md",
  init: "tutorial.md",
  check: "manifests.md",
  convert: "manifests.md",
  dev: "local-cluster.md",
  takeover: "takeover.md",
  release: "tasks/uninstall.md",
  operator: "operations.md",
  crds: "install.md",
  collect: "outputs.md",
};

export function pageOf(command: string): string {
  return PAGES[command] ?? GENERAL;
}

/** Ends each `--help`, and each complaint about usage, with where to read on. */
export function pointToManual(program: Command): void {
  program.addHelpText("after", "\nThe manual is docs/README.md in Errand's source. New here? See docs/tutorial.md.");
  for (const command of program.commands) {
    const page = `docs/${pageOf(command.name())} in Errand's source`;
    command.addHelpText("after", `\nMore: ${page}`);
    command.configureOutput({ outputError: (text, write) => write(`${text.trimEnd()} (see --help, or ${page})\n`) });
  }
}
