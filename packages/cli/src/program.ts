import { Command } from "commander";
import { VERSION } from "#core/version";
import { commandTable } from "./command-table.ts";
import { addConnectionFlags } from "./flags/connection.ts";
import { sanitizeText } from "./terminal/sanitize.ts";

/** The command line with every command named, and none of them loaded. */
export function createProgram(): Command {
  const program = new Command("hostwave")
    .description("Run a command on many machines over SSH, at most once each, and get every result back.")
    .version(VERSION)
    .helpCommand(false)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (message, write) => write(sanitizeText(message)) })
    .addHelpText("after", "\nTry: hostwave run all -i web1,web2 -- uptime\nMore: hostwave COMMAND --help");
  addConnectionFlags(program);
  for (const [heading, commands] of Object.entries(commandTable)) {
    for (const [name, { summary }] of Object.entries(commands)) {
      program.command(name).description(summary).helpGroup(`${heading}:`);
    }
  }
  return program;
}

export async function loadCommand(command: Command): Promise<void> {
  for (const commands of Object.values(commandTable))
    (await commands[command.name()]?.load())?.(command, loadCommand);
}

export async function runProgram(args: string[]): Promise<void> {
  const program = createProgram().hook("preSubcommand", async (_, command) => {
    await loadCommand(command);
    // `hostwave --redis URL runs` means the same as `hostwave runs --redis URL`.
    for (const [name, value] of Object.entries(program.opts())) command.setOptionValue(name, value);
  });
  await program.parseAsync(args[0] === "help" ? [...args.slice(1), "--help"] : args, { from: "user" });
}
