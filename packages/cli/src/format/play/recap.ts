import type { NamedHostResult } from "#controller/api/reports";
import { compressHostRanges } from "#core/host-list/compress";
import { isFinal } from "#core/model/outcome";
import type { Recap } from "#core/model/run";
import type { Colours } from "../../terminal/colours.ts";
import { sanitizeLine } from "../../terminal/sanitize.ts";

export type HostRecap = Pick<NamedHostResult, "host" | "state" | "error" | "recap">;

export function formatBanner(text: string): string {
  const line = sanitizeLine(text);
  return `\n${line} ${"*".repeat(Math.max(3, 79 - line.length))}`;
}

export function formatPlayRecap(hosts: HostRecap[], colours: Colours): string[] {
  // As in Ansible, a host that no step reached has no line.
  const reached = hosts.filter(({ recap }) => Object.values(recap ?? {}).some(Boolean));
  reached.sort((a, b) => (a.host < b.host ? -1 : 1));
  return [
    ...describeInterruptedHosts(hosts).map(colours.magenta),
    formatBanner("PLAY RECAP"),
    ...reached.map(({ host, recap }) => formatRecapLine(host, recap as Recap, colours)),
    "",
  ];
}

function formatRecapLine(host: string, recap: Recap, { green, yellow, red, cyan, magenta }: Colours): string {
  const columns = [
    ["ok", recap.ok, green],
    ["changed", recap.changed, yellow],
    ["unreachable", recap.unreachable, red],
    ["failed", recap.failed, red],
    ["skipped", recap.skipped, cyan],
    ["rescued", recap.rescued ?? 0, green],
    ["ignored", recap.ignored, magenta],
  ] as const;
  const cells = columns.map(([name, count, colourize]) =>
    (count ? colourize : String)(`${name}=${String(count).padEnd(4)}`),
  );
  const colourize = recap.failed || recap.unreachable ? red : recap.changed ? yellow : green;
  return `${colourize(sanitizeLine(host).padEnd(26))} : ${cells.join(" ")}`;
}

/** Describes the hosts that ended with an error that their recap counts do not show. */
function describeInterruptedHosts(hosts: HostRecap[]): string[] {
  const groups = new Map<string, { state: string; message: string; names: string[] }>();
  for (const { host, state, error, recap } of hosts) {
    if (!isFinal(state) || !error || recap?.failed || recap?.unreachable) continue;
    groups
      .getOrInsert(`${state} ${error.message}`, { state, message: error.message, names: [] })
      .names.push(host);
  }
  return [...groups.values()].map(
    ({ state, message, names }) => `\n${sanitizeLine(`${state}: [${compressHostRanges(names)}] ${message}`)}`,
  );
}
