import { CommanderError } from "commander";
import { getErrorMessage, HostwaveError } from "#core/errors";
import { ExitCode } from "./terminal/exit-code.ts";
import { sanitizeText } from "./terminal/sanitize.ts";

/** Prints `error` as one message, and returns its exit code. */
export function reportFailure(error: unknown): ExitCode {
  // Commander has already printed its message, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? ExitCode.ok : ExitCode.usage;

  process.stderr.write(`error: ${sanitizeText(describeError(error))}\n`);
  if (!(error instanceof HostwaveError)) return ExitCode.error;
  if (error.code === "interrupted") return ExitCode.interrupted;
  return error.code === "bad_usage" ? ExitCode.usage : ExitCode.error;
}

function describeError(error: unknown): string {
  if (!(error instanceof Error)) return getErrorMessage(error);
  if (process.env.HOSTWAVE_DEBUG) return error.stack ?? error.message;
  if (error instanceof HostwaveError || "syscall" in error) return error.message;
  return `${error.message}\nThis is a bug in hostwave. Set HOSTWAVE_DEBUG=1 to see where it happened.`;
}
