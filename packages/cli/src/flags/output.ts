import { type Command, Option } from "commander";
import type { ConnectionFlags } from "./connection.ts";
import { parseNonEmpty } from "./values.ts";

export interface JsonFlags extends ConnectionFlags {
  json?: boolean;
}

/** How results are printed. */
export interface OutputFlags extends JsonFlags {
  jsonl?: boolean;
  csv?: boolean;
  oneLine?: boolean;
  /** Undefined leaves it to the size of the run. */
  fold?: boolean;
  compare?: boolean;
  tree?: string;
}

/** How a run is printed while it is in progress. */
export interface FollowFlags extends OutputFlags {
  follow?: boolean;
  verbose?: number;
}

export interface DetachFlags extends FollowFlags {
  detach?: boolean;
}

const DATA_FORMATS = ["json", "jsonl", "csv"];

export function addJsonFlag(command: Command): Command {
  return command.option("--json", "print one JSON document");
}

export function addOutputFlags(command: Command): Command {
  // To ansible-playbook, -t means --tags.
  const tree = command.options.some(({ short }) => short === "-t") ? "--tree <dir>" : "-t, --tree <dir>";
  return addJsonFlag(command.optionsGroup("Output:"))
    .addOption(new Option("--jsonl", "print one JSON object per line").conflicts("json"))
    .addOption(new Option("--csv", "print one row per host").conflicts(["json", "jsonl"]))
    .addOption(new Option("-o, --one-line", "print each result on one line").conflicts(DATA_FORMATS))
    .addOption(new Option("--fold", "print each distinct outcome once").conflicts(["jsonl", "csv"]))
    .option("--no-fold", "print every host, however many")
    .addOption(
      new Option("--compare", "group by outcome, and show how groups differ from the largest").conflicts(
        DATA_FORMATS,
      ),
    )
    .option(tree, "also write each host's result to a file there", parseNonEmpty);
}

export function addFollowFlags(command: Command): Command {
  const follow = new Option("--follow", "stream every host's output as it is printed");
  return addOutputFlags(command)
    .addOption(follow.conflicts([...DATA_FORMATS, "oneLine", "compare"]))
    .option("-v, --verbose", "report each poll and each job's end", (_, level: number = 0) => level + 1);
}

/** For a command that starts a run, and follows it unless --detach is set. */
export function addDetachFlags(command: Command): Command {
  const detach = new Option("-d, --detach", "print the run's id and return at once");
  return addFollowFlags(command).addOption(detach.conflicts(["follow", "tree", "csv", "compare"]));
}
