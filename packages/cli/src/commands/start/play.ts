import type { Command } from "commander";
import type { PlayOptions } from "#controller/api/options";
import { outlinePlaybook } from "#controller/draft/outline";
import type { Prompt } from "#core/model/run";
import { collectValues } from "../../flags/values.ts";
import { formatOutline, type OutlineFlags } from "../../format/play/outline.ts";
import { addStartFlags, createPrompter, readStartOptions, type StartFlags } from "../../submit/options.ts";
import { startRun } from "../../submit/start-run.ts";
import { ExitCode } from "../../terminal/exit-code.ts";
import { printJson, printLine } from "../../terminal/output.ts";

interface PlayFlags extends StartFlags, OutlineFlags {
  tags?: string[];
  skipTags?: string[];
  modulePath?: string[];
  startAtTask?: string;
  forceHandlers?: boolean;
  syntaxCheck?: boolean;
}

const EXAMPLES = `
Examples:
  hostwave play site.yml -i hosts.ini --syntax-check
  hostwave play upgrade.yml -i hosts.ini -l web -e version=2.4 --lock maintenance -d`;

export function definePlayCommand(command: Command): void {
  command
    .argument("<playbook>", "the playbook's file")
    .argument("[more...]", "playbooks to play after it")
    .optionsGroup("Playbook:")
    .option("-t, --tags <tags>", "only the tasks with one of these tags", collectValues)
    .option("--skip-tags <tags>", "leave out the tasks with one of these tags", collectValues)
    .option("--start-at-task <name>", "leave out the tasks before the first with this name")
    .option("--force-handlers", "run notified handlers even after a task has failed")
    .option("-M, --module-path <dirs>", "where your own modules are", collectValues)
    .option("--syntax-check", "check the playbook, and start nothing")
    .option("--list-hosts", "list each play's hosts, and start nothing")
    .option("--list-tasks", "list each play's tasks, and start nothing")
    .option("--list-tags", "list each play's tags, and start nothing")
    .option("--dry-run", "show the batches and each host's commands, and start nothing")
    .addHelpText("after", EXAMPLES);
  addStartFlags(command).action(async (playbook: string, more: string[], flags: PlayFlags) => {
    process.exitCode = await runPlaybook(playbook, more, flags);
  });
}

async function runPlaybook(playbook: string, morePlaybooks: string[], flags: PlayFlags): Promise<ExitCode> {
  const options: PlayOptions = {
    ...(await readStartOptions(flags)),
    playbook,
    morePlaybooks,
    startAtTask: flags.startAtTask,
    forceHandlers: flags.forceHandlers,
    tags: flags.tags?.flatMap(splitCommaList),
    skipTags: flags.skipTags?.flatMap(splitCommaList),
    modulePath: flags.modulePath?.flatMap((dirs) => dirs.split(":")),
    verbosity: flags.verbose,
  };
  const { syntaxCheck, listHosts, listTasks, listTags, dryRun } = flags;
  using prompter = createPrompter(flags);
  if (!(syntaxCheck || listHosts || listTasks || listTags || dryRun)) {
    return await startRun(flags, (fleet) =>
      fleet.play({ ...options, onPrompt: (prompt) => prompter.promptForVariable(prompt) }),
    );
  }

  const onPrompt = ({ name, default: defaultValue }: Prompt): string =>
    defaultValue ?? `(the answer for ${name})`;
  const outline = await outlinePlaybook(
    { ...options, onPrompt },
    dryRun ? "commands" : listHosts ? "hosts" : "syntax",
  );
  await (flags.json
    ? printJson({ playbook, ...outline })
    : printLine(formatOutline([playbook, ...morePlaybooks].join(" "), outline, flags)));
  return ExitCode.ok;
}

function splitCommaList(text: string): string[] {
  return text.split(",").map((tag) => tag.trim());
}
