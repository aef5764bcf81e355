import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

const ISOLATED_VARIABLE = "HOSTWAVE_BENCH_ISOLATED";

/** Inside the namespace, whatever is sent to these addresses goes to the loopback device and is dropped. */
const BLACK_HOLES = "192.0.2";

const SET_UP = `ip link set lo up && ip route add ${BLACK_HOLES}.0/24 dev lo`;

export function isIsolated(): boolean {
  return process.env[ISOLATED_VARIABLE] === "1";
}

/**
 * Runs a program with a network and process ids of its own, and returns its exit code. No packet
 * leaves, and no process outlives it.
 */
export function runIsolated(program: string[]): number {
  const user = process.getuid?.() === 0 ? [] : ["--map-current-user", "--keep-caps"];
  const flags = [...user, "--net", "--pid", "--fork", "--kill-child", "--mount-proc"];
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin`, [ISOLATED_VARIABLE]: "1" };
  const trial = spawnSync("unshare", [...flags, "sh", "-c", SET_UP], { env, encoding: "utf8" });
  if (trial.status !== 0) {
    const reason = trial.error?.message ?? trial.stderr.trim();
    console.error(`The benchmarks need Linux, unshare, ip, and either root or user namespaces: ${reason}`);
    return 1;
  }
  // The shell stays as process 1, to reap the jobs that detach.
  const script = `${SET_UP} && "$@"; exit`;
  return (
    spawnSync("unshare", [...flags, "sh", "-c", script, "sh", ...program], { env, stdio: "inherit" })
      .status ?? 1
  );
}

/** Returns an address that drops every packet. `index` may be at most 253. */
export function getBlackHoleAddress(index: number): string {
  return `${BLACK_HOLES}.${1 + index}`;
}

/** It goes up by one for each process or thread that starts in the namespace. */
export function readLastProcessId(): number {
  return Number(readFileSync("/proc/loadavg", "utf8").split(" ").at(-1));
}
