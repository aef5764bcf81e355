import { type Command, Option } from "commander";

/** Accepts other spellings of a long flag, as Ansible does, and keeps them out of the help. */
export function addAliases(command: Command, long: string, ...aliases: string[]): void {
  const original = command.options.find((option) => option.long === long);
  if (!original) throw new Error(`${long} must be added before its aliases`);
  for (const alias of aliases) {
    const option = new Option(original.required ? `${alias} <value>` : alias).hideHelp();
    option.attributeName = () => original.attributeName();
    option.parseArg = original.parseArg;
    command.addOption(option);
  }
}
