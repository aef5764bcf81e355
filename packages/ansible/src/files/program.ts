import { execFile } from "node:child_process";
import { closeSync, openSync, readSync } from "node:fs";
import { isExecutable } from "#core/files/executable";
import { FileError } from "#core/files/file-error";
import type { Environment } from "#core/files/paths";
import { createReadError } from "./disk.ts";

export interface ProgramContext {
  readonly cwd: string;
  readonly env: Environment;
}

const MAX_OUTPUT = 500 * 1024 * 1024;
const PROGRAM_MAGIC = /^(2321|7f454c46|cffaedfe|cafebabe)/; // "#!", ELF and Mach-O

/**
 * Checks the file's magic number as well as its mode, because every file on a Windows or VM share is
 * executable.
 */
export function isProgram(path: string): boolean {
  if (!isExecutable(path)) return false;
  const head = Buffer.alloc(4);
  try {
    const descriptor = openSync(path, "r");
    readSync(descriptor, head);
    closeSync(descriptor);
  } catch (error) {
    throw createReadError(path, error);
  }
  return PROGRAM_MAGIC.test(head.toString("hex"));
}

/** Runs an inventory or password script to its end. Any exit code but 0 is an error. */
export function runProgram(
  path: string,
  args: string[],
  { cwd, env }: ProgramContext,
): Promise<{ stdout: Buffer; stderr: string }> {
  return new Promise((resolve, reject) => {
    const options = { cwd, env, encoding: "buffer", maxBuffer: MAX_OUTPUT } as const;
    const child = execFile(path, args, options, (error, stdout, stderrBytes) => {
      const stderr = stderrBytes.toString().trim().slice(-2000);
      if (!error) return resolve({ stdout, stderr });
      const failure =
        typeof error.code === "string"
          ? `could not run (${error.code}). Check its #! line, and that its line ends are not CRLF`
          : `ended with ${error.signal ?? `exit code ${error.code}`}`;
      const message = `${["the script", ...args].join(" ")} ${failure}${stderr ? `:\n${stderr}` : "."}`;
      reject(new FileError(path, undefined, message, "script_failed"));
    });
    child.stdin?.end();
  });
}
