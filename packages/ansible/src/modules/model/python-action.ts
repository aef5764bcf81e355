// The action of a job that runs a Python module.
import type { Payload } from "#core/files/payload";

/** A Python module as packaged at submit. JSON-serializable. */
export interface PythonCode {
  fullName: string;
  /** Its dotted name in Python. */
  importName: string;
  /**
   * The first bundle is Ansible's `module_utils`. A file in a later bundle overrides the same path in an earlier
   * one.
   */
  bundles: Pick<Payload, "id" | "size">[];
  ansibleVersion: string;
  /** That of its `#!` line, or else `interpreter_python` of ansible.cfg. */
  interpreter?: string;
  /** The interpreters to search for on a host, in order of preference. */
  hostPythons: string[];
  oldestHostPython: string;
  remoteTmp?: string;
}

/** A controller file that is uploaded with the job. Its path on the host replaces an argument. */
export interface ArgumentFile {
  /** The keys and indexes that lead to the argument. */
  at: (string | number)[];
  source: Pick<Payload, "id" | "size">;
  /** The required file name, if the module uses the name. */
  name?: string;
}

export interface PythonAction
  extends Pick<PythonCode, "fullName" | "importName" | "bundles" | "oldestHostPython"> {
  module: "python";
  /** The words of the interpreter that the user chose, or else the names to look for. */
  interpreter: { words: string[] } | { candidates: string[] };
  /** As JSON text, which keeps `1.0` apart from `1`. */
  args: string;
  /** The arguments whose names start with `_ansible_`, without that prefix. */
  settings: Record<string, unknown>;
  /** The working directory. Defaults to that of the login. */
  chdir?: string;
  files?: ArgumentFile[];
}

/** Returns the arguments for display. Only the module knows which are `no_log`, so secrets are detected by name. */
export function getDisplayedArguments({ args }: PythonAction): Record<string, unknown> {
  const isSecret = (name: string): boolean =>
    /(^|_)(pass(word|wd|phrase)?|secret|token|(api|access|private)_?key)($|_)/i.test(name);
  return JSON.parse(args, (name, value) =>
    isSecret(name) && name !== "update_password" ? "********" : value,
  );
}
