// The user's own Ansible, whose modules hostwave runs.
import { realpathSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { getErrorMessage, HostwaveError } from "#core/errors";
import { isExecutable } from "#core/files/executable";
import { expandPath } from "#core/files/paths";
import { readBytes, statIfExists } from "../files/disk.ts";
import { type ProgramContext, runProgram } from "../files/program.ts";
import { type CacheEntry, readThroughCache } from "./disk-cache.ts";
import probe from "./probe.py?raw";

const MIN_MINOR_VERSION = 14;

export const INSTALL_HINT =
  'Install it where hostwave is started, as with "pipx install --include-deps ansible", or name its ' +
  '"ansible" program in HOSTWAVE_ANSIBLE. Workers and hosts do not need it.';

export interface Installation {
  /** Its `ansible` command. */
  program: string;
  /** The version of ansible-core, such as `2.20.3`. */
  version: string;
  python: string;
  /** The directory of the Python package `ansible`. */
  packageDir: string;
  /** Its Python's `sys.path`, on which the `ansible` package installs its collections. */
  importPath: string[];
  /** The interpreters that discovery tries on a host, in order of preference. */
  hostPythons: string[];
  /** The oldest Python that can run its modules, such as `3.9`. */
  oldestHostPython: string;
}

/**
 * Finds the installation that `HOSTWAVE_ANSIBLE` names, or else the first on the PATH. The value `none`
 * disables the search.
 */
export async function findAnsible({
  cwd = process.cwd(),
  env = process.env,
}: Partial<ProgramContext> = {}): Promise<Installation | undefined> {
  const program = findProgram({ cwd, env });
  if (!program) return undefined;
  const python = readShebangPython(program);
  // A wrapper, such as a pyenv shim, selects an installation by working directory and environment.
  const selectionKey = python ? [] : [cwd, env.PATH, env.PYENV_VERSION];
  const key = ["installation", program, env.PYTHONPATH, env.PYTHONUSERBASE, env.HOME, ...selectionKey];
  return readThroughCache(key, () => inspectInstallation(program, python, { cwd, env }));
}

/** Returns the path of the installation's program `name`, such as `ansible-inventory`. */
export function resolveAnsibleProgram({ program }: Installation, name: string): string {
  const siblingPath = join(dirname(program), name);
  return isExecutable(siblingPath) ? siblingPath : join(dirname(realpathSync(program)), name);
}

/** The variable `ansible_version`. */
export function buildVersionVariable({ version }: Pick<Installation, "version">): Record<string, unknown> {
  const [major, minor, revision] = version.split(".").map((part) => Number.parseInt(part, 10));
  return { string: version, full: version, major, minor, revision };
}

function findProgram({ cwd, env }: ProgramContext): string | undefined {
  const configured = env.HOSTWAVE_ANSIBLE;
  if (configured === "none") return undefined;
  const listPathCandidates = (name: string): string[] =>
    (env.PATH ?? "")
      .split(delimiter)
      .flatMap((directory) => (directory ? [resolve(cwd, directory, name)] : []));
  const isCommand = (path: string): boolean => isExecutable(path) && statIfExists(path)?.isFile() === true;
  if (!configured) return listPathCandidates("ansible").find(isCommand);

  const path = expandPath(configured, cwd, env);
  const searched = configured.includes("/") ? [] : listPathCandidates(configured);
  const found = [...searched, path, join(path, "ansible"), join(path, "bin/ansible")].find(isCommand);
  if (found) return found;
  throw new HostwaveError(
    "no_ansible",
    `HOSTWAVE_ANSIBLE is ${configured}, where there is no Ansible. Set it to the path of the "ansible" program, or unset it.`,
  );
}

/** The interpreter on the program's `#!` line, if that is the path of a Python. */
function readShebangPython(program: string): string | undefined {
  return /^#![ \t]*(\/\S*\/python[\d.]*)\s/.exec(readBytes(program).toString("latin1", 0, 512))?.[1];
}

async function inspectInstallation(
  program: string,
  knownPython: string | undefined,
  context: ProgramContext,
): Promise<CacheEntry<Installation>> {
  try {
    const { python, init, importPath, userSite } = knownPython
      ? await probePython(knownPython, context)
      : await probeWrapper(program, context);
    if (!init) throw new Error(`${python} cannot import it`);
    const packageDir = dirname(init);
    const read = (file: string): string => readBytes(join(packageDir, file)).toString();
    const [, version = "", major, minor] =
      /__version__ = .((\d+)\.(\d+)[\w.]*)/.exec(read("release.py")) ?? [];
    if (major === "2" && Number(minor) < MIN_MINOR_VERSION) {
      throw new Error(
        `it is version ${version}, and hostwave needs ansible-core 2.${MIN_MINOR_VERSION} or later`,
      );
    }
    // Older versions accept Python 3.5 or 2.7, but hostwave's own remote code requires 3.6.
    const oldestMinor = /^_PY_MIN = \(3, (\d+)\)/m.exec(read("module_utils/basic.py"))?.[1] ?? "6";
    const hostPythons = parseHostPythons(read("config/base.yml"), Number(minor));
    const versionFiles = knownPython
      ? []
      : [join(context.cwd, ".python-version"), join(program, "../../version")];
    return {
      value: {
        program,
        version,
        python,
        packageDir,
        importPath,
        hostPythons,
        oldestHostPython: `3.${oldestMinor}`,
      },
      dependsOn: [program, python, join(packageDir, "release.py"), userSite, ...importPath, ...versionFiles],
    };
  } catch (cause) {
    const reason = getErrorMessage(cause).replace(/\.$/, "");
    throw new HostwaveError(
      "ansible_unusable",
      `cannot use the Ansible at ${program}: ${reason}. Install it again, or name another in HOSTWAVE_ANSIBLE ` +
        '("none" runs without Ansible).',
      { cause },
    );
  }
}

interface ProbeResult {
  python: string;
  /** The package's `__init__.py`. */
  init: string | null;
  importPath: string[];
  userSite: string;
}

async function probePython(python: string, context: ProgramContext): Promise<ProbeResult> {
  const { stdout } = await runProgram(python, ["-c", probe], context).catch(() => {
    throw new Error(`its Python, ${python}, does not run`);
  });
  return JSON.parse(stdout.toString());
}

async function probeWrapper(program: string, { cwd, env }: ProgramContext): Promise<ProbeResult> {
  // Ansible refuses to start in a locale that is not UTF-8.
  const locale = { LC_ALL: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8" };
  const versionOutput = (
    await runProgram(program, ["--version"], { cwd, env: { ...env, ...locale } })
  ).stdout.toString();
  const python = /^ *python version = .*\((\/.*)\)$/m.exec(versionOutput)?.[1];
  const packageDir = /^ *ansible python module location = (.*)$/m.exec(versionOutput)?.[1];
  if (!python || !packageDir) throw new Error("its --version does not say where its Python and modules are");
  const probed = await probePython(python, { cwd, env });
  const importPath = [...new Set([dirname(packageDir), ...probed.importPath])];
  return { ...probed, init: join(packageDir, "__init__.py"), importPath };
}

function parseHostPythons(settings: string, minor: number): string[] {
  const list = /^INTERPRETER_PYTHON_FALLBACK:[\s\S]*?^ +default:\n((?: +- .*\n)+)/m.exec(settings)?.[1];
  // Before 2.17, discovery first consulted a table that mapped each distribution to its system Python.
  const system = minor < 17 ? ["/usr/libexec/platform-python", "/usr/bin/python3"] : [];
  return [...new Set([...system, ...(list?.match(/\S+$/gm) ?? ["python3"])])];
}
