import { UserError } from "../../client/errors.js";

const LONGEST_PAGE = 1000;

/** Cookies and codes travel to these addresses, so plain HTTP will do only on this machine. */
export function trustedUrl(flag: string, text: string | undefined): URL {
  const url = text && URL.canParse(text) ? new URL(text) : undefined;
  const isLocal = url?.protocol === "http:" && ["127.0.0.1", "localhost", "[::1]"].includes(url.hostname);
  if (url && (url.protocol === "https:" || isLocal)) return url;
  throw new UserError(`signing in needs ${flag}, as an https address. Plain http is only for localhost`);
}

/** Where to go after signing in: the page that was asked for if it is ours, and else the first. */
export function ownPage(wanted: string | undefined, home: URL): string {
  const isUsable = wanted && wanted.length <= LONGEST_PAGE && URL.canParse(wanted, home.href);
  const url = isUsable ? new URL(wanted, home) : home;
  return url.origin === home.origin && url.protocol === home.protocol && !/^\/(auth|api)\//.test(url.pathname)
    ? url.origin + url.pathname + url.search
    : home.href;
}
