/** Which proxy a URL is reached through, by the rules of kubectl and other Go programs. No I/O. */
import { BlockList, isIP } from "node:net";
import { domainToASCII } from "node:url";

const SCHEMES = ["http:", "https:", "socks5:", "socks5h:"];

export function proxyFor(target: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const host = hostOf(target);
  const port = target.port || (target.protocol === "https:" ? "443" : "80");
  const exceptions = (variable("NO_PROXY", env) ?? "").toLowerCase().split(",");
  if (!variable(variableOf(target.protocol), env) || isLoopback(target)) return undefined;
  return exceptions.some((entry) => covers(entry.trim(), host, port)) ? undefined : proxyOf(target.protocol, env);
}

/** The proxy that the variables name for a protocol, whatever `NO_PROXY` says. */
export function proxyOf(protocol: string, env: NodeJS.ProcessEnv): URL | undefined {
  const name = variableOf(protocol);
  const address = variable(name, env);
  return address ? parseProxy(address, name) : undefined;
}

/** The address may hold a password, so the error names only its `source`. */
export function parseProxy(address: string, source: string): URL {
  const url = URL.parse(address.includes("://") ? address : `http://${address}`);
  if (url?.hostname && SCHEMES.includes(url.protocol)) return url;
  throw new Error(`${source} must be an http://, https:// or socks5:// URL, with any password percent-encoded`);
}

export function isLoopback(url: URL): boolean {
  const host = hostOf(url);
  return host === "localhost" || inNetwork(host, "127.0.0.0", 8) || inNetwork(host, "::1");
}

/** Without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

function variableOf(protocol: string): string {
  return protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
}

function variable(name: string, env: NodeJS.ProcessEnv): string | undefined {
  return env[name]?.trim() || env[name.toLowerCase()]?.trim();
}

/** An entry of `NO_PROXY` that makes no sense covers nothing. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inNetwork(host, network, Number(bits));
  const [, name = entry, onlyPort] = /^\[(.+)\]:(\d+)$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (onlyPort && onlyPort !== port) return false;
  if (isIP(name) || isIP(host)) return inNetwork(host, name);
  const domain = domainToASCII(name.replace(/^\*?\./, ""));
  const onlyBelow = /^\*?\./.test(name);
  return domain !== "" && (host.endsWith(`.${domain}`) || (host === domain && !onlyBelow));
}

function inNetwork(host: string, network: string, bits?: number): boolean {
  const familyOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 4 ? "ipv4" : "ipv6");
  const allBits = isIP(network) === 4 ? 32 : 128;
  if (!isIP(host) || !isIP(network) || (bits ?? 0) > allBits) return false;
  // The list would find every IPv4 address inside `::/0`.
  if (isIP(host) === 4 && isIP(network) === 6) return false;
  const list = new BlockList();
  list.addSubnet(network, bits ?? allBits, familyOf(network));
  return list.check(host, familyOf(host));
}
