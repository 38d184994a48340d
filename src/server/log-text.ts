/** A run's logs as plain text, for curl. The server's own lines begin with `[errand]`. */

import type { Context } from "hono";
import { stream } from "hono/streaming";
import { batched } from "../client/batched.js";
import type { RunEvent } from "../client/types.js";
import { SECOND } from "../model/time.js";
import type { EventFeed } from "./feeds.js";

/** Proxies close a connection that is silent: nginx after 60 s, and some after 30 s. */
const QUIET_MS = 25 * SECOND;

export function streamLogText(c: Context, feed: EventFeed<RunEvent>): Response {
  c.header("Content-Type", "text/plain; charset=utf-8");
  // Without it, nginx holds the lines back.
  c.header("X-Accel-Buffering", "no");
  return stream(c, async (out) => {
    const { write, flush } = batched((text) => out.write(text));
    const heartbeat = setInterval(() => write("[errand] Still following\n"), QUIET_MS).unref();
    let isWhole = false;
    try {
      await feed((event) => {
        isWhole ||= event.type === "end";
        if (event.type === "warning") return write(`[errand] ${event.message}\n`);
        if (event.type !== "line") return undefined;
        heartbeat.refresh();
        const { label, text } = event.line;
        return write(label ? `[${label}] ${text}\n` : `${text}\n`);
      }, c.req.raw.signal);
    } finally {
      clearInterval(heartbeat);
    }
    if (!isWhole) void write("[errand] Stopped before the end of the log. Ask again\n");
    await flush();
  });
}
