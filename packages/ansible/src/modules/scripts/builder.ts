import { HostwaveError } from "#core/errors";
import type { JobFile, JobScript } from "#core/model/job";
import { quoteWord, stripComments } from "#core/text/shell";
import exported from "#remote/modules/exported.sh?raw";
import type { Payload } from "../model/action.ts";
import { ShellExpander } from "./expansion.ts";

export interface ScriptContext {
  /** Called only when the bytes are about to be sent. */
  readPayload(id: string): Promise<Buffer>;
  environment?: Record<string, string>;
}

const libraryCache = new Map<string, string>();

/** Builds a job's script, which includes only the shell functions that it calls. */
export class ScriptBuilder {
  readonly expander = new ShellExpander();
  /** See `JobScript`. */
  startsEarly = false;
  isConfidential = false;
  readonly #context: ScriptContext;
  readonly #functions = new Set<string>();
  readonly #lines: string[] = [];
  readonly #files: JobFile[] = [];

  constructor(context: ScriptContext) {
    this.#context = context;
  }

  /** Whether the script sets and looks up no variable before the added commands. */
  get hasNoPrelude(): boolean {
    return this.expander.lookups.length === 0 && Object.keys(this.#context.environment ?? {}).length === 0;
  }

  /** Adds a command, and the file from `remote/modules` that defines it. */
  addLine(line: string, source?: string): void {
    if (source) this.#functions.add(source);
    this.#lines.push(line);
  }

  /** Adds files from `remote/modules`, whose functions the commands call. */
  includeFunctions(...sources: string[]): void {
    for (const source of sources) this.#functions.add(source);
  }

  /** Uploads `text` as a file, and returns the shell word for its path. */
  attachText(text: string | Buffer): string {
    const bytes = Buffer.from(text);
    return this.#attachFile({ size: bytes.length, read: () => [bytes] });
  }

  /** Like `attachText`, for a payload. `size` is the length of the bytes that `edit` returns. */
  attachPayload({ id, size }: Pick<Payload, "id" | "size">, edit = (bytes: Buffer): Buffer => bytes): string {
    const context = this.#context;
    return this.#attachFile({
      size,
      async *read() {
        yield edit(await context.readPayload(id));
      },
    });
  }

  build(): JobScript {
    const { lookups } = this.expander;
    const functions = [...this.#functions, ...(lookups.length > 0 ? [exported] : [])].map(getLibraryText);
    const environment = Object.entries(this.#context.environment ?? {}).map(formatExport);
    return {
      text: [...functions, ...environment, ...lookups, ...this.#lines].join("\n"),
      files: this.#files,
      startsEarly: this.startsEarly,
      isConfidential: this.isConfidential,
    };
  }

  #attachFile(file: JobFile): string {
    return `"$hw_files.${this.#files.push(file) - 1}"`;
  }
}

function getLibraryText(source: string): string {
  const text = libraryCache.getOrInsertComputed(source, stripComments);
  return text;
}

function formatExport([name, value]: [string, string]): string {
  if (/^(?!hw_)[A-Za-z_]\w*$/.test(name) && !value.includes("\0"))
    return `export ${name}=${quoteWord(value)}`;
  throw new HostwaveError(
    "bad_environment",
    `cannot set ${JSON.stringify(name)} in the environment: a name has only letters, digits and _, ` +
      "and does not start with a digit or hw_; a value cannot contain NUL",
  );
}
