import type { BlockList } from "node:net";
import { type Command, InvalidArgumentError, type Option } from "commander";
import type { Logger } from "pino";
import { HOUR, MINUTE, SECOND } from "../../model/time.js";
import { networksOf } from "../../server/auth/forwarded.js";
import type { ServerOptions } from "../../server/in-cluster.js";
import { type Assignment, atLeastOne, commaSeparated, durationOfAtLeast, wholeNumber } from "../program/arguments.js";
import {
  type DaemonFlags,
  daemonFlags,
  dialectsFlag,
  flag,
  namespacesFlag,
  runDaemon,
  unsetEmptyVariables,
} from "../program/daemon.js";

function address(text: string): ServerOptions["listen"] {
  const [, host = "", port] = /^(\[[\da-f:.]+\]|[^:]*):(\d{1,5})$/i.exec(text) ?? [];
  if (port && Number(port) <= 65535) return { host: host.replace(/^\[|\]$/g, ""), port: Number(port) };
  throw new InvalidArgumentError("Write it as HOST:PORT, or as :PORT for every address.");
}

function durationWithin(leastMs: number, mostMs: number, most: string): (text: string) => number {
  return (text) => {
    const ms = durationOfAtLeast(leastMs)(text);
    if (ms > mostMs) throw new InvalidArgumentError(`Give a duration of at most ${most}.`);
    return ms;
  };
}

function networks(text: string): BlockList {
  const parsed = networksOf(commaSeparated(text));
  if (!parsed) throw new InvalidArgumentError("Write addresses or ranges, such as 10.0.0.0/8,192.168.0.7.");
  return parsed;
}

function wholeMatch(text: string): RegExp {
  try {
    return new RegExp(`^(?:${new RegExp(text).source})$`);
  } catch {
    throw new InvalidArgumentError("Write a regular expression, such as errand-.*");
  }
}

function addRequiredClaim(text: string, earlier: readonly Assignment[] = []): Assignment[] {
  const [, name, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!name || !value) throw new InvalidArgumentError("Write it as NAME=VALUE, such as hd=example.com.");
  return [...earlier, [name, value]];
}

function trueOrFalse(text: string): boolean {
  if (text !== "true" && text !== "false") throw new InvalidArgumentError("Write true or false.");
  return text === "true";
}

const serverFlags = (): Option[] => [
  flag("--listen <host:port>", "where to serve")
    .default({ host: "127.0.0.1", port: 8080 }, "127.0.0.1:8080")
    .argParser(address),
  flag("--url <url>", "the address that people open, which signing in needs"),
  namespacesFlag(),
  dialectsFlag("the other APIs to show"),
  flag("--token-audiences <names>", "a program's token must be for one of these")
    .default(["errand"], "errand")
    .argParser(atLeastOne("audience")),
  flag("--senders <file>", "who may send webhooks: each sender's type and secret, as YAML"),
  flag("--oidc-issuer <url>", "where people sign in. It also needs ERRAND_SESSION_KEY"),
  flag("--oidc-client-id <id>", "the client's secret, if it has one, goes in ERRAND_OIDC_CLIENT_SECRET"),
  flag("--oidc-client-auth <method>", "how the secret is sent (default: by POST if the provider takes that)").choices([
    "client_secret_post",
    "client_secret_basic",
  ]),
  flag("--oidc-scopes <names>", "besides openid (default: email, profile, and groups if needed and offered)").argParser(
    commaSeparated,
  ),
  flag("--oidc-username-claim <claim>", "the user's name").default("sub"),
  flag("--oidc-username-prefix <prefix>", "- for none (default: ISSUER#, or none for the claim email)"),
  flag("--oidc-groups-claim <claim>", "the user's groups"),
  flag("--oidc-groups-prefix <prefix>", "goes before each group"),
  flag("--oidc-groups-filter <regexp>", "keep only the groups whose whole name matches").argParser(wholeMatch),
  flag("--oidc-required-claim <NAME=VALUE>", "who may sign in; repeat it for more claims or values").argParser(
    addRequiredClaim,
  ),
  flag("--oidc-assume-email-verified <boolean>", "accept an address that comes with no email_verified").argParser(
    trueOrFalse,
  ),
  flag("--session-duration <duration>", "how long a person stays signed in")
    .default(8 * HOUR, "8h")
    .argParser(durationWithin(MINUTE, 720 * HOUR, "30d")),
  flag("--access-cache <duration>", "how long an answer about a token or a right is trusted")
    .default(20 * SECOND, "20s")
    .argParser(durationWithin(100, 30 * SECOND, "30s")),
  flag("--rate-limit <number>", "requests a second for each caller; a write counts as ten")
    .default(50)
    .argParser(wholeNumber(1, 1e6)),
  flag("--trusted-proxies <ranges>", "whose X-Forwarded-For is believed, separated by commas").argParser(networks),
  ...daemonFlags(),
];

async function serve(flags: ServerOptions, log: Logger, signal: AbortSignal): Promise<void> {
  (await import("../../manager/heap.js")).restrainHeap();
  await (await import("../../server/in-cluster.js")).runServer(flags, log, signal);
}

export function registerServer(program: Command): void {
  const server = program
    .command("server")
    .description("Serve the dashboard and its API to people and programs without a kubeconfig")
    .action((flags: ServerOptions & DaemonFlags) => runDaemon(flags, (log, signal) => serve(flags, log, signal)));
  for (const option of serverFlags()) server.addOption(option);
  unsetEmptyVariables(server.options, process.env);
}
