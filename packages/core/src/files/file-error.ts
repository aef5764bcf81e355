import { HostwaveError } from "../errors.ts";
import { EncodingError } from "../text/encoding.ts";

export type Warn = (message: string) => void;

/** An error in a file, formatted as `file:line: message`. */
export class FileError extends HostwaveError {
  constructor(file: string, line: number | undefined, message: string, code = "bad_file") {
    super(code, `${file}${line === undefined ? "" : `:${line}`}: ${message}`);
  }
}

/**
 * Invalid input, found by code that does not know the file name. The caller adds it with `addErrorLocation`.
 */
export class InputError extends Error {}

export function addErrorLocation(error: unknown, file: string, line?: number): unknown {
  return error instanceof InputError ? new FileError(file, line, error.message, "bad_inventory") : error;
}

/** Quotes user input for an error message, truncated to 80 characters and with control characters escaped. */
export function quoteForMessage(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 77)}...` : text);
}

/**
 * Returns a function that passes each distinct message to `warn` once. A play matches one pattern many times.
 */
export function deduplicateWarnings(warn: Warn): Warn {
  const reported = new Set<string>();
  return (message) => {
    if (!reported.has(message)) warn(message);
    reported.add(message);
  };
}

/** Returns the result of `decode`, and adds the name of `file` to an `EncodingError`. */
export function locateEncodingError<Result>(file: string, decode: () => Result): Result {
  try {
    return decode();
  } catch (error) {
    throw error instanceof EncodingError ? new FileError(file, error.line, error.message) : error;
  }
}
