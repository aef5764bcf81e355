// `--list-hosts`, `--list-tasks` and `--list-tags`, laid out as `ansible-playbook` does, and `--dry-run`.
import type { PlaybookOutline, PlayOutline } from "#controller/draft/outline";
import { sanitizeLine } from "../../terminal/sanitize.ts";
import { formatCount } from "../../terminal/text.ts";
import { formatStartTimes } from "../timing.ts";

export interface OutlineFlags {
  listHosts?: boolean;
  listTasks?: boolean;
  listTags?: boolean;
  dryRun?: boolean;
}

export function formatOutline(
  playbook: string,
  { plays, snapshot, ...times }: PlaybookOutline,
  flags: OutlineFlags,
): string {
  const { listHosts, listTasks, listTags, dryRun } = flags;
  const lines = (listHosts || listTasks || listTags || dryRun ? plays : []).flatMap((play, index) => [
    "",
    `  play #${index + 1} (${play.pattern}): ${play.name}${formatTags(play)}`,
    ...(listHosts ? formatHostLines(play) : []),
    ...(listTasks
      ? ["    tasks:", ...play.tasks.map((task) => `      ${task.name}${formatTags(task)}`)]
      : []),
    ...(listTags
      ? [`      TASK TAGS: [${[...new Set(play.tasks.flatMap(({ tags }) => tags))].sort().join(", ")}]`]
      : []),
    ...(dryRun ? formatCommandLines(play) : []),
  ]);
  const stored = `The run would store ${formatCount(snapshot.files, "file")}, ${(snapshot.bytes / 2 ** 20).toFixed(1)} MiB in all.`;
  const last = dryRun ? ["", stored, ...formatStartTimes(times), "Dry run: nothing was started."] : [];
  return ["", `playbook: ${playbook}`, ...lines, ...last].map(sanitizeLine).join("\n");
}

function formatTags({ tags }: { tags: string[] }): string {
  return `\tTAGS: [${tags.join(", ")}]`;
}

function formatHostLines({ pattern, batches }: PlayOutline): string[] {
  const hosts = batches.flat();
  return [
    `    pattern: ['${pattern}']`,
    `    hosts (${hosts.length}):`,
    ...hosts.map((host) => `      ${host}`),
  ];
}

function formatCommandLines({ batches, tasks, handlers }: PlayOutline): string[] {
  const steps = [...tasks, ...handlers.map((it) => ({ ...it, name: `${it.name} (a handler, if notified)` }))];
  return batches.flatMap((hosts, index) => [
    `    Batch ${index + 1} of ${batches.length}, ${formatCount(hosts.length, "host")}:`,
    ...steps.flatMap(({ name, commands = {} }) => [
      `      ${name}`,
      ...hosts
        .filter((host) => Object.hasOwn(commands, host))
        .flatMap((host) => commands[host]?.map((command) => `        ${host} | ${command}`) ?? []),
    ]),
  ]);
}
