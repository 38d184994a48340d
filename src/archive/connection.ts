/** Reads a PostgreSQL URL as libpq does. The driver's own reading has one host, and no way to prefer TLS. */
import { readFileSync } from "node:fs";
import type { ConnectionOptions } from "node:tls";
import type { ClientConfig } from "pg";
import { messageOf } from "../kube/errors.js";

export interface PostgresTargets {
  /** To be tried in order. The URLs say nothing of TLS. */
  readonly hosts: readonly string[];
  /** To be tried in order, for as long as the server turns down that way of connecting. It reads the files afresh. */
  tls(): ClientConfig["ssl"][];
}

const FORM = /^(postgres(?:ql)?:\/\/(?:[^/?]*@)?)([^/?]*)([^?]*)(?:\?(.*))?$/;
const MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
/** The driver's spellings, of `sslmode` and of `ssl`. */
const ALIASES = new Map(
  Object.entries({ "no-verify": "require", true: "verify-full", 1: "verify-full", 0: "disable" }),
);

export function connectionOf(url: string, env: NodeJS.ProcessEnv = process.env): PostgresTargets {
  const [, start, hostList = "", path, query] = FORM.exec(url.trim()) ?? [];
  const parameters = new URLSearchParams(query);
  const take = (name: string): string | undefined => {
    const value = parameters.get(name) || env[`PG${name.toUpperCase()}`];
    parameters.delete(name);
    return value || undefined;
  };
  const [sslmode, ssl, rootcert, cert, key] = ["sslmode", "ssl", "sslrootcert", "sslcert", "sslkey"].map(take);
  const ca = rootcert === "system" ? undefined : rootcert;
  const asked = sslmode ?? ssl ?? (ca ? "verify-ca" : rootcert ? "verify-full" : "prefer");
  const mode = ALIASES.get(asked) ?? asked;
  const hosts = hostList.split(",").map((host) => `${start}${host}${path}?${parameters}`);

  if (!start || !hosts.every((host) => URL.canParse(host.replace("@/", "@socket/")))) {
    refuse(
      "is not a PostgreSQL URL. Write it as postgres://USER:PASSWORD@HOST/DATABASE, with the password percent-encoded",
    );
  }
  if (!MODES.includes(mode)) refuse(`has an unknown sslmode. Use one of ${MODES.join(", ")}`);
  if (mode === "verify-ca" && !ca) {
    refuse("has sslmode=verify-ca, but no CA. Set the chart's archive.caSecret, or add sslrootcert=FILE");
  }

  const tls = (): ClientConfig["ssl"][] => {
    if (mode === "disable") return [false];
    const options: ConnectionOptions = {
      ca: read("sslrootcert", ca),
      cert: read("sslcert", cert),
      key: read("sslkey", key),
      rejectUnauthorized: mode === "verify-full" || rootcert !== undefined,
      ...(mode !== "verify-full" && rootcert !== "system" && { checkServerIdentity: () => undefined }),
    };
    if (mode === "allow") return [false, options];
    return mode === "prefer" ? [options, false] : [options];
  };
  // So that a missing file is refused at the start.
  tls();
  return { hosts, tls };
}

function read(parameter: string, path: string | undefined): Buffer | undefined {
  try {
    return path === undefined ? undefined : readFileSync(path);
  } catch (error) {
    return refuse(`has an ${parameter} that cannot be read: ${messageOf(error)}. Mount that file, or correct its path`);
  }
}

/** The URL holds a password, so no error quotes it. */
function refuse(problem: string): never {
  throw new Error(`ERRAND_ARCHIVE_URL ${problem}`);
}
