// Machine-readable output formats.
import type { NamedHostResult } from "#controller/api/reports";
import { formatCsvLines } from "#controller/report/csv";
import { printLine, writeOutput } from "../terminal/output.ts";
import { sanitizeText, toSafeJson } from "../terminal/sanitize.ts";
import type { View } from "./view.ts";

/** Reads the hosts from the store, in the run's order. */
export type HostSource = (options?: {
  brief?: boolean;
}) => AsyncIterable<NamedHostResult> | NamedHostResult[];

/** One document, written a host at a time so that its size does not matter. */
export function createJsonView(hosts: HostSource): View {
  return {
    async end(status) {
      await writeOutput(`${toSafeJson(status, 2).replace(/\n}$/, "")},\n  "hosts": {`);
      let separator = "";
      for await (const { host, index: _, ...result } of hosts()) {
        await writeOutput(`${separator}\n    ${toSafeJson(host)}: ${toSafeJson(result)}`);
        separator = ",";
      }
      await printLine("\n  }\n}");
    },
  };
}

export function createCsvView(hosts: HostSource): View {
  return {
    async end() {
      for await (const line of formatCsvLines(hosts(), sanitizeText)) await writeOutput(line);
    },
  };
}

export const eventLinesView: View = { event: (event) => printLine(toSafeJson(event)) };

export const hostLinesView: View = { host: (host) => printLine(toSafeJson(host)) };
