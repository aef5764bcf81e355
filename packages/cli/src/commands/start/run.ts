import type { Command } from "commander";
import type { LaunchOptions } from "#controller/api/options";
import { checkLaunchOptions } from "#controller/draft/options";
import { previewRun } from "#controller/draft/preview";
import { UsageError } from "#core/errors";
import { addAliases } from "../../flags/alias.ts";
import { collectValues, parseNonEmpty, parseSeconds } from "../../flags/values.ts";
import { selectHostNames } from "../../submit/inventory.ts";
import { addStartFlags, readStartOptions, type StartFlags, toStartOptions } from "../../submit/options.ts";
import { startRun } from "../../submit/start-run.ts";
import { ExitCode } from "../../terminal/exit-code.ts";
import { printJson, printLine } from "../../terminal/output.ts";
import { sanitizeLine } from "../../terminal/sanitize.ts";
import { printPreview } from "../../views/preview.ts";

interface RunFlags extends StartFlags {
  moduleName?: string;
  args?: string;
  modulePath?: string[];
  background?: number;
  listHosts?: boolean;
  dryRun?: boolean;
}

const EXAMPLES = `
Examples:
  hostwave run web -i hosts.ini -- uptime
  hostwave run web -b -m shell -a 'apt-get -y upgrade' -B 3600 --batches 1,10%,100% --max-fail 0`;

export function defineRunCommand(command: Command): void {
  command
    .usage("<pattern> [options] [-- command...]")
    .argument("<pattern>", "the hosts, such as all, web:&prod or 'db*:!db3'")
    .argument("[command...]", "after --, a shell line as ssh takes it; never templated")
    .optionsGroup("Task:")
    .option("-m, --module-name <name>", "the module (default: command)", parseNonEmpty)
    .option("-a, --args <args>", "its arguments, as key=value or JSON; templated for each host")
    .option("-M, --module-path <dirs>", "where your own modules are", collectValues)
    .option("-B, --background <seconds>", "a time limit, enforced on the host (default: none)", parseSeconds)
    .option("--list-hosts", "list the hosts, and start nothing")
    .option("--dry-run", "show the batches and each host's command, and start nothing")
    .addHelpText("after", EXAMPLES);
  addAliases(command, "--background", "--task-timeout");
  addStartFlags(command).action(async (pattern: string, words: string[], flags: RunFlags) => {
    process.exitCode = await runAdHocTask(pattern, words, flags);
  });
}

async function runAdHocTask(pattern: string, words: string[], flags: RunFlags): Promise<ExitCode> {
  const task = {
    pattern,
    module: flags.moduleName,
    args: flags.args,
    command: buildShellLine(words, flags),
    modulePath: flags.modulePath?.flatMap((dirs) => dirs.split(":")),
    // As in Ansible, -B 0 sets no limit.
    timeLimit: flags.background || undefined,
  };
  if (flags.listHosts) return listHosts(pattern, flags);

  checkLaunchOptions({ ...toStartOptions(flags), ...task });
  const options = { ...(await readStartOptions(flags)), ...task };
  if (flags.dryRun) return printDryRun(options, flags);
  return startRun(flags, (fleet) => fleet.launch(options));
}

function buildShellLine(words: string[], { moduleName, args }: RunFlags): string | undefined {
  if (words.length === 0) return undefined;
  // Without this, `run web1 web2` or an unquoted `web*` would run a host's name as a command.
  if (process.argv.at(-words.length - 1) !== "--") {
    throw new UsageError(
      `"${words[0]}" is not expected here. Put a command after --, and join patterns with commas.`,
    );
  }
  if (moduleName !== undefined || args !== undefined) {
    throw new UsageError("Give either a command after --, or -m and -a, but not both.");
  }
  return words.join(" ");
}

async function listHosts(pattern: string, flags: RunFlags): Promise<ExitCode> {
  const hosts = await selectHostNames(pattern, flags);
  if (flags.json) await printJson(hosts);
  else await printLine([`  hosts (${hosts.length}):`, ...hosts.map(sanitizeLine)].join("\n    "));
  return ExitCode.ok;
}

async function printDryRun(options: LaunchOptions, flags: RunFlags): Promise<ExitCode> {
  const preview = await previewRun(options);
  await (flags.json ? printJson(preview) : printPreview(preview));
  return preview.hosts.some(({ error }) => error) ? ExitCode.hostFailed : ExitCode.ok;
}
