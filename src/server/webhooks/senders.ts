/** The `--senders` file, and how each type of sender proves that a delivery is its own. */
import { createHmac, hash } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { followFile } from "../../kube/mounted-file.js";
import { isDnsLabel } from "../../model/names.js";
import { type Entry, parseSettings, refuseUnknownFields } from "../../model/settings.js";
import { isSameSecret } from "../guards.js";

export const SENDER_TYPES = ["github", "gitlab", "standard-webhooks", "bearer"] as const;
const MIN_SECRET_LENGTH = 16;
/** The old one and the new one, while it is rotated. */
const MAX_SECRETS = 2;

export interface Sender {
  readonly type: (typeof SENDER_TYPES)[number];
  readonly secrets: readonly string[];
}

export type Senders = ReadonlyMap<string, Sender>;

/** By lower-case name. */
export type Headers = ReadonlyMap<string, string>;

export async function followSenders(
  path: string | undefined,
  report: (fault: string) => void,
): Promise<() => Promise<Senders>> {
  return path ? followFile("--senders", path, parseSenders, report) : async () => new Map();
}

export async function parseSenders(bytes: Uint8Array): Promise<Senders> {
  const senders = new Map(
    (await parseSettings(bytes, "sender")).map(([name, entry]) => [name, readSender(name, entry)]),
  );
  const owners = new Map<string, string>();
  for (const [name, { secrets }] of senders) {
    for (const secret of new Set(secrets)) {
      if (owners.has(secret))
        throw new Error(`${owners.get(secret)} and ${name} share a secret, so each could pass for the other`);
      owners.set(secret, name);
    }
  }
  return senders;
}

function readSender(name: string, entry: Entry): Sender {
  if (!isDnsLabel(name))
    throw new Error(
      "a sender's name has at most 63 lower-case letters, digits and -, with a letter or digit at each end",
    );
  refuseUnknownFields(name, entry, ["type", "secret"]);
  const type = SENDER_TYPES.find((known) => known === entry.type);
  if (!type) throw new Error(`${name}.type must be one of ${SENDER_TYPES.join(", ")}`);
  // A secret that is written as a YAML block ends in a line break.
  const secrets = [entry.secret].flat().map((secret) => (typeof secret === "string" ? secret.trim() : ""));
  if (secrets.length === 0 || secrets.length > MAX_SECRETS)
    throw new Error(`${name}.secret must be one secret, or a list of ${MAX_SECRETS} while it is rotated`);
  if (secrets.some((secret) => secret.length < MIN_SECRET_LENGTH))
    throw new Error(
      `${name}.secret must have at least ${MIN_SECRET_LENGTH} characters, such as from "openssl rand -hex 32"`,
    );
  if (type === "standard-webhooks" && !secrets.every((secret) => succeeds(() => new Webhook(secret))))
    throw new Error(`${name}.secret must be base64, usually after whsec_, as the sender shows it`);
  if (!signsBody({ type, secrets }) && secrets.some((secret) => /[^ -~]/.test(secret)))
    throw new Error(`${name}.secret travels in a header, so it must be one line of ASCII`);
  return { type, secrets };
}

/** The others send the secret itself, so a stranger's body need not be read. */
export function signsBody({ type }: Sender): boolean {
  return type === "github" || type === "standard-webhooks";
}

/** Takes the same time whichever secret matches, and however much of it. */
export function isAuthentic({ type, secrets }: Sender, headers: Headers, body: Uint8Array): boolean {
  const proves = (secret: string): boolean => {
    switch (type) {
      case "github":
        return isSameSecret(
          headers.get("x-hub-signature-256"),
          `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
        );
      case "standard-webhooks":
        // It also refuses a timestamp that is more than five minutes off.
        return succeeds(() => new Webhook(secret).verify(body, Object.fromEntries(headers), { jsonParse: false }));
      case "gitlab":
        return isSameSecret(headers.get("x-gitlab-token"), secret);
      case "bearer":
        return isSameSecret(/^Bearer +(.+)$/i.exec(headers.get("authorization") ?? "")?.[1], secret);
    }
  };
  return secrets.map(proves).includes(true);
}

/** What a redelivery has in common with the first. GitHub's own ID is not signed, so a replay could change it. */
export function deliveryId({ type }: Sender, headers: Headers, body: Uint8Array): string | undefined {
  if (type === "github") return hash("sha256", body);
  return headers.get(type === "standard-webhooks" ? "webhook-id" : "idempotency-key") || undefined;
}

function succeeds(work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch {
    return false;
  }
}
