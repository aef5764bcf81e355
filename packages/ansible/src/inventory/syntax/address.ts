import { isIPv6 } from "node:net";

export interface Address {
  readonly host: string;
  readonly port?: number;
}

const WITH_PORT = /^(?:\[(.+)\]|((?:[^:[\]]|\[[^\]]*\])*)):(\d+)$/;
const NAME_RANGE = /\[(?:[a-z]:[a-z]|\d+:\d+)(?::\d+)?\]/gi;
const HEX_RANGE = /\[[\da-f]+:[\da-f]+(?::\d+)?\]/gi;
const LABEL = /^[\p{L}\p{N}_][\p{L}\p{N}_-]*(?<![_-])$/u;

/** Reads `host`, `host:port` or `[v6]:port`, ranges allowed. Undefined when it is no name or address. */
export function parseAddress(text: string): Address | undefined {
  const match = WITH_PORT.exec(text);
  const host = match?.[1] ?? match?.[2] ?? text;
  if (!isHost(host)) return undefined;
  return match ? { host, port: Number(match[3]) } : { host };
}

function isHost(host: string): boolean {
  const labels = host.replace(NAME_RANGE, "0").split(".");
  return labels.every((label) => LABEL.test(label)) || isIPv6(host.replace(HEX_RANGE, "0"));
}
