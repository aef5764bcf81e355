import { type Command, Option } from "commander";
import { quoteWord } from "#core/text/shell";

export interface ConnectionFlags {
  redis?: string;
  prefix?: string;
}

/** The secret has no flag, because any user can read a process's arguments. */
export function addConnectionFlags(command: Command): Command {
  const options = [
    new Option("--redis <url>", "the fleet's Redis (default: $HOSTWAVE_REDIS_URL, or the local stack)"),
    new Option(
      "--prefix <name>",
      "the key prefix that separates fleets on one Redis (default: $HOSTWAVE_PREFIX)",
    ),
  ];
  for (const option of options) command.addOption(option.helpGroup("Fleet:"));
  return command;
}

/** Formats a command line that connects to the same fleet as this command. It never includes a password. */
export function formatSuggestedCommand({ redis, prefix }: ConnectionFlags, words: string): string {
  const flags = [
    redis && `--redis ${/@|password/i.test(redis) ? "URL" : quoteIfNeeded(redis)}`,
    prefix && `--prefix ${quoteIfNeeded(prefix)}`,
  ];
  return ["hostwave", words, ...flags].filter(Boolean).join(" ");
}

function quoteIfNeeded(word: string): string {
  return /^[\w./:+,=-]+$/.test(word) ? word : quoteWord(word);
}
