import { formatResultDiff } from "#controller/report/diff";
import { maskHostName } from "#controller/report/mask-host-name";
import { compressHostRanges } from "#core/host-list/compress";
import type { Step, StepResult } from "#core/model/run";
import { DiffDeduplicator, formatDiff } from "../format/diff.ts";
import { formatBanner, formatPlayRecap, type HostRecap } from "../format/play/recap.ts";
import { CustomStats } from "../format/play/stats.ts";
import { formatStep, type StepStyle } from "../format/play/step-line.ts";
import { printLine } from "../terminal/output.ts";
import type { HostSource } from "./data.ts";
import type { View } from "./view.ts";

/** Keys that differ from host to host even when the outcome is the same. */
const VOLATILE_KEYS = { start: undefined, end: undefined, delta: undefined, ansible_job_id: undefined };

/** PLAY, TASK and PLAY RECAP. With `fold`, hosts with the same result of a step share a line. */
export function createPlayView(style: StepStyle & { fold?: boolean }, hosts: HostSource): View {
  const groups = new Map<string, { step: StepResult; names: string[] }>();
  const stats = new CustomStats();
  let diffs = new DiffDeduplicator(style.colours);
  let lastHeading: { batch: number; heading: string } | undefined;

  async function flush(): Promise<void> {
    for (const { step, names } of groups.values())
      await printLine(
        formatDiff(step.result, style.colours) + formatStep(compressHostRanges(names), step, style),
      );
    groups.clear();
    diffs = new DiffDeduplicator(style.colours);
  }

  async function printHeading(
    { batch, position, path, play, name, handler }: Step,
    afterwards = false,
  ): Promise<void> {
    const kind = afterwards ? "BACKGROUND JOB" : handler ? "RUNNING HANDLER" : "TASK";
    const heading = `${kind} ${batch} ${path ?? position}`;
    if (lastHeading?.heading === heading) return;
    await flush();
    if (lastHeading?.batch !== batch && !afterwards) await printLine(formatBanner(`PLAY [${play}]`));
    await printLine(formatBanner(`${kind} [${name}]`));
    lastHeading = { batch: afterwards ? (lastHeading?.batch ?? batch) : batch, heading };
  }

  return {
    // Print the heading when a step starts, since its first result may take a long time.
    async event(event) {
      if (event.type === "started" && event.step) await printHeading(event.step);
    },
    async step({ host, ...step }) {
      await printHeading(step.step, step.afterwards);
      stats.add(host, step.result);
      if (!style.fold) return printLine(diffs.format(host, step.result) + formatStep(host, step, style));
      const common = { ...step, result: { ...step.result, ...VOLATILE_KEYS } };
      const key = maskHostName(formatResultDiff(step.result), host) + formatStep("", common, style);
      groups.getOrInsert(key, { step: common, names: [] }).names.push(host);
    },
    async end() {
      await flush();
      const all: HostRecap[] = [];
      for await (const { host, state, error, recap } of hosts({ brief: true }))
        all.push({ host, state, error, recap });
      for (const line of [...formatPlayRecap(all, style.colours), ...stats.formatLines()])
        await printLine(line);
    },
  };
}
