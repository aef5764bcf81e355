import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { waitUntil } from "./wait-until.ts";

/** Returns the processes whose HOME is `home`, a directory that the caller created. Empty except on Linux. */
export function findProcessesWithHome(home: string): number[] {
  if (process.platform !== "linux") return [];
  return readdirSync("/proc")
    .filter((entry) => /^\d+$/.test(entry) && hasHome(entry, home))
    .map(Number);
}

/** Jobs detach from their parent, so they are identified by the HOME that they inherited. */
export async function killProcessesWithHome(home: string): Promise<void> {
  await waitUntil(() => {
    const pids = findProcessesWithHome(home);
    for (const pid of pids) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {
        // It ended by itself.
      }
    }
    return pids.length === 0;
  });
}

function hasHome(pid: string, home: string): boolean {
  try {
    if (`\0${readFileSync(`/proc/${pid}/environ`, "utf8")}`.includes(`\0HOME=${home}\0`)) return true;
    // Redis overwrites its environment with its process title, so it is identified by its working directory.
    return readlinkSync(`/proc/${pid}/cwd`).startsWith(`${home}/`);
  } catch {
    return false;
  }
}
