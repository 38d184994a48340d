import { createHash } from "node:crypto";
import http, { type ClientRequest, type IncomingMessage } from "node:http";
import https, { type RequestOptions } from "node:https";
import { type ConnectionOptions, createSecureContext } from "node:tls";
import { urlToHttpOptions } from "node:url";
import { onAbort } from "../abort.js";
import type { Connection, Credentials } from "../auth/credentials.js";
import { pause } from "../backoff.js";
import { hasCode, messageOf, NetworkError, ReplyTooLarge, Unanswered } from "../errors.js";
import { ByteBudget, isLarge, sizeOf } from "../queue/byte-budget.js";
import { LaneLimiter, type Priority } from "../queue/limiter.js";
import type { Pacer } from "../queue/pacer.js";
import { RightOfWay } from "../queue/right-of-way.js";
import { agentFor } from "./proxy-agent.js";
import { redacted } from "./redact.js";
import { type QueryParams, refusal, withQuery } from "./wire.js";

export interface ClientOptions {
  readonly userAgent?: string;
  readonly maxInFlight?: number;
  readonly maxInFlightPerNamespace?: number;
  /** For one try of a request, from leaving the queue to the last byte; for a stream, to its headers. */
  readonly timeoutMs?: number;
  /** Each request is sent, and each reply read, as a step of it, so that many at once do not hold up the event loop. */
  readonly pacer?: Pacer;
  /** Called at the last moment before each try of a write leaves. What it throws fails the request. */
  readonly beforeWrite?: () => void;
  /** Called for each try. The status is 0 when no answer came. */
  readonly onResponse?: (response: { verb: string; resource: string; status: number; seconds: number }) => void;
}

export interface CallOptions {
  readonly priority?: Priority;
  readonly signal?: AbortSignal;
  /** In place of `signal` while the call waits for its turn, so that it can be withdrawn without losing a reply. */
  readonly queueSignal?: AbortSignal;

  /** In place of the client's. */
  readonly timeoutMs?: number;
}

export interface Call extends CallOptions {
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly path: string;
  readonly query?: QueryParams;
  readonly body?: object;
  readonly contentType?: string;
  readonly accept?: string;
  readonly maxReplyBytes?: number;
  /** Waiting calls take turns by namespace. */
  readonly namespace?: string;
  /** What the call does, if admission sees secret data in it. No text of its refusal is then passed on. */
  readonly confidential?: string;
  /** Labels for `onResponse`. */
  readonly verb?: string;
  readonly resource?: string;
}

type TryResult =
  | { kind: "answer"; status: number; response: IncomingMessage; body: readonly Buffer[] }
  | { kind: "broken"; error: NetworkError; staleSocket: boolean };

/** With the usual 64, this stays below the 245 seats that the API server gives service accounts by default. */
const spareRequests = 160;
const maxThrottledRetries = 6;
const maxRetryAfterSeconds = 30;
/** Below the idle limits of the API server and of load balancers, so that a write rarely meets a closing socket. */
const idleSocketMs = 30_000;

/** Carries calls to the API server, and repeats only those that are safe to repeat. */
export class Transport {
  readonly #connection: Connection;
  readonly #options: ClientOptions;
  readonly #protocol: typeof http | typeof https;
  readonly #host: RequestOptions;
  readonly #prefix: string;
  readonly #pool: http.Agent;
  /** Gives a new connection each time: whatever killed one connection has often killed the idle ones too. */
  readonly #fresh: http.Agent;
  readonly #limiter: LaneLimiter;
  readonly #rightOfWay = new RightOfWay();
  readonly #bytes = new ByteBudget();
  /** The kinds of call whose last reply was large, with its size. Their next is taken to be like it. */
  readonly #largeReplies = new Map<string, number>();
  /** For each request under way, the function that fails it. */
  readonly #open = new Set<(why: string) => void>();
  #closed = false;

  constructor(connection: Connection, options: ClientOptions) {
    const url = new URL(connection.server);
    const { hostname, port } = urlToHttpOptions(url);
    this.#connection = connection;
    this.#options = options;
    this.#protocol = url.protocol === "http:" ? http : https;
    this.#host = { hostname, port };
    this.#prefix = url.pathname.replace(/\/$/, "");
    this.#pool = agentFor(url.protocol, connection.proxy, { keepAlive: true, timeout: idleSocketMs });
    this.#fresh = agentFor(url.protocol, connection.proxy);
    const { maxInFlight = 64, maxInFlightPerNamespace = maxInFlight } = options;
    this.#limiter = new LaneLimiter(maxInFlight, maxInFlightPerNamespace, { spare: spareRequests });
  }

  /** Gives what `read` makes of the reply's text. */
  exchange<T>(call: Call, read: (text: string) => T): Promise<T> {
    return this.#rightOfWay.run(call.namespace ?? "", call.priority ?? "urgent", () => this.#queue(call, read));
  }

  async #queue<T>(call: Call, read: (text: string) => T): Promise<T> {
    const { namespace: lane = "", method, resource, priority = "urgent", signal, queueSignal = signal } = call;
    // Admission webhooks are chosen by namespace, operation and resource, so these are the requests that hang together.
    const kind = `${lane} ${method} ${resource}`;
    const claim = { lane, flow: `${kind} ${priority}`, priority, signal: queueSignal };
    const sent = sizeOf(call.body);
    const weigh = (): number => sent + Math.max(sent, this.#largeReplies.get(kind) ?? 0);
    const carry = async (): Promise<{ value: T }> => {
      const { body } = await this.#send(call, false);
      const step = (): { value: T } => {
        const text = Buffer.concat(body).toString();
        if (isLarge(text.length)) this.#largeReplies.set(kind, text.length);
        else this.#largeReplies.delete(kind);
        return { value: read(text) };
      };
      return this.#paced(call, step);
    };
    for (;;) {
      const bytes = weigh();
      // A call that has turned out large while it waited goes back for its share of the bytes.
      const carryIfWeighed = async (): Promise<{ value: T } | undefined> =>
        isLarge(bytes) || !isLarge(weigh()) ? carry() : undefined;
      // The slot is kept while throttled, so that a server asking for less gets less.
      const reply = await this.#bytes.run(claim, bytes, () => this.#limiter.run(claim, carryIfWeighed));
      if (reply) return reply.value;
    }
  }

  /** A stream may stay open for hours, so it takes no slot. */
  async stream(call: Call): Promise<IncomingMessage> {
    return (await this.#send(call, true)).response;
  }

  close(): void {
    this.#closed = true;
    for (const fail of this.#open) fail("the client is closed");
    this.#pool.destroy();
  }

  async #send(call: Call, streaming: boolean): Promise<{ response: IncomingMessage; body: readonly Buffer[] }> {
    // Logs are many and mostly short, and a handshake would cost more than all the rest.
    let agent = streaming && call.resource !== "pods/log" ? this.#fresh : this.#pool;
    let rejected: Credentials | undefined;
    let throttled = 0;
    for (;;) {
      const credentials = await this.#connection.credentials(rejected);
      let started = 0;
      const outcome = await this.#paced(call, () => {
        call.signal?.throwIfAborted();
        if (this.#closed) throw new NetworkError("the client is closed");
        started = performance.now();
        return this.#try(call, this.#prepare(call, credentials, agent), streaming);
      });
      this.#options.onResponse?.({
        verb: call.verb ?? call.method.toLowerCase(),
        resource: call.resource ?? "",
        status: outcome.kind === "answer" ? outcome.status : 0,
        seconds: (performance.now() - started) / 1000,
      });
      if (outcome.kind === "broken") {
        // A write may have been carried out before the connection broke.
        if (call.method !== "GET" || !outcome.staleSocket) throw outcome.error;
        agent = this.#fresh;
      } else if (outcome.status < 300) {
        return outcome;
      } else if (outcome.status === 401 && !rejected) {
        rejected = credentials;
      } else if (outcome.status === 429 && throttled++ < maxThrottledRetries) {
        await pause(retryAfterMs(outcome.response.headers["retry-after"]), call.signal);
      } else {
        const error = refusal(outcome.status, Buffer.concat(outcome.body).toString());
        throw call.confidential ? redacted(error, call.confidential) : error;
      }
    }
  }

  #paced<T>({ namespace = "" }: Call, step: () => T): T | Promise<T> {
    return this.#options.pacer ? this.#options.pacer.run(namespace, step) : step();
  }

  #prepare(call: Call, credentials: Credentials, agent: http.Agent): ClientRequest {
    return this.#protocol.request({
      agent,
      method: call.method,
      path: this.#prefix + withQuery(call.path, call.query),
      headers: {
        ...credentials.headers,
        accept: call.accept ?? "application/json, */*",
        "user-agent": this.#options.userAgent ?? "errand",
      },
      ...this.#host,
      ...(this.#protocol === https ? tlsOptionsOf(credentials, this.#connection) : credentials.tls),
    });
  }

  /** Rejects only with the caller's own errors: the signal's reason, or what `beforeWrite` throws. */
  #try(call: Call, request: ClientRequest, streaming: boolean): Promise<TryResult> {
    const { beforeWrite } = this.#options;
    const timeoutMs = call.timeoutMs ?? this.#options.timeoutMs ?? 30_000;
    return new Promise((resolve, reject) => {
      const cancel = (reason: unknown): void => {
        reject(reason);
        request.destroy();
      };
      const broken = (cause: Error, Failure = NetworkError): void => {
        const what = `${call.method} ${this.#connection.server}${call.path}`;
        const error = new Failure(`${what}: ${messageOf(cause)}`, { cause });
        resolve({ kind: "broken", error, staleSocket: request.reusedSocket && hasCode(cause, "ECONNRESET", "EPIPE") });
      };
      // A request that still waits for a proxy reports nothing when it is destroyed.
      const fail = (why: string, Failure = NetworkError): void => {
        broken(new Error(why), Failure);
        request.destroy();
      };
      const timer = setTimeout(fail, timeoutMs, `no answer within ${timeoutMs} ms`, Unanswered);
      const leave = (): void => {
        try {
          if (call.method !== "GET") beforeWrite?.();
          finish(request, call);
        } catch (error) {
          cancel(error);
        }
      };

      this.#open.add(fail);
      const stopListening = onAbort(call.signal, () => cancel(call.signal?.reason));
      request.on("error", broken);
      request.on("close", () => {
        clearTimeout(timer);
        this.#open.delete(fail);
        stopListening();
      });
      // Connecting can take seconds, and `beforeWrite` must speak of the moment after it.
      request.on("socket", (socket) => {
        if (socket.connecting) socket.once(this.#protocol === https ? "secureConnect" : "connect", leave);
        else leave();
      });
      request.on("response", (response) => {
        const status = response.statusCode ?? 0;
        response.on("error", broken);
        if (streaming && status < 300) {
          clearTimeout(timer);
          response.socket.setKeepAlive(true, idleSocketMs);
          resolve({ kind: "answer", status, response, body: [] });
          return;
        }
        const chunks: Buffer[] = [];
        let room = call.maxReplyBytes ?? Number.POSITIVE_INFINITY;
        response.on("data", (chunk: Buffer) => {
          room -= chunk.length;
          if (room < 0) cancel(new ReplyTooLarge());
          else chunks.push(chunk);
        });
        response.on("end", () => resolve({ kind: "answer", status, response, body: chunks }));
      });
    });
  }
}

const tlsOptions = new WeakMap<Credentials, RequestOptions & ConnectionOptions>();

/**
 * Given the certificates, Node would parse them for each connection, and copy them into its pool's key several times for
 * each request. Their digest keeps the connections of different credentials apart.
 */
function tlsOptionsOf(credentials: Credentials, { proxy }: Connection): RequestOptions & ConnectionOptions {
  const known = tlsOptions.get(credentials);
  if (known) return known;
  const { ca, cert, key: _, ...rest } = credentials.tls;
  const sessionIdContext = createHash("sha256").update(`${ca} ${cert}`).digest("base64url").slice(0, 32);
  const options = { ...rest, ca: proxy && ca, sessionIdContext, secureContext: createSecureContext(credentials.tls) };
  tlsOptions.set(credentials, options);
  return options;
}

function finish(request: ClientRequest, { body, contentType = "application/json" }: Call): void {
  const payload = body && Buffer.from(JSON.stringify(body));
  if (payload) request.setHeader("content-type", contentType).setHeader("content-length", payload.length);
  request.end(payload);
}

function retryAfterMs(header: string | undefined): number {
  const seconds = Number(header ?? 1);
  return Math.min(seconds >= 0 ? seconds : 1, maxRetryAfterSeconds) * (1000 + 250 * Math.random());
}
