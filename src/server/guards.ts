/** The server acts with the user's credentials, so it answers only its own page, in the user's own browser. */
import { hash, timingSafeEqual } from "node:crypto";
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

/** It takes the same time however much of the secret matches, and whatever its length. */
export function isSameSecret(given: string | undefined, wanted: string): boolean {
  return timingSafeEqual(hash("sha256", given ?? "", "buffer"), hash("sha256", wanted, "buffer"));
}

/** In a header, never a cookie: a browser would send that to every other port of this host. */
export function tokenRequired(token: string): MiddlewareHandler<WithCaller> {
  return async (c, next) => {
    if (!isSameSecret(c.req.header("authorization"), `Bearer ${token}`)) {
      return c.json({ error: 'open the address that "errand ui" printed' }, 401);
    }
    c.set("caller", OWNER);
    return next();
  };
}
