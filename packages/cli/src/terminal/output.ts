// Everything that a command prints goes through here: data to stdout, the rest to stderr.
import { getColours } from "./colours.ts";
import { sanitizeText, toSafeJson } from "./sanitize.ts";

let clearProgress: (() => void) | undefined;

/** Registers the function that wipes the live progress lines, so that nothing is ever printed into them. */
export function setProgressClearer(clear: (() => void) | undefined): void {
  clearProgress = clear;
}

/** Waits for a slow reader, so that output never piles up in memory. */
export async function writeOutput(
  data: string | Uint8Array,
  stream: NodeJS.WriteStream = process.stdout,
): Promise<void> {
  if (stream !== process.stdout) process.stdout.uncork();
  else if (!stream.isTTY) bufferUntilNextTick(stream);
  if (stream.isTTY) clearProgress?.();
  if (!stream.write(data)) await new Promise((flushed) => stream.write("", flushed));
}

/**
 * Corks `stream` until the next tick. Results arrive in hundreds, and one system call each would dominate the cost.
 */
function bufferUntilNextTick(stream: NodeJS.WriteStream): void {
  if (stream.writableCorked) return;
  stream.cork();
  process.nextTick(() => stream.uncork());
}

export function printLine(line: string): Promise<void> {
  return writeOutput(`${line}\n`);
}

export function printJson(value: unknown): Promise<void> {
  return printLine(toSafeJson(value, 2));
}

/** Prints an informational message to stderr. */
export function printNotice(message: string): void {
  void writeOutput(`${sanitizeText(message)}\n`, process.stderr);
}

export function printWarning(message: string): void {
  void writeOutput(
    `${getColours(process.stderr).yellow("warning:")} ${sanitizeText(message)}\n`,
    process.stderr,
  );
}
