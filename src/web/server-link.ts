/** Every call to the dashboard's server. */
import type { Ref } from "../client/types.js";
import { BATCH_SIZE, type Batch, batchesIn, type SignInMethod } from "../server/protocol.js";

const SIGN_INS: readonly SignInMethod[] = ["dev", "oidc", "none"];
export const SIGN_IN: SignInMethod = SIGN_INS.find((it) => it === document.documentElement.dataset.signIn) ?? "ui";
/** The server runs on the reader's own machine, and acts as them. */
export const IS_LOCAL = SIGN_IN === "ui" || SIGN_IN === "dev";

const TOKEN = "errand-token";
export const RETRY_MS = 2000;
/** A feed is asked soon after it has had news, and less often while it has none. */
const REST_MS = { least: 100, most: 800 };
/** How long a call may go unanswered. A write outwaits the server's own limit on the cluster. */
const PATIENCE_MS = { read: 8000, slow: 120_000, write: 45_000, heartbeat: 14_000 };

type Query = Readonly<Record<string, string | undefined>>;

/** What a page makes of an answer: it cannot be seen, is not there, cannot be read just now, or was badly asked for. */
type ErrorKind = "signedOut" | "refused" | "absent" | "unavailable" | "invalid";

const KINDS: Readonly<Record<number, ErrorKind>> = {
  0: "unavailable",
  401: "signedOut",
  403: "refused",
  404: "absent",
  429: "unavailable",
  501: "invalid",
};

export class CallError extends Error {
  readonly kind: ErrorKind;

  /** `status` is 0 if no answer came. */
  constructor(status: number, message: string) {
    super(message);
    this.kind = KINDS[status] ?? (status >= 500 ? "unavailable" : "invalid");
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
  const headers = new Headers({ "content-type": "application/json" });
  if (IS_LOCAL) headers.set("authorization", `Bearer ${localStorage.getItem(TOKEN)}`);
  const response = await fetch(`/api${path}`, { ...init, headers });
  if (response.ok) return response;
  // The server's own words for this are meant for programs.
  if (response.status === 401) throw new CallError(401, "your session has ended");
  const { error, hidden }: { error: string; hidden?: true } = await response.json();
  throw new CallError(hidden ? 403 : response.status, error);
}

export function asCallError(error: unknown): CallError {
  if (error instanceof CallError) return error;
  return new CallError(
    0,
    `no answer from ${IS_LOCAL ? `"errand ${SIGN_IN}". Check that it still runs` : "the server"}`,
  );
}

export async function get<T>(path: string, signal: AbortSignal, isSlow = false): Promise<T> {
  const patience = AbortSignal.timeout(PATIENCE_MS[isSlow ? "slow" : "read"]);
  return (await call(path, { signal: AbortSignal.any([signal, patience]) })).json();
}

/** A link could not carry the token. */
export async function download(path: string, fileName: string): Promise<void> {
  const href = URL.createObjectURL(await (await call(path, {})).blob());
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), PATIENCE_MS.slow);
}

/** Never tried again: that could start a run twice. */
export async function post<T>(path: string, body: object = {}): Promise<T> {
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS.write);
    return await (await call(path, { method: "POST", body: JSON.stringify(body), signal })).json();
  } catch (error) {
    if (error instanceof CallError) throw error;
    throw new CallError(0, `${asCallError(error).message}. Look whether this took effect before you ask again`);
  }
}

export interface FeedListener<T> {
  /** `fresh` marks the first messages of a feed, which start again from the beginning. */
  onMessages(messages: readonly T[], fresh: boolean): void;
  onError(error: CallError): void;
}

/** Reads a feed, and opens it again when it breaks, until the returned function is called. */
export function listen<T>(pathOf: () => string, listener: FeedListener<T>): () => void {
  let reading: AbortController | undefined;
  let retry: number | undefined;
  const close = (): void => {
    clearTimeout(retry);
    reading?.abort();
  };
  const open = (): void => {
    close();
    // A hidden tab's timers are slowed too much to keep up.
    if (document.hidden) return;
    reading = new AbortController();
    const { signal } = reading;
    const began = performance.now();
    const broken = (error?: unknown): void => {
      if (signal.aborted) return;
      // The server ends a feed when its reader loses a right, and only the next answer says so.
      const hasEnded = error === undefined && performance.now() - began > RETRY_MS;
      if (!hasEnded) listener.onError(asCallError(error));
      retry = window.setTimeout(open, hasEnded ? 0 : RETRY_MS);
    };
    (IS_LOCAL ? read : readStream)(pathOf(), listener, signal).then(broken, broken);
  };
  document.addEventListener("visibilitychange", open);
  open();
  return () => {
    document.removeEventListener("visibilitychange", open);
    close();
  };
}

/** By one long call, since each short one could reach another replica of `errand server`. */
async function readStream<T>(path: string, listener: FeedListener<T>, signal: AbortSignal): Promise<void> {
  const silent = new AbortController();
  const awaitNews = (): number => window.setTimeout(() => silent.abort(), PATIENCE_MS.heartbeat);
  let [timer, fresh] = [awaitNews(), true];
  try {
    const { body } = await call(path, {
      signal: AbortSignal.any([signal, silent.signal]),
    });
    for await (const messages of body ? batchesIn<T>(body) : []) {
      clearTimeout(timer);
      timer = awaitNews();
      if (messages.length === 0) continue;
      listener.onMessages(messages, fresh);
      fresh = false;
    }
  } finally {
    clearTimeout(timer);
  }
}

/** By short calls: all of a browser's windows share six connections to the server, so none may hold one. */
async function read<T>(path: string, listener: FeedListener<T>, signal: AbortSignal): Promise<void> {
  const feed = crypto.randomUUID();
  // Without this, the server ends the feed once it has not been asked for a while.
  signal.addEventListener("abort", () => post(`/feeds/${feed}/close`).catch(() => {}));
  let [fresh, restMs] = [true, 0];
  while (!signal.aborted) {
    const batch = await get<Batch<T>>(`${path}${path.includes("?") ? "&" : "?"}feed=${feed}`, signal);
    const { messages, ended } = batch;
    fresh ||= batch.fresh;
    if (messages.length > 0) {
      listener.onMessages(messages, fresh);
      [fresh, restMs] = [false, 0];
    }
    if (ended) return;
    restMs = Math.min(REST_MS.most, Math.max(REST_MS.least, 1.5 * restMs));
    if (messages.length < BATCH_SIZE) await new Promise((resolve) => setTimeout(resolve, restMs));
  }
}

/** A call of /api/v1 about an errand or a run. Archived runs can share a name, so their UID stands for it. */
export function v1Path(
  section: "errands" | "runs",
  { dialect, namespace, name, uid }: Ref & { uid?: string },
  call: string,
  query: Query = {},
): string {
  const path = ["namespaces", namespace, section, uid ?? name, call].map(encodeURIComponent).join("/");
  return withQuery(`/v1/${path}`, { dialect, ...query });
}

/** An empty value is left out. */
export function withQuery(path: string, query: Query): string {
  const search = new URLSearchParams(Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : [])));
  return search.size > 0 ? `${path}?${search}` : path;
}
