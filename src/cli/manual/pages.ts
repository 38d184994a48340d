import type { Command } from "commander";
import { NoConnection, NotFound, NotInstalled } from "../../client/errors.js";
import { hasStatus, NetworkError } from "../../kube/errors.js";
import { ErrandError } from "../../library/errors.js";

const GENERAL = "cli.md";

/** The page under docs/ for each command that has a better one than the general one. */
export const PAGES: Readonly<Record<string, string>> = {
  why: "tasks/find-out-why-it-failed.md",
  logs: "tasks/find-out-why-it-failed.md",
  debug: "debugging.md",
  cp: "debugging.md",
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
  notify: "notifications.md",
  init: "tutorial.md",
  check: "manifests.md",
  convert: "manifests.md",
  dev: "local-cluster.md",
  takeover: "takeover.md",
  version: "tasks/upgrade.md",
  release: "tasks/uninstall.md",
  operator: "operations.md",
  crds: "install.md",
  collect: "outputs.md",
};

/** For what goes wrong in any command. */
export const ERROR_PAGES = {
  install: "tasks/install.md",
  connect: "cli.md#connecting",
  rights: "cli.md#permissions",
  token: "server.md#let-a-program-start-one-errand",
  verbs: "server.md#who-may-do-what",
  cronJobs: "cronjobs.md",
} as const;

export function pageOf(command: string): string {
  return PAGES[command] ?? GENERAL;
}

/** Their pages give the rules that their refusals come from. Another command's refusal says all there is to say. */
const EXPLAINED = [
  "debug",
  "cp",
  "history",
  "backfill",
  "approve",
  "reject",
  "ungate",
  "convert",
  "dev",
  "takeover",
  "release",
];

function pageForError(command: string, error: unknown): string | undefined {
  if (error instanceof NotInstalled) return ERROR_PAGES.install;
  if (error instanceof NoConnection || error instanceof NetworkError || hasStatus(error, 401))
    return ERROR_PAGES.connect;
  if (hasStatus(error, 403) && /cannot \w+ resource/.test(error.message)) return ERROR_PAGES.rights;
  if (error instanceof NotFound) return undefined;
  if (error instanceof ErrandError && error.code === "Unauthenticated") return ERROR_PAGES.token;
  if (error instanceof ErrandError && error.code === "Forbidden") return ERROR_PAGES.verbs;
  if (command === "takeover cronjob") return ERROR_PAGES.cronJobs;
  return EXPLAINED.includes(command) ? pageOf(command) : undefined;
}

/** What to add to the line that reports an error: the page that helps, if one does. */
export function hintFor(command: string, error: unknown): string {
  const page = pageForError(command, error);
  return page ? ` (see docs/${page} in Errand's source)` : "";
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
