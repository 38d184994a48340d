/** Every call to the dashboard's server. */
import { HEARTBEAT_MS } from "../server/protocol.js";

const TOKEN = "errand-token";
const RETRY_MS = 2000;

export class CallError extends Error {
  /** `status` is 0 if no answer came. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Moves the token out of the address, so that a copied link never holds it. Storage is kept apart by port. */
export function takeToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  if (/^[\w-]+$/.test(token)) localStorage.setItem(TOKEN, token);
  history.replaceState(null, "", location.pathname + location.search);
}

async function call(path: string, init: RequestInit): Promise<Response> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN)}`, "content-type": "application/json" };
  const response = await fetch(`/api${path}`, { ...init, headers });
  if (response.ok) return response;
  const { error }: { error: string } = await response.json();
  throw new CallError(response.status, error);
}

export function asCallError(error: unknown): CallError {
  return error instanceof CallError ? error : new CallError(0, 'no answer from "errand ui". Check that it still runs');
}

export async function get<T>(path: string, signal: AbortSignal): Promise<T> {
  return (await call(path, { signal })).json();
}

/** Never tried again: that could start a run twice. */
export async function post<T>(path: string, body: object = {}): Promise<T> {
  try {
    return await (await call(path, { method: "POST", body: JSON.stringify(body) })).json();
  } catch (error) {
    if (error instanceof CallError) throw error;
    throw new CallError(0, `${asCallError(error).message}, and whether this took effect before you ask again`);
  }
}

export interface Listener<T> {
  /** `fresh` marks the first messages of a connection, which start again from the beginning. */
  onMessages(messages: T[], fresh: boolean): void;
  onError(error: CallError): void;
}

/** Reads a stream, and opens it again when it breaks, until the returned function is called. */
export function listen<T>(path: string, listener: Listener<T>): () => void {
  let connection: AbortController | undefined;
  let retry: number | undefined;
  const close = (): void => {
    clearTimeout(retry);
    connection?.abort();
  };
  const open = (): void => {
    close();
    // A browser allows six connections to a server, so hidden tabs give theirs up.
    if (document.hidden) return;
    connection = new AbortController();
    const { signal } = connection;
    const broken = (error?: unknown): void => {
      if (signal.aborted) return;
      listener.onError(asCallError(error));
      retry = window.setTimeout(open, RETRY_MS);
    };
    read(path, listener, signal).then(broken, broken);
  };
  document.addEventListener("visibilitychange", open);
  open();
  return () => {
    document.removeEventListener("visibilitychange", open);
    close();
  };
}

/** With `fetch`, since `EventSource` cannot send the token. */
async function read<T>(path: string, listener: Listener<T>, signal: AbortSignal): Promise<void> {
  const reader = (await call(path, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, fresh] = ["", true];
  while (reader) {
    const silence = setTimeout(() => reader.cancel(), 3 * HEARTBEAT_MS);
    const { done, value } = await reader.read().finally(() => clearTimeout(silence));
    if (done || signal.aborted) return;
    const lines = value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    const messages = lines.filter((line) => line.startsWith("data: ")).map((line): T => JSON.parse(line.slice(6)));
    if (messages.length === 0) continue;
    listener.onMessages(messages, fresh);
    fresh = false;
  }
}
