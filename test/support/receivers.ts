/** Where notifications go: a real SMTP server, and stand-ins that hold requests to PagerDuty's and Teams' documents. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import { z } from "zod";
import { selfSigned } from "../../src/dev/keys.js";
import type { Json } from "./cluster.js";
import { debianTool } from "./debian.js";
import { listenUntil } from "./network.js";
import { repositoryRoot, startProcess } from "./process.js";
import { condaTool } from "./tools.js";
import { until } from "./until.js";

type OnEnd = (cleanUp: () => void) => void;

export const SMTP_PASSWORD = "0123 p@ss:w/rd#";
export const ROUTING_KEY = "R0123456789ABCDEFGHIJKLMNOPQRSTU";

/** The certificate of every SMTP server here, and a file of it for `NODE_EXTRA_CA_CERTS`. */
export async function mailCertificate(onEnd: OnEnd): Promise<{ pem: string; ca: string }> {
  const folder = mkdtempSync(`${tmpdir()}/errand-smtp-`);
  onEnd(() => rmSync(folder, { recursive: true }));
  const { cert, key } = await selfSigned();
  writeFileSync(`${folder}/both.pem`, cert + key);
  writeFileSync(`${folder}/ca.pem`, cert);
  return { pem: `${folder}/both.pem`, ca: `${folder}/ca.pem` };
}

/** Without `pem` it has neither TLS nor a login. */
export async function smtpServer(
  onEnd: OnEnd,
  pem?: string,
  scheme = "smtp",
): Promise<{ url: string; mails(): Json[] }> {
  const [python, debs] = await Promise.all([
    condaTool("python=3.13"),
    debianTool("python3-aiosmtpd", "python3-public", "python3-attr"),
  ]);
  const args = ["-B", `${repositoryRoot}test/support/smtp-server.py`, ...(pem ? [pem, SMTP_PASSWORD, scheme] : [])];
  const env = { PYTHONPATH: `${debs}/usr/lib/python3/dist-packages` };
  const { child, output } = startProcess(`${python}/bin/python`, args, { env });
  onEnd(() => void child.kill());
  const port = await until(() => /^port (\d+)\n/m.exec(output())?.[1], Boolean, { explain: output });
  return {
    url: `${scheme}://127.0.0.1:${port}`,
    mails: () => (output().match(/^\{.*\}\n/gm) ?? []).map((line) => JSON.parse(line)),
  };
}

export interface Receiver {
  readonly url: string;
  /** The bodies that it has accepted. */
  readonly accepted: Json[];
  /** While this is set, it answers so and accepts nothing. */
  outage?: number;
  refusals: number;
}

async function receiver(onEnd: OnEnd, schema: z.ZodType, maxBytes: number): Promise<Receiver> {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const isJson = request.method === "POST" && request.headers["content-type"] === "application/json";
    const isValid = isJson && Buffer.byteLength(body) <= maxBytes && schema.safeParse(JSON.parse(body)).success;
    const status = made.outage ?? (isValid ? 202 : 400);
    if (status === 202) made.accepted.push(JSON.parse(body));
    else made.refusals++;
    response.writeHead(status).end();
  });
  const made: Receiver = { url: `http://127.0.0.1:${await listenUntil(onEnd, server)}`, accepted: [], refusals: 0 };
  return made;
}

export function pagerDuty(onEnd: OnEnd): Promise<Receiver> {
  const keys = { routing_key: z.literal(ROUTING_KEY), dedup_key: z.string().min(1).max(255) };
  const payload = z.strictObject({
    summary: z.string().min(1).max(1024),
    source: z.string().min(1),
    severity: z.enum(["critical", "error", "warning", "info"]),
    timestamp: z.iso.datetime().optional(),
    class: z.string().optional(),
    custom_details: z.looseObject({}).optional(),
  });
  const links = z.array(z.strictObject({ href: z.url(), text: z.string() })).optional();
  const event = z.union([
    z.strictObject({ ...keys, event_action: z.literal("trigger"), payload, links }),
    z.strictObject({ ...keys, event_action: z.literal("resolve") }),
  ]);
  return receiver(onEnd, event, 512_000);
}

export function teams(onEnd: OnEnd): Promise<Receiver> {
  const inlines = z.array(z.strictObject({ type: z.literal("TextRun"), text: z.string().min(1) })).min(1);
  const content = z.looseObject({
    type: z.literal("AdaptiveCard"),
    version: z.string().regex(/^1\.[2-5]$/),
    body: z.array(z.strictObject({ type: z.literal("RichTextBlock"), inlines })),
    actions: z.array(z.strictObject({ type: z.literal("Action.OpenUrl"), title: z.string(), url: z.url() })),
  });
  const attachment = z.strictObject({ contentType: z.literal("application/vnd.microsoft.card.adaptive"), content });
  return receiver(
    onEnd,
    z.strictObject({ type: z.literal("message"), attachments: z.array(attachment).min(1) }),
    28_000,
  );
}
