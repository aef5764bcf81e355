import { writeFile } from "node:fs/promises";
import { type Command, Option } from "commander";
import type { ReportFormat } from "#controller/api/history";
import { getErrorMessage, HostwaveError } from "#core/errors";
import type { ConnectionFlags } from "../../flags/connection.ts";
import { addRunArgument, createRunAction } from "../../flags/fleet.ts";
import { parseNonEmpty } from "../../flags/values.ts";
import { printLine } from "../../terminal/output.ts";

interface ReportFlags extends ConnectionFlags {
  format?: ReportFormat;
  output?: string;
}

export function defineReportCommand(command: Command): void {
  addRunArgument(command)
    .option("-o, --output <file>", "write it there, and not to stdout", parseNonEmpty)
    .addOption(
      new Option("--format <format>", "html, unless the file ends in .md").choices(["html", "markdown"]),
    )
    .action(
      createRunAction(async (run, { output, format }: ReportFlags) => {
        const text = await run.report({
          format: format ?? (/\.(md|markdown)$/i.test(output ?? "") ? "markdown" : "html"),
        });
        if (output === undefined) return await printLine(text.trimEnd());
        await writeFile(output, text).catch((error) => {
          throw new HostwaveError("cannot_write", `cannot write the report (${getErrorMessage(error)}).`);
        });
      }),
    );
}
