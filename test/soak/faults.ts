import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { checkpointRedis, dropQueues, fillRedis, readRedisStat } from "../faults/redis-faults.ts";
import { findProcessesWithHome } from "../fleet/processes.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { getJobDirectory, type SoakContext } from "./context.ts";
import type { SeededRandom } from "./seeded-random.ts";
import { replaceWorker } from "./takeover.ts";

/** Resolves when the fault has ended. A worker's death returns the seconds until its hosts were polled again. */
type Fault = (context: SoakContext, random: SeededRandom) => Promise<number | undefined> | Promise<void>;

const sleepRandomly = (random: SeededRandom): Promise<void> => sleep(random.nextInteger(500, 3000));

/** The pid in PID:START, or NaN if that process has gone. In a long soak, every pid is used many times. */
function resolvePid(identity = ""): number {
  const [pid, start] = identity.split(":");
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)?.split(" ");
    return fields?.[19] === start ? Number(pid) : Number.NaN;
  } catch {
    return Number.NaN;
  }
}

export const FAULTS: Record<string, Fault> = {
  "a worker is killed": (context) => replaceWorker(context, "SIGKILL"),
  // Other workers still see its pid, so they must wait for the heartbeat timeout, as for a dead machine.
  "a worker's machine dies": (context) => replaceWorker(context, "SIGSTOP"),
  "a worker is told to stop": (context) => replaceWorker(context, "SIGTERM"),

  async "a worker freezes, and thaws later"({ fleet, frozen }, random) {
    await waitUntil(() => frozen.size === 0);
    const worker = random.pick(fleet.workers.filter(({ running }) => running));
    worker.signal("SIGSTOP");
    frozen.add(worker);
    void sleep(random.pick([4000, 18_000])).then(() => {
      worker.signal("SIGCONT");
      frozen.delete(worker);
    });
  },

  async "Redis is killed"({ fleet: { redis } }, random) {
    await redis.kill();
    await sleepRandomly(random);
    await redis.start();
    await redis.command("BGREWRITEAOF");
    await waitUntil(async () => (await readRedisStat(redis, "aof_rewrite_in_progress")) === 0);
  },

  "Redis is rolled back": ({ fleet, runExclusively }, random) =>
    runExclusively(async () => {
      const rollBack = await checkpointRedis(fleet.redis);
      await sleepRandomly(random);
      await rollBack();
    }),

  async "Redis loses its queues"({ fleet }) {
    await dropQueues(fleet.redis);
  },

  async "Redis is out of memory"({ fleet }, random) {
    const removeMemoryLimit = await fillRedis(fleet.redis);
    await sleepRandomly(random);
    await removeMemoryLimit();
  },

  async "sshd stops"({ fleet: { sshd } }, random) {
    await sshd.stop();
    await sleepRandomly(random);
    await sshd.start();
  },

  async "some hosts' requests or replies are lost"({ relays }, random) {
    for (const relay of relays) relay.hold(random.pick(["up", "down"]));
    await sleepRandomly(random);
    for (const relay of relays) relay.cut();
  },

  async "some connections are left half open"({ relays }) {
    for (const relay of relays) relay.hold("up", "down");
  },

  async "the hosts' loaded interpreters are killed"({ fleet }) {
    const hostPids = new Set(findProcessesWithHome(fleet.sshd.home));
    const addresses = fleet.hosts.flatMap((_, index) => {
      const cache = join(getJobDirectory(fleet, index), "cache");
      return readdirSync(cache).flatMap((name) => (name.startsWith("server+") ? join(cache, name) : []));
    });
    for (const file of addresses) {
      try {
        const pid = resolvePid(readFileSync(file, "utf8").split(" ")[0]);
        if (hostPids.has(pid)) process.kill(pid, "SIGKILL");
      } catch {
        // It has just exited.
      }
    }
  },

  async "some supervisors are killed"({ fleet, orphans }) {
    const { home } = fleet.sshd;
    const jobs = (await fleet.redis.command("ZRANGE", "hostwave:due", 0, -1)) as string[];
    const hostPids = new Set(findProcessesWithHome(home));
    const jids = await Promise.all(
      jobs.map(async (id) => {
        const [run, index = ""] = id.split(" ");
        const { job, step = "" } = JSON.parse(
          String(await fleet.redis.command("HGET", `hostwave:run:${run}:hosts`, index)),
        );
        // A lost run_once step would correctly end every host of its play, and leave nothing to check.
        return step.includes('"once"') ? [] : [`${run}.${index}.${job}`];
      }),
    );
    const supervised = jids.flat().flatMap((jid) => {
      const path = join(getJobDirectory(fleet, Number(jid.split(".")[1])), `${jid}.log`);
      const log = existsSync(path) ? readFileSync(path, "utf8") : "";
      const pid = resolvePid(/^run \S+ \S+ (\S+)/m.exec(log)?.[1]);
      return hostPids.has(pid) && /^leader /m.test(log) && !/^end /m.test(log) ? [{ jid, pid }] : [];
    });
    for (const { jid, pid } of supervised.slice(-3)) {
      try {
        process.kill(pid, "SIGKILL");
        orphans.add(jid);
      } catch {
        // Its job has just ended.
      }
    }
  },
};
