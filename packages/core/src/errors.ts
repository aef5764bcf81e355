/** An expected failure: `code` is stable, and `message` names the cause and the fix. */
export class HostwaveError extends Error {
  override name = "HostwaveError";
  readonly code: string;

  constructor(code: string, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/** The request itself is wrong, whatever the state of the files, Redis or hosts. */
export class UsageError extends HostwaveError {
  constructor(message: string) {
    super("bad_usage", message);
  }
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
