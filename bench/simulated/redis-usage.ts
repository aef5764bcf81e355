import type { TestFleet } from "../../test/fleet/fleet.ts";
import type { TestRedis } from "../../test/fleet/redis.ts";
import { readCpuUsage } from "../harness/fleet.ts";
import { checkGoal } from "../harness/report.ts";

/** Redis's settings for `findSlowestCommand`. */
export const SLOW_LOG = { "slowlog-log-slower-than": 2000, "slowlog-max-len": 100_000 };

export interface Usage {
  /** CPU seconds. */
  workers: number;
  redis: number;
  /** Redis's memory. */
  bytes: number;
  /** Those inside scripts are included. */
  commands: number;
}

/** Returns a function that reads the fleet's usage since this call, divided by `unitCount`. */
export async function startUsageMeter(fleet: TestFleet): Promise<(unitCount: number) => Promise<Usage>> {
  const before = await readUsage(fleet);
  return async (unitCount) => {
    const after = await readUsage(fleet);
    const perUnit = (part: keyof Usage): number => (after[part] - before[part]) / unitCount;
    return {
      workers: perUnit("workers"),
      redis: perUnit("redis"),
      bytes: perUnit("bytes"),
      commands: perUnit("commands"),
    };
  };
}

async function readUsage(fleet: TestFleet): Promise<Usage> {
  const info = String(await fleet.redis.command("INFO"));
  const field = (name: string): number => Number(new RegExp(`^${name}:(\\d+)`, "m").exec(info)?.[1]);
  return { ...readCpuUsage(fleet), bytes: field("used_memory"), commands: field("total_commands_processed") };
}

export interface SlowCommand {
  name: string;
  millis: number;
}

export async function findSlowestCommand(redis: TestRedis): Promise<SlowCommand> {
  type Entry = [id: number, at: number, micros: number, words: string[]];
  const log = (await redis.command("SLOWLOG", "GET", -1)) as Entry[];
  const [, , micros = 0, [command = "all under 2 ms", ...words] = []] =
    log.toSorted((a, b) => b[2] - a[2])[0] ?? [];
  const transition = /"name":"([\w/-]+)"/.exec(words.join())?.[1];
  return { name: transition ?? command, millis: micros / 1000 };
}

export function checkSlowestCommand({ name, millis }: SlowCommand): void {
  checkGoal(`  Redis's slowest command (${name})`, millis, "ms", { atMost: 50 });
}
