import { Argument, type Command } from "commander";
import { findCompletions } from "../../completion/candidates.ts";
import bash from "../../completion/hostwave.bash?raw";
import fish from "../../completion/hostwave.fish?raw";
import zsh from "../../completion/hostwave.zsh?raw";
import { writeOutput } from "../../terminal/output.ts";

const scripts = { bash, zsh, fish };

const INSTALL_HELP = `
Add the line for your shell to its start-up file:
  source <(hostwave completion bash)
  source <(hostwave completion zsh)
  hostwave completion fish | source`;

export function defineCompletionCommand(
  command: Command,
  loadCommand: (other: Command) => Promise<void>,
): void {
  command
    .usage("<shell>")
    .addArgument(new Argument("<shell>", "the shell to complete in").choices(Object.keys(scripts)))
    .addHelpText("after", INSTALL_HELP)
    .action((shell: keyof typeof scripts) => writeOutput(scripts[shell]));
  // The scripts call this with the words typed so far, so they never go out of date.
  command
    .command("words", { hidden: true })
    .argument("[words...]")
    .action(async (words: string[]) => {
      const found = await findCompletions(command.parent as Command, words, async (other) => {
        // This command is loaded already.
        if (other !== command) await loadCommand(other);
      });
      await writeOutput(found.map((word) => `${word}\n`).join(""));
    });
}
