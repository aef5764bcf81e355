import type { Run } from "#controller/api/fleet";
import { finalStates } from "#core/model/outcome";
import { describeReason, formatHeadline, getStateColour } from "../format/outcome.ts";
import { getColours } from "../terminal/colours.ts";
import { writeOutput } from "../terminal/output.ts";
import { sanitizeText } from "../terminal/sanitize.ts";
import { printHostLines } from "./host-lines.ts";
import type { View } from "./view.ts";

/** Every host's output as it is printed, and then the hosts that did not succeed. */
export function createStreamingView(run: Run, signal: AbortSignal): View {
  const streaming = printHostLines(run.follow({ streams: ["stdout", "stderr"], signal }));
  // A failure is reported by `end`.
  streaming.catch(() => {});
  return {
    async end() {
      await streaming.catch((error) => (signal.aborted ? undefined : Promise.reject(error)));
      for await (const host of run.hosts({ states: finalStates.filter((state) => state !== "ok") })) {
        const head = getStateColour(host, getColours(process.stderr))(formatHeadline(host.host, host));
        const reason = sanitizeText(describeReason(host)).replaceAll("\n", " ");
        await writeOutput(reason ? `${head} | ${reason}\n` : `${head}\n`, process.stderr);
      }
    },
  };
}
