import { BlockList, isIP } from "node:net";
import type { Network } from "./network.js";

/** A URL's host name as sockets and certificates have it: an IPv6 address without its brackets. */
function bareHost(hostname: string): string {
  return hostname.replace(/^\[|\]$/g, "");
}

function inSubnet(host: string, address: string, bits: number): boolean {
  const version = isIP(address);
  if (version === 0 || version !== isIP(host) || bits > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const subnet = new BlockList();
  subnet.addSubnet(address, bits, family);
  return subnet.check(host, family);
}

/** One NO_PROXY entry: `*`, a subnet, or a host with its subdomains and an optional port. */
function exempts(entry: string, target: URL): boolean {
  if (entry === "*") return true;
  const host = bareHost(target.hostname).replace(/\.$/, "");
  const [, address, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (address) return inSubnet(host, bareHost(address), Number(bits));
  const [, name = entry, port] = (isIP(entry) ? null : /^(.+):(\d+)$/.exec(entry)) ?? [];
  if (port && port !== (target.port || (target.protocol === "https:" ? "443" : "80"))) return false;
  const domain = bareHost(name).replace(/^\*?\.|\.$/g, "");
  return host === domain || (!isIP(host) && host.endsWith(`.${domain}`));
}

/** The proxy that leads to `target`, if any. It may hold credentials: print its host alone. */
export function proxyFor(network: Network, target: URL): URL | undefined {
  const proxy = target.protocol === "https:" ? network.httpsProxy : network.httpProxy;
  const exemptions = network.noProxy?.toLowerCase().match(/[^\s,]+/g) ?? [];
  return !proxy || exemptions.some((entry) => exempts(entry, target)) ? undefined : new URL(proxy);
}
