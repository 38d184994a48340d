/** A run's logs as plain text, for curl. The server's own lines begin with `[errand]`. */
import type { Context } from "hono";
import { stream } from "hono/streaming";
import type { RunEvent } from "../client/types.js";
import { SECOND } from "../model/time.js";
import type { Feed } from "./feeds.js";

/** Proxies close a connection that is silent: nginx after 60 s, and some after 30 s. */
const QUIET_MS = 25 * SECOND;

export function streamLogText(c: Context, feed: Feed<RunEvent>): Response {
  c.header("Content-Type", "text/plain; charset=utf-8");
  // Without it, nginx holds the lines back.
  c.header("X-Accel-Buffering", "no");
  return stream(c, async (out) => {
    const heartbeat = setInterval(() => out.writeln("[errand] Still following"), QUIET_MS).unref();
    let isWhole = false;
    try {
      await feed(async (message) => {
        isWhole ||= message.type === "end";
        if (message.type === "warning") await out.writeln(`[errand] ${message.message}`);
        if (message.type !== "line") return;
        heartbeat.refresh();
        const { label, text } = message.line;
        await out.writeln(label ? `[${label}] ${text}` : text);
      }, c.req.raw.signal);
    } finally {
      clearInterval(heartbeat);
    }
    if (!isWhole) await out.writeln("[errand] Stopped before the end of the log. Ask again");
  });
}
