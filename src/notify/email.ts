/** Mail by SMTP. Loaded only when one is sent. */
import { createTransport, type NodemailerError } from "nodemailer";
import type { Notification } from "../model/outbox.js";
import type { EmailChannel } from "./channels.js";
import { mailOf } from "./formats.js";
import type { Failure } from "./replies.js";

/** Busy servers hold their greeting back, and scan a message before they accept it. */
const SLOWER_THAN_HTTP = 3;

/** `served` holds the recipients that have accepted this notification. A retry is only for the others. */
export async function sendMail(
  notification: Notification,
  { url, from, to, login, insecure }: EmailChannel,
  served: Set<string>,
  timeoutMs: number,
): Promise<Failure | undefined> {
  const secure = url.protocol === "smtps:";
  const transport = createTransport({
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port) || (secure ? 465 : 587),
    secure,
    requireTLS: !insecure,
    ignoreTLS: insecure,
    auth: login,
    dnsTimeout: timeoutMs,
    connectionTimeout: timeoutMs,
    greetingTimeout: SLOWER_THAN_HTTP * timeoutMs,
    socketTimeout: SLOWER_THAN_HTTP * timeoutMs,
  });
  try {
    const { accepted, rejectedErrors = [] } = await transport.sendMail({
      ...mailOf(notification),
      from,
      to: [...to],
      envelope: { from, to: to.filter((recipient) => !served.has(bare(recipient))) },
      // Mail programs hide a repeat that has the same ID.
      messageId: `<${notification.id}@${bare(from).split("@").at(-1)}>`,
      date: new Date(notification.time),
      headers: { "Auto-Submitted": "auto-generated" },
    });
    for (const recipient of accepted) served.add(bare(recipient));
    const failures = rejectedErrors.map(failureOf);
    const failure = failures.find(({ next }) => next === "retry") ?? failures[0];
    return failure && { ...failure, why: `${failure.why} for ${failures.length} of ${to.length} recipients` };
  } catch (error) {
    return failureOf(error instanceof Error ? error : new Error());
  } finally {
    transport.close();
  }
}

function bare(address: string): string {
  return address.replace(/^.*<|>$/g, "").toLowerCase();
}

/** The server's own words are left out, since they can repeat the login. */
function failureOf({ code, responseCode, command, message }: NodemailerError): Failure {
  if (code === "ETLS" && command === "STARTTLS" && responseCode)
    return { why: "the server offers no STARTTLS. Use smtps://, or for a local relay insecure: true", next: "retry" };
  if (!responseCode && /certificate/i.test(message))
    return { why: "the server's certificate is not trusted. Check the host, and NODE_EXTRA_CA_CERTS", next: "retry" };
  if (!responseCode) return { why: `the SMTP connection failed (${code ?? "no code"})`, next: "retry" };
  if (responseCode < 500) return { why: `SMTP ${responseCode}`, next: "retry" };
  return code === "EAUTH" || responseCode === 530
    ? { why: `SMTP ${responseCode}: check username and password`, next: "reauthorize" }
    : { why: `SMTP ${responseCode}`, next: "giveUp" };
}
