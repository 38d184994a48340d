/** Where a request came from, when proxies stand in between. */
import { BlockList, isIP } from "node:net";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 4 ? "ipv4" : "ipv6");

/** Undefined unless each is an address or a CIDR range. */
export function networksOf(ranges: readonly string[]): BlockList | undefined {
  const networks = new BlockList();
  for (const range of ranges) {
    const [, address = "", bits] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(range) ?? [];
    const allBits = isIP(address) === 4 ? 32 : 128;
    if (!isIP(address) || Number(bits) > allBits) return undefined;
    networks.addSubnet(address, Number(bits ?? allBits), familyOf(address));
  }
  return networks;
}

/** The nearest address that is no trusted proxy's. The caller can write whatever stands before it in the header. */
export function clientAddress(peer: string, forwardedFor: string | undefined, trusted: BlockList | undefined): string {
  let address = peer;
  for (const hop of forwardedFor?.split(",").reverse() ?? []) {
    // Some proxies add the port.
    const next = hop.trim().replace(/^\[(.+)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");
    if (!trusted?.check(address, familyOf(address)) || !isIP(next)) break;
    address = next;
  }
  return address;
}
