import { hash } from "node:crypto";
import { HostwaveError } from "#core/errors";
import type { CachedFile, JobScript } from "#core/model/job";
import { buildCommand, quoteDirectory, quoteWord } from "#core/text/shell";
import functions from "#remote/python/call.sh?raw";
import type { PythonAction } from "../model/python-action.ts";
import { ScriptBuilder, type ScriptContext } from "../scripts/builder.ts";
import { getRunnerFile } from "./runner.ts";

/** The environment variables that Python reads at startup. A forked interpreter cannot apply them. */
const STARTUP_VARIABLE = /^(PYTHON\w*|LD_\w+|LC_\w+|LANG|HOME|VIRTUAL_ENV|OPENSSL_\w+)$/;

export function buildPythonScript(action: PythonAction, context: ScriptContext): JobScript {
  const { interpreter, oldestHostPython, files = [] } = action;
  const core = action.bundles[0]?.id;
  const environment = Object.entries(context.environment ?? {});
  checkEnvironment(environment);
  // As in Ansible, a task's PATH resolves a configured interpreter, but does not affect interpreter discovery.
  const isStartupVariable = (name: string): boolean =>
    STARTUP_VARIABLE.test(name) || (name === "PATH" && "words" in interpreter);
  const startupEnvironment = Object.fromEntries(environment.filter(([name]) => isStartupVariable(name)));
  const runner = getRunnerFile();
  // Calls share a loaded interpreter only if they would have started the same one.
  const key = hash(
    "sha256",
    JSON.stringify([runner.hash, core, interpreter, oldestHostPython, startupEnvironment]),
  ).slice(0, 16);
  const call = buildRunnerCall(action, context.environment ?? {});

  const builder = new ScriptBuilder({ ...context, environment: startupEnvironment });
  for (const { source } of files) builder.attachPayload(source);
  const [program = "", ...options] = "words" in interpreter ? interpreter.words : [];
  const candidates = "words" in interpreter ? [program] : interpreter.candidates;
  const words = candidates.map((name) => (name.startsWith("~") ? quoteDirectory(name) : quoteWord(name)));
  builder.startsEarly = builder.hasNoPrelude;
  builder.addLine(`hw_call=${quoteWord(JSON.stringify(call))}`, functions);
  builder.addLine(buildCommand("hw_call_server", key));
  builder.addLine('[ -z "$hw_setsid" ] || return');
  builder.addLine(`hw_find_python ${words.join(" ")}`);
  const start = buildCommand("hw_call_python", runner.hash, oldestHostPython, core ?? "");
  builder.addLine([start, '"$hw_python"', ...options.map(quoteWord)].join(" "));

  const bundles = action.bundles.map(
    ({ id, size }): CachedFile => ({
      hash: id,
      size,
      async *read() {
        yield await context.readPayload(id);
      },
    }),
  );
  return { ...builder.build(), cached: [runner, ...bundles], writesDirectly: true, isConfidential: true };
}

/** Returns the request that `remote/python/call.py` reads as JSON. */
export function buildRunnerCall(action: PythonAction, environment: Record<string, string>): object {
  return {
    module: action.importName,
    bundles: action.bundles.slice(1).map(({ id }) => id),
    args: action.args,
    settings: action.settings,
    files: (action.files ?? []).map(({ at, name }) => ({ at, name })),
    environment,
    chdir: action.chdir,
  };
}

function checkEnvironment(environment: [string, string][]): void {
  const invalidEntry = environment.find(([name, value]) => !/^[^=\0]+$/.test(name) || value.includes("\0"));
  if (!invalidEntry) return;
  throw new HostwaveError(
    "bad_environment",
    `cannot set ${JSON.stringify(invalidEntry[0])} in the environment: a name cannot contain =, and a value cannot contain NUL`,
  );
}
