import { createLogUpdate } from "log-update";
import type { RunStatus, SlowHost } from "#controller/api/reports";
import { countEndedHosts, describeCounts, describeRate, formatSlowestHosts } from "../format/progress.ts";
import { getColours } from "../terminal/colours.ts";
import { setProgressClearer } from "../terminal/output.ts";
import { formatElapsed, truncateText } from "../terminal/text.ts";

const BAR_WIDTH = 12;

/** A few lines at the foot of a terminal that are redrawn in place. */
export class ProgressLine implements Disposable {
  // A hidden cursor would stay hidden if this process were killed.
  readonly #draw = createLogUpdate(process.stderr, { showCursor: true });
  #isVisible = false;

  constructor() {
    setProgressClearer(() => this.#clear());
  }

  show(status: RunStatus, slowest: SlowHost[]): void {
    const width = Math.max((process.stderr.columns || 80) - 1, 20);
    const [first = "", ...rest] = formatProgressLines(status, slowest).map((line) =>
      truncateText(line, width),
    );
    this.#draw([first, ...rest.map(getColours(process.stderr).dim)].join("\n"));
    this.#isVisible = true;
  }

  [Symbol.dispose](): void {
    this.#clear();
    setProgressClearer(undefined);
  }

  #clear(): void {
    if (this.#isVisible) this.#draw.clear();
    this.#isVisible = false;
  }
}

function formatProgressLines(status: RunStatus, slowest: SlowHost[]): string[] {
  const ended = countEndedHosts(status);
  const bar = "#".repeat(Math.floor((BAR_WIDTH * ended) / status.total)).padEnd(BAR_WIDTH, ".");
  const elapsed = `${formatElapsed(status.createdAt)}${status.state === "paused" ? ", paused" : ""}`;
  return [
    `[${bar}] ${ended}/${status.total}  ${describeCounts(status)}`,
    `  ${[elapsed, describeRate(status)].filter(Boolean).join(", ")}`,
    ...formatSlowestHosts(slowest).map((line) => `  slowest: ${line}`),
  ];
}
