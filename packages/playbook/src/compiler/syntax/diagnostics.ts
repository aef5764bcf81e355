import { relative } from "node:path";
import { HostwaveError } from "#core/errors";

export interface SourcePosition {
  file: string;
  line?: number;
}

/** Collects the errors in a playbook, so that one pass reports all of them. */
export class Diagnostics {
  readonly entries: [at: SourcePosition, problem: string][] = [];

  add(position: SourcePosition, message: string): undefined {
    this.entries.push([position, message]);
    return undefined;
  }

  /** Returns the result of `read`. If it throws a `HostwaveError`, records the error and returns undefined. */
  tryRead<Value>(position: SourcePosition, read: () => Value): Value | undefined {
    try {
      return read();
    } catch (error) {
      return this.addError(position, error);
    }
  }

  addError(position: SourcePosition, error: unknown): undefined {
    if (!(error instanceof HostwaveError)) throw error;
    return this.add(position, error.message);
  }

  /** Returns the distinct diagnostics, sorted by file and line. */
  formatLines(): string[] {
    const files = [...new Set(this.entries.map(([{ file }]) => file))];
    const sorted = this.entries.toSorted(
      ([a], [b]) => files.indexOf(a.file) - files.indexOf(b.file) || (a.line ?? 0) - (b.line ?? 0),
    );
    const lines = sorted.map(([{ file, line }, message]) => {
      const relativePath = relative(".", file);
      return `${relativePath.startsWith("..") ? file : relativePath}${line === undefined ? "" : `:${line}`}: ${message}`;
    });
    return [...new Set(lines)];
  }

  throwIfAny(): void {
    const lines = this.formatLines().map((line) => `  ${line}`);
    if (lines.length === 0) return;
    const count = lines.length === 1 ? "a problem" : `${lines.length} problems`;
    throw new HostwaveError(
      "bad_playbook",
      [`The playbook has ${count}, so nothing ran:`, ...lines].join("\n"),
    );
  }
}

/** Returns the result of `operation`. If it throws a `HostwaveError`, calls `onError` and returns undefined. */
export function tryOrReport<Value>(
  operation: () => Value,
  onError: (message: string) => void,
): Value | undefined {
  try {
    return operation();
  } catch (error) {
    if (!(error instanceof HostwaveError)) throw error;
    onError(error.message);
    return undefined;
  }
}
