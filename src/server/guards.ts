/** The server acts with the user's credentials, so it answers only its own page, in the user's own browser. */
import { createHash, timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { OWNER, type WithCaller } from "./caller.js";

// Any port, so that a tunnel works: it is the name that gives away a site that points its DNS here.
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

export const strictHeaders: MiddlewareHandler = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    requireTrustedTypesFor: ["'script'"],
  },
  strictTransportSecurity: false,
  xFrameOptions: "DENY",
});

export const ownPageOnly: MiddlewareHandler = async (c, next) => {
  const { host = "", origin } = c.req.header();
  c.header("Cache-Control", "no-store");
  if (!LOOPBACK.test(host)) return c.json({ error: "open the dashboard at 127.0.0.1 or localhost" }, 403);
  if (origin !== undefined && origin !== `http://${host}`) {
    return c.json({ error: "only the dashboard's own page may call it" }, 403);
  }
  return next();
};

/** In a header, never a cookie: a browser would send that to every other port of this host. */
export function tokenRequired(token: string): MiddlewareHandler<WithCaller> {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  const wanted = digest(`Bearer ${token}`);
  return async (c, next) => {
    if (!timingSafeEqual(digest(c.req.header("authorization") ?? ""), wanted)) {
      return c.json({ error: 'open the address that "errand ui" printed' }, 401);
    }
    c.set("caller", OWNER);
    return next();
  };
}
