/** `POST /hooks/SENDER/NAMESPACE/ERRAND`. It lets in only senders, and senders get in nowhere else. */
import { type Context, Hono } from "hono";
import type { Logger } from "pino";
import { type Errand, errands } from "../../api/errand/resources.js";
import { itemsOf } from "../../errand/webhook/items.js";
import { isGitHubPing, parsePayload, withoutFormEncoding } from "../../errand/webhook/payload.js";
import { CREDENTIAL_HEADERS } from "../../errand/webhook/problems.js";
import type { Address } from "../../kube/objects.js";
import { isDnsLabel, isObjectName } from "../../model/names.js";
import { SENDER_PREFIX } from "../../model/sender.js";
import { decodeText } from "../../model/text.js";
import { RateLimit } from "../auth/rate-limit.js";
import type { Reviews } from "../auth/reviews.js";
import type { Backend } from "../backend.js";
import { bytesOf, HttpError, refuseLargeBody } from "../refusal.js";
import { deliveryId, type Headers, isAuthentic, type Sender, type Senders, signsBody } from "./senders.js";
import { SharedReads } from "./shared-reads.js";
import { type ItemAnswer, RunStarter } from "./starter.js";

export interface WebhookOptions {
  readonly backend: Backend;
  readonly reviews: Reviews;
  readonly senders: () => Promise<Senders>;
  readonly log: Logger;
}

const NOT_LET_IN =
  "the sender is unknown, its signature or token is wrong, it lacks the verb start on this errand, " +
  "or there is no such errand with spec.webhook. The server's log says which";
/** A body must be held before its signature can be checked. So strangers can use up this much for each sender's name. */
const MAX_UNCHECKED_BYTES = 32 * 2 ** 20;

/** The first that any item has is the delivery's. What a later try can cure comes first, so that there is one. */
const STATUSES = [
  ["Unavailable", 503],
  ["QueueFull", 429],
  ["Invalid", 422],
  ["Conflict", 409],
  ["Started", 201],
] as const;

export function webhooks(options: WebhookOptions): Hono {
  let receiver: Receiver | undefined;
  return new Hono().post("/:sender/:namespace/:name", (c) => {
    receiver ??= new Receiver(options);
    const { sender, ...at } = c.req.param();
    return receiver.receive(c, sender, at);
  });
}

class Receiver {
  readonly #starter: RunStarter;
  /** An Errand with all its keys is large, and reading it costs the API server more than storing a run. */
  readonly #errands = new SharedReads<Errand | undefined>();
  readonly #uncheckedBytes = new Map<string, number>();
  /** Strangers must not be able to flood the log. */
  readonly #logged = new RateLimit(2);

  constructor(private readonly options: WebhookOptions) {
    this.#starter = new RunStarter(options.backend);
  }

  async receive(c: Context, name: string, at: Address): Promise<Response> {
    refuseLargeBody(Number(c.req.header("content-length")));
    const headers = new Map(c.req.raw.headers);
    const sender = (await this.options.senders()).get(name);
    if (!sender) throw this.#notLetIn("", at, "the --senders file has no sender of that name");
    const bytes = await this.#authenticBody(c, name, sender, headers);
    if (!bytes) throw this.#notLetIn(name, at, `it has no valid ${sender.type} signature or token`);
    const errand = await this.#errandFor(name, at);

    const decoded = decodeText(bytes);
    if (decoded.kind === "invalid") throw new HttpError(400, "the body is not UTF-8");
    // A sender that only says "now" has no body.
    const text = decoded.value || "{}";
    const payload = parsePayload(sender.type === "github" ? withoutFormEncoding(text) : text);
    if (payload.kind === "invalid") throw new HttpError(400, payload.message);
    const id = deliveryId(sender, headers, bytes);
    for (const header of CREDENTIAL_HEADERS) headers.delete(header);
    const items =
      sender.type === "github" && isGitHubPing(payload.value, headers)
        ? [{ kind: "ignored", reason: "it is GitHub's ping, which shows that the webhook is set up" } as const]
        : itemsOf(errand.spec, { body: payload.value, headers, id });
    const user = SENDER_PREFIX + name;
    const answers = await this.#starter.start(errand, items, { user, note: noteOf(headers) });

    const [worst, status = 200] = STATUSES.find(([kind]) => answers.some(({ result }) => result === kind)) ?? [];
    const error = status >= 400 ? answers.find(({ result }) => result === worst)?.reason : undefined;
    this.options.log.info({ user, ...at, status, ...countsOf(answers), error }, "delivery");
    if (status === 429 || status === 503) c.header("Retry-After", "10");
    return c.json({ error, items: answers }, status);
  }

  async #authenticBody(c: Context, name: string, sender: Sender, headers: Headers): Promise<Uint8Array | undefined> {
    if (!signsBody(sender)) return isAuthentic(sender, headers, new Uint8Array()) ? bytesOf(c) : undefined;
    let held = 0;
    const count = (change: number): number => {
      const total = (this.#uncheckedBytes.get(name) ?? 0) + change;
      this.#uncheckedBytes.set(name, total);
      held += change;
      return total;
    };
    try {
      const bytes = await bytesOf(c, (size) => count(size) <= MAX_UNCHECKED_BYTES);
      return isAuthentic(sender, headers, bytes) ? bytes : undefined;
    } finally {
      count(-held);
    }
  }

  /** Read afresh, so that a suspension holds at once, and the keys of pruned runs are known. */
  async #errandFor(sender: string, at: Address): Promise<Errand> {
    const { backend, reviews } = this.options;
    const isNamed = isDnsLabel(at.namespace) && isObjectName(at.name);
    if (!isNamed || backend.shared?.namespaces?.includes(at.namespace) === false)
      throw this.#notLetIn(sender, at, "the server does not serve that namespace or name");
    const username = SENDER_PREFIX + sender;
    // It is in no group, so what a cluster grants to system:authenticated is not granted to the internet.
    if (!(await reviews.rightsOf({ username })("start", { resource: errands, ...at })))
      throw this.#notLetIn(sender, at, `the user ${username} lacks the verb start on the Errand`);
    const errand = await this.#errands.get(`${at.namespace}/${at.name}`, () => backend.cluster.client.get(errands, at));
    if (errand?.spec.webhook) return errand;
    throw this.#notLetIn(sender, at, errand ? "the Errand has no spec.webhook" : "there is no such Errand");
  }

  #notLetIn(sender: string, { namespace, name }: Address, why: string): HttpError {
    const place = { namespace: namespace.slice(0, 63), name: name.slice(0, 253) };
    if (this.#logged.admits(sender, 1)) this.options.log.warn({ sender, ...place, why }, "delivery refused");
    return new HttpError(401, NOT_LET_IN);
  }
}

/** For finding the delivery in the sender's own records. */
function noteOf(headers: Headers): string | undefined {
  const id = headers.get("x-github-delivery") ?? headers.get("webhook-id") ?? headers.get("idempotency-key");
  return id && /^[-\w]{1,64}$/.test(id) ? `delivery ${id}` : undefined;
}

function countsOf(answers: readonly ItemAnswer[]): Partial<Record<ItemAnswer["result"], number>> {
  const counts: Partial<Record<ItemAnswer["result"], number>> = {};
  for (const { result } of answers) counts[result] = (counts[result] ?? 0) + 1;
  return counts;
}
