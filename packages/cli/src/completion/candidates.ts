import type { Command } from "commander";
import { hostStates } from "#core/model/outcome";

/** Values worth offering for flags and arguments that also take others. */
const COMMON_VALUES: Record<string, readonly string[]> = {
  "module-name": ["command", "shell", "raw", "ping", "script", "copy", "async_status"],
  connection: ["ssh", "ssh2", "openssh", "local"],
  state: hostStates,
  run: ["last"],
  pattern: ["all"],
};

/** Returns the completions of the last of `words`, which may be empty. */
export async function findCompletions(
  program: Command,
  words: string[],
  load: (command: Command) => Promise<void>,
): Promise<string[]> {
  const typed = words.slice(0, -1);
  const current = words.at(-1) ?? "";
  const filterByPrefix = (all: readonly string[] = []): string[] =>
    all.filter((word) => word.startsWith(current));
  let command = program;
  let argumentIndex = 0;

  for (let word = typed.shift(); word !== undefined; word = typed.shift()) {
    if (word === "--") return [];
    const option = command.options.find(({ short, long }) => word === short || word === long);
    const subcommand = command.commands.find((child) => child.name() === word);
    if (option?.required && typed.shift() === undefined) {
      return filterByPrefix(option.argChoices ?? COMMON_VALUES[option.name()]);
    }
    if (subcommand) {
      if (command === program) await load(subcommand);
      command = subcommand;
    } else if (!word.startsWith("-")) argumentIndex++;
  }

  const help = command.createHelp();
  if (current.startsWith("-"))
    return filterByPrefix(help.visibleOptions(command).flatMap(({ long }) => long ?? []));
  const argument = command.registeredArguments[argumentIndex];
  if (argument) return filterByPrefix(argument.argChoices ?? COMMON_VALUES[argument.name()]);
  return filterByPrefix(help.visibleCommands(command).map((child) => child.name()));
}
