import type { RunStatus } from "#controller/api/reports";
import { type HostState, hostStates } from "#core/model/outcome";
import { getStateColour } from "../format/outcome.ts";
import { type Colours, getColours } from "../terminal/colours.ts";
import { writeOutput } from "../terminal/output.ts";
import { formatCount, formatElapsed } from "../terminal/text.ts";
import type { View } from "./view.ts";

const ALWAYS_DISPLAYED_STATES: HostState[] = ["failed", "skipped", "unreachable"];

export function createRecapView(stream: NodeJS.WriteStream): View {
  return { end: (status) => writeOutput(`${formatRecap(status, getColours(stream))}\n`, stream) };
}

/** `Run k3x9q2m7ab4c finished in 2.1s, 3 hosts: ok=3 changed=3 failed=0 ...` */
function formatRecap(status: RunStatus, colours: Colours): string {
  const { run, state, createdAt, finishedAt, total } = status;
  const stateText =
    state === "finished" ? `finished in ${formatElapsed(createdAt, finishedAt)}` : `is ${state}`;
  return `${colours.bold(`Run ${run}`)} ${stateText}, ${formatCount(total, "host")}: ${formatCounts(status, colours)}`;
}

export function formatCounts({ counts, changed }: RunStatus, colours: Colours): string {
  const formatPair = (
    name: string,
    count: number | undefined,
    colourize: (text: string) => string,
  ): string => (count ? colourize(`${name}=${count}`) : `${name}=0`);
  const others = hostStates.filter(
    (state) => state !== "ok" && !ALWAYS_DISPLAYED_STATES.includes(state) && counts[state],
  );
  return [
    formatPair("ok", counts.ok, colours.green),
    formatPair("changed", changed, colours.yellow),
    ...[...ALWAYS_DISPLAYED_STATES, ...others].map((state) =>
      formatPair(state, counts[state], getStateColour({ state }, colours)),
    ),
  ].join(" ");
}
