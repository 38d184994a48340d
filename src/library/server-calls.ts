/** Calls to /api/v1. They throw only `ErrandError`. */
import { proxyFetch } from "../kube/client/proxy-fetch.js";
import { messageOf } from "../kube/errors.js";
import { isRecord } from "../model/json.js";
import { SECOND } from "../model/time.js";
import { batchesIn } from "../server/protocol.js";
import { codeOf, ErrandError } from "./errors.js";
import type { ThroughServer } from "./types.js";

export type ServerQuery = Readonly<Record<string, string | number | boolean | undefined>>;

export interface ServerCall {
  readonly path: string;
  readonly query?: ServerQuery;
  /** With one, it is a POST. */
  readonly body?: object;
  readonly headers?: Readonly<Record<string, string>>;
}

/** The server says something every 10 s, and gives the cluster 30 s. */
const PATIENCE_MS = 45 * SECOND;

function abortWhenSilent(silent: AbortController): NodeJS.Timeout {
  return setTimeout(() => silent.abort(new Error("it went silent")), PATIENCE_MS);
}

export class ServerCalls {
  /** The address and the token have worked, so a later fault may pass. */
  hasAnswered = false;
  readonly #server: string;
  readonly #token: ThroughServer["token"];

  constructor({ server, token }: Pick<ThroughServer, "server" | "token">) {
    if (!/^https?:\/\/[^@?#]+$/.test(server) || !URL.canParse(server)) {
      throw new ErrandError("Invalid", "the server's address must be such as https://errand.example.com");
    }
    // Its path stays, for a proxy that serves other things too.
    this.#server = new URL(server).href.replace(/\/+$/, "");
    this.#token = token;
  }

  async json<T>(call: ServerCall, signal: AbortSignal): Promise<{ status: number; value: T }> {
    // `AbortSignal.timeout` would not keep the process alive while it connects through a proxy.
    const silent = new AbortController();
    const timer = abortWhenSilent(silent);
    try {
      const response = await this.#fetch(call, "application/json", AbortSignal.any([signal, silent.signal]));
      return { status: response.status, value: JSON.parse(await response.text()) };
    } catch (error) {
      throw this.#explained(error);
    } finally {
      clearTimeout(timer);
    }
  }

  async *events<T>(call: ServerCall, signal: AbortSignal): AsyncGenerator<T> {
    const silent = new AbortController();
    let timer = abortWhenSilent(silent);
    try {
      const { body } = await this.#fetch(call, "text/event-stream", AbortSignal.any([signal, silent.signal]));
      for await (const batch of body ? batchesIn<T>(body) : []) {
        // A slow reader is no fault of the server's.
        clearTimeout(timer);
        yield* batch;
        timer = abortWhenSilent(silent);
      }
    } catch (error) {
      throw this.#explained(error);
    } finally {
      clearTimeout(timer);
    }
  }

  async #fetch(
    { path, query = {}, body, headers }: ServerCall,
    accept: string,
    signal: AbortSignal,
  ): Promise<Response> {
    const token = (typeof this.#token === "function" ? await this.#token() : this.#token)?.trim();
    // The runtime's own refusal of a header would quote it.
    if (!token || !/^[!-~]+$/.test(token)) throw new ErrandError("Unauthenticated", "the token is empty or malformed");
    const url = new URL(`${this.#server}/api/v1${path}`);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const response = await proxyFetch(url, {
      method: body ? "POST" : "GET",
      headers: { ...headers, accept, authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(body),
      signal,
    });
    const { ok, status } = response;
    if (ok && response.headers.get("content-type")?.startsWith(accept)) {
      this.hasAnswered = true;
      return response;
    }
    const answer: unknown = await response.json().catch(() => undefined);
    if (isRecord(answer) && typeof answer.error === "string") throw new ErrandError(codeOf(status), answer.error);
    // A proxy's 404 says nothing of whether a run exists, and its 502 may pass.
    const code = status === 404 ? "Invalid" : codeOf(status);
    const cure = code === "Invalid" && status < 405 ? ", but not as errand server does. Check the address" : "";
    throw new ErrandError(code, `${this.#server} answered ${status}${cure}`);
  }

  #explained(error: unknown): ErrandError {
    if (error instanceof ErrandError) return error;
    const cause = error instanceof Error && error.cause ? error.cause : error;
    return new ErrandError("Unavailable", `no usable answer from ${this.#server} (${messageOf(cause)})`);
  }
}
