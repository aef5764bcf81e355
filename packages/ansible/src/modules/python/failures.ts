// The failure outcomes of a Python module that returned no result.
import type { ModuleResult, Outcome } from "#core/model/outcome";
import { decodeCapture, isCaptureTruncated } from "#core/model/output";
import type { PythonAction } from "../model/python-action.ts";
import { buildFailure, type ExitedJob } from "../scripts/result.ts";

const INTERPRETER_ADVICE =
  'name another in ansible_python_interpreter. "raw", "command" and "shell" need none.';

export function buildNoPythonFailure({ interpreter, oldestHostPython }: PythonAction): Outcome {
  const message =
    "words" in interpreter
      ? `The host has no ${interpreter.words[0]}, which ansible_python_interpreter names. Install it, or ${INTERPRETER_ADVICE}`
      : `The host has no Python: none of ${interpreter.candidates.join(", ")} was found. ` +
        `Install Python ${oldestHostPython} or later, or ${INTERPRETER_ADVICE}`;
  return buildFailure("no_python", message);
}

export function buildCacheDamagedFailure(file: string): Outcome {
  return buildFailure(
    "cache_damaged",
    `The module did not run, because ${file} in the host's cache was damaged or removed. ` +
      "Run it again, which sends a new copy.",
  );
}

/** Converts the error `reply` that `remote/python` printed instead of the module's result. */
export function buildRunnerFailure(action: PythonAction, reply: Record<string, unknown>): Outcome {
  const detail = String(reply.detail);
  switch (reply._hostwave_error) {
    case "python_too_old":
      return buildFailure(
        "no_python",
        `The host's Python is too old: ${detail}, and the modules of ansible-core ${action.settings.version} ` +
          `need ${action.oldestHostPython} or later. Install a newer one, use an older Ansible, or ${INTERPRETER_ADVICE}`,
      );
    case "cache_damaged":
      return buildCacheDamagedFailure(detail);
    default:
      return buildFailure(
        "module_crashed",
        `The module ${action.fullName} crashed: ${detail}. ${getCrashAdvice(detail)}`,
        {
          exception: String(reply.traceback),
        },
      );
  }
}

function getCrashAdvice(exception: string): string {
  const [, name] = /^ModuleNotFoundError: No module named '(.*)'/.exec(exception) ?? [];
  if (!name) return 'Its traceback is in "exception".';
  if (name.startsWith("ansible."))
    return "Put that file in module_utils/, beside the playbook or in its role.";
  if (name.startsWith("ansible_collections")) {
    return 'Install the collection that has it, with "ansible-galaxy collection install".';
  }
  return "Install that library for the host's Python, or choose another with ansible_python_interpreter.";
}

export function buildNoResultFailure({ fullName }: PythonAction, { exit, output }: ExitedJob): Outcome {
  if (isCaptureTruncated(output.stdout)) {
    const message = `The module ${fullName} ran, and its result of ${output.stdout.size} bytes is over the limit. Request a smaller result, or raise --max-output.`;
    return buildFailure("bad_module_output", message);
  }
  // The supervisor appends the final newline.
  const stdout = decodeCapture(output.stdout).replace(/\n$/, "");
  const outputKeys: ModuleResult = {
    rc: exit.rc,
    module_stdout: stdout,
    module_stderr: decodeCapture(output.stderr),
  };
  const cause = exit.outputLost
    ? "The host could not store it, so free some space on its disk."
    : stdout === "" && output.stderr.size === 0
      ? "It was killed, as when memory runs out, or it never called exit_json or fail_json."
      : "What it printed instead is in module_stdout and module_stderr.";
  return buildFailure(
    "bad_module_output",
    `The module ${fullName} ended with no result. ${cause}`,
    outputKeys,
  );
}
