// command, shell, raw and script.
import type { Outcome } from "#core/model/outcome";
import { quoteWord } from "#core/text/shell";
import exec from "#remote/modules/exec.sh?raw";
import guards from "#remote/modules/guards.sh?raw";
import loginShell from "#remote/modules/login-shell.sh?raw";
import type { Payload, ProcessAction, ShellAction } from "../model/action.ts";
import type { ScriptBuilder } from "./builder.ts";
import { buildFailure, buildProcessResult, type ExitedJob } from "./result.ts";

/** Linux takes at most 128 KiB in one argument. */
const MAX_ARGUMENT_BYTES = 100 * 1024;

const ENOENT = 2;
const EACCES = 13;

export function writeProcess(builder: ScriptBuilder, action: ProcessAction, containsSecrets: boolean): void {
  const { chdir, creates, removes, stdin } = action;
  const addChdir = (): void => {
    if (chdir) builder.addLine(`hw_enter_directory ${builder.expander.expandWord(chdir)}`, guards);
  };
  const checksGuardsFirst = action.module === "script" && action.checksGuardsFirst;
  if (!checksGuardsFirst) addChdir();
  if (creates) builder.addLine(`hw_check_creates ${builder.expander.expandGlob(creates)}`, guards);
  if (removes) builder.addLine(`hw_check_removes ${builder.expander.expandGlob(removes)}`, guards);
  if (checksGuardsFirst && !action.checkMode) addChdir();
  if (action.checkMode) return;
  if (stdin) builder.addLine(`exec <${builder.attachText(stdin)}`);
  const words = buildCommandWords(builder, action, containsSecrets);
  // Under setsid, a failed exec is indistinguishable from a failed program, so only /bin/sh starts early.
  builder.startsEarly = action.module === "shell" && !action.executable && builder.hasNoPrelude;
  builder.addLine(`hw_exec ${builder.startsEarly ? "$hw_setsid " : ""}${words.join(" ")}`, exec);
}

function buildCommandWords(
  builder: ScriptBuilder,
  action: ProcessAction,
  containsSecrets: boolean,
): string[] {
  switch (action.module) {
    case "command":
      return action.argv.map((word) => (action.expand ? builder.expander.expandWord(word) : quoteWord(word)));
    case "script": {
      const path = addNamedPayload(builder, action.file);
      const program = action.executableWords
        ? [...action.executableWords.map((word) => builder.expander.expandWord(word)), path]
        : buildProgramWords(builder, action.file, path);
      return action.rest.trim() ? ["/bin/sh -c", quoteWord(`"$@"${action.rest}`), "sh", ...program] : program;
    }
    default: {
      // Every user on the host can read argument lists, so a line that contains a secret is uploaded as a file.
      const asFile = containsSecrets || Buffer.byteLength(action.line) > MAX_ARGUMENT_BYTES;
      return [
        selectShell(builder, action),
        asFile ? builder.attachText(action.line) : `-c ${quoteWord(action.line)}`,
      ];
    }
  }
}

/** Moves `file` to a directory of its own under its original name, which scripts read from `$0`. Returns the path. */
function addNamedPayload(builder: ScriptBuilder, file: Payload): string {
  const path = `"$hw_files.d"/${quoteWord(file.name)}`;
  builder.addLine(`mkdir "$hw_files.d" && mv ${builder.attachPayload(file)} ${path} || exit`);
  return path;
}

function selectShell(builder: ScriptBuilder, { module, executable }: ShellAction): string {
  if (executable) return builder.expander.expandWord(executable);
  if (module === "shell") return "/bin/sh";
  builder.addLine("hw_find_login_shell", loginShell);
  return '"$hw_shell"';
}

/** Returns the words that run a payload. An explicit interpreter avoids a chmod, and works on a noexec mount. */
export function buildProgramWords(builder: ScriptBuilder, { interpreter }: Payload, file: string): string[] {
  if (interpreter.length === 0) builder.addLine(`chmod u+x ${file}`);
  return [...interpreter.map((word) => quoteWord(word)), file];
}

export function buildProcessOutcome(action: ProcessAction, exitedJob: ExitedJob): Outcome {
  const { notes, rc } = exitedJob.exit;
  if (notes.includes("creates")) return buildGuardSkipOutcome(action, "creates");
  if (notes.includes("removes")) return buildGuardSkipOutcome(action, "removes");
  if (notes.includes("chdir")) {
    const message = `Unable to change directory to ${action.chdir} before execution.`;
    return buildFailure("bad_chdir", message, { rc: null, stdout: "", stderr: "" }, false);
  }
  if (action.checkMode && rc === 0) return buildCheckModeOutcome(action);
  const result = buildProcessResult(exitedJob, action.trim);
  if (notes.includes("unrunnable")) {
    const program =
      action.module === "command" ? action.argv[0] : "executable" in action && action.executable;
    const reason = rc === 127 ? "no such program" : "the program cannot be run";
    const message = `Error executing command: ${reason}${program ? `: ${program}` : "."}`;
    // For these two modules, Ansible gives the system's error number, and no output.
    const errnoKeys = { rc: rc === 127 ? ENOENT : EACCES, stderr: "" };
    const reportedKeys =
      action.module === "command" || action.module === "shell" ? errnoKeys : { rc, stderr: result.stderr };
    return buildFailure("not_runnable", message, { ...reportedKeys, stdout: "" }, false);
  }
  if (rc !== 0) return { state: "failed", started: true, result: { ...result, msg: "non-zero return code" } };
  return { state: "ok", started: true, result: { ...result, msg: "" } };
}

/** In check mode, a command is reported as changed only if it has `creates` or `removes` and would run. */
export function buildCheckModeOutcome({ creates, removes }: ProcessAction): Outcome {
  const msg = "Command would have run if not in check mode";
  const result = { rc: 0, stdout: "", stderr: "", start: null, end: null, delta: null, msg };
  return creates || removes
    ? { state: "ok", started: false, result: { changed: true, ...result } }
    : { state: "skipped", started: false, result: { changed: false, skipped: true, ...result } };
}

function buildGuardSkipOutcome(action: ProcessAction, guard: "creates" | "removes"): Outcome {
  const [path, reason] = [action[guard], guard === "creates" ? "exists" : "does not exist"];
  const msg =
    action.module === "script"
      ? `${path} ${reason}, matching ${guard} option`
      : `${action.checkMode ? "Would" : "Did"} not run command since '${path}' ${reason}`;
  const result = { changed: false, rc: 0, stdout: `skipped, since ${path} ${reason}`, stderr: "", msg };
  return { state: "skipped", started: false, result };
}
