import { createCleanEnvironment, hostwavePath } from "./cli.ts";
import { Program, type ProgramOptions } from "./program.ts";

export interface WorkerProcessOptions extends Pick<ProgramOptions, "env" | "cwd"> {
  /** A Redis URL, unless `env` names one. */
  redis?: string;
  /** Flags of `hostwave worker`. */
  args?: string[];
  /** What Node runs, in place of `hostwave worker`. */
  program?: string[];
  /** A command prefix that executes Node, such as `nsenter`. */
  launcher?: string[];
}

interface LogLine {
  level: number | string;
  msg: string;
  [field: string]: unknown;
}

export interface WorkerProcess extends Program {
  readonly id: string;
  /** What it has logged so far. */
  logs(): LogLine[];
}

/** Starts the built `hostwave worker`, and returns once it takes jobs. */
export async function startWorkerProcess(options: WorkerProcessOptions = {}): Promise<WorkerProcess> {
  const { redis, args = [], env, cwd, program: programArgs = [hostwavePath, "worker"] } = options;
  const [file = "", ...launcherArgs] = [...(options.launcher ?? []), process.execPath];
  const program = new Program(file, [...launcherArgs, ...programArgs, ...args], {
    cwd,
    env: { ...createCleanEnvironment(), ...env, ...(redis && { HOSTWAVE_REDIS_URL: redis }) },
  });
  const logs = (): LogLine[] => (program.stderr.match(/^\{.*\n/gm) ?? []).map((line) => JSON.parse(line));
  try {
    const [line] = await program.waitFor(/^\{.*"worker ready".*\n/m);
    return Object.assign(program, { id: String(JSON.parse(line).worker), logs });
  } catch (error) {
    await program.kill();
    throw error;
  }
}
