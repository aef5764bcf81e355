// Previews a playbook without connecting to Redis or any host.

import type { LoadedPlaybook } from "#playbook/load-playbook";
import { buildPlayOutline, type TaskOutline } from "#playbook/outline";
import { mergeInheritedKeywords } from "#playbook/plan/nesting";
import type { PlayOptions } from "../api/options.ts";
import type { StartTimes } from "../api/reports.ts";
import { assignBatches } from "./batches.ts";
import { HostLimitResolver } from "./host-limits.ts";
import { checkPlayHosts, createFirstPlayScopes } from "./play.ts";
import { loadPlaybook } from "./playbook.ts";
import { RunSchedule } from "./run-schedule.ts";

export interface PlayOutline {
  name: string;
  pattern: string;
  tags: string[];
  batches: string[][];
  tasks: TaskOutline[];
  handlers: TaskOutline[];
}

export interface PlaybookOutline extends StartTimes {
  plays: PlayOutline[];
  /** The files that would be stored with the run, modules included. */
  snapshot: { files: number; bytes: number };
}

/** With `depth` "syntax", no hosts are selected. With "commands", each task is rendered for each host. */
export async function outlinePlaybook(
  options: PlayOptions,
  depth: "syntax" | "hosts" | "commands",
): Promise<PlaybookOutline> {
  const loaded = await loadPlaybook(options, { syntaxOnly: depth === "syntax" });
  const { loader, payloads } = loaded;
  if (depth === "commands") checkPlayHosts(loaded, options);
  for (const warning of loader.warnings.formatLines()) options.onWarning?.(warning);

  const limitResolver = new HostLimitResolver(options);
  const plays = loaded.plays.map((play) => {
    const batches = assignBatches(
      play.batches,
      play.hosts,
      (host) =>
        options.batchPer &&
        limitResolver.resolve(loader.createScope({ ...play, varsFiles: [] }, [], host)).batchLimitKeys,
    );
    const tags = [...new Set(mergeInheritedKeywords(loader.getNesting([play.root])).tags)].sort();
    return {
      name: play.name,
      pattern: play.pattern,
      tags,
      batches,
      ...buildPlayOutline(loaded, play, depth === "commands" ? batches : undefined),
    };
  });
  return {
    plays,
    snapshot: { files: payloads.length, bytes: payloads.reduce((sum, { size }) => sum + size, 0) },
    ...(depth !== "syntax" && computeStartTimes(loaded, options)),
  };
}

function computeStartTimes(loaded: LoadedPlaybook, options: PlayOptions): StartTimes {
  const [getScope, schedule] = [createFirstPlayScopes(loaded), new RunSchedule(options)];
  const hosts = loaded.plan.hosts.map((name) => ({
    windowIndex: schedule.resolveWindowIndex(name, getScope(name)),
  }));
  return schedule.computeStartTimes(hosts).times;
}
