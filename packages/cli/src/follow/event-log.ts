import type { RunEvent } from "#controller/api/reports";
import { printNotice, printWarning } from "../terminal/output.ts";
import type { View } from "../views/view.ts";

/** The maximum number of warnings about unresponsive hosts, unless -v is given. */
const MAX_UNRESPONSIVE_WARNINGS = 10;

/** A view that prints notes, warnings and verbose events to stderr. */
export function createEventLogView({ verbose }: { verbose?: number }): View {
  let unresponsiveCount = 0;
  return {
    async event(event) {
      if (event.type === "note") printNotice(`note: ${event.message}`);
      if (event.type === "out_of_contact" && (verbose || ++unresponsiveCount <= MAX_UNRESPONSIVE_WARNINGS)) {
        printWarning(`${event.host} is out of contact, and is still being tried: ${event.error.message}`);
      }
      const line = verbose && formatVerboseLine(event);
      if (line) printNotice(line);
    },
  };
}

function formatVerboseLine(event: RunEvent): string | undefined {
  switch (event.type) {
    case "started":
      return `<job ${event.jid}> started on ${event.host}`;
    case "polled": {
      const left =
        event.remaining === undefined ? "" : `, ${Math.max(0, Math.round(event.remaining))} remaining`;
      return `<job ${event.jid}> polling on ${event.host}${left}`;
    }
    case "back_in_contact":
      return `<job ${event.jid}> back in contact with ${event.host}`;
    case "ok":
    case "skipped":
      return `<job ${event.jid}> finished on ${event.host}`;
    case "failed":
    case "timed_out":
    case "cancelled":
    case "unreachable":
    case "lost":
    case "unknown":
      return `<job ${event.jid}> FAILED on ${event.host}`;
    default:
      return undefined;
  }
}
