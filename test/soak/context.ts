import { appendFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Fleet } from "#controller/api/fleet";
import { Relay } from "../faults/relay.ts";
import { repositoryRoot } from "../fleet/build.ts";
import { hostwavePath } from "../fleet/cli.ts";
import type { TestFleet } from "../fleet/fleet.ts";
import { formatInventory } from "../fleet/inventory.ts";
import { readPublicKey } from "../fleet/keys.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import type { WorkerProcess } from "../fleet/worker.ts";

export const HOSTS = 100;
/** The first few hosts are reached through a relay. */
const RELAYED = 5;

/** A fleet, and the state that the load generator and the faults share. */
export interface SoakContext {
  fleet: TestFleet;
  library: Fleet;
  /** The worker that is never killed, so that a leak has the whole soak to show. */
  longLivedWorker: WorkerProcess;
  frozen: Set<WorkerProcess>;
  /** By host index. */
  relays: Relay[];
  /** The jids whose supervisor a fault has killed. */
  orphans: Set<string>;
  /** Serializes submissions and rollbacks, since a run that a rollback removes has no results to check. */
  runExclusively<Result>(work: () => Promise<Result>): Promise<Result>;
}

/** The hosts share one home, where a single directory would grow to a hundred times a real host's. */
export function getJobDirectory({ sshd }: TestFleet, index: number): string {
  return join(sshd.home, `jobs${index}`);
}

export async function createSoakContext(fleet: TestFleet): Promise<SoakContext> {
  const { sshd } = fleet;
  const relays: Relay[] = [];
  while (relays.length < RELAYED) relays.push(fleet.addDisposable(await Relay.to(sshd.port)));
  for (const { port } of relays) {
    appendFileSync(sshd.knownHosts, `[127.0.0.1]:${port} ${readPublicKey(sshd.hostKeyFile)}\n`);
  }
  const inventory = formatInventory(sshd, {
    hosts: fleet.hosts,
    hostVars: (_, index) => ({
      soak_index: index,
      hostwave_job_dir: getJobDirectory(fleet, index),
      ...(relays[index] && { ansible_host: "127.0.0.1", ansible_port: relays[index].port }),
    }),
  });
  writeFileSync(fleet.inventory, inventory);

  const probe = join(repositoryRoot, "test/soak/probe.js");
  let last: Promise<unknown> = Promise.resolve();
  return {
    fleet,
    library: await fleet.connect(),
    longLivedWorker: await fleet.startWorker({
      program: ["--expose-gc", "--import", probe, hostwavePath, "worker"],
    }),
    frozen: new Set(),
    relays,
    orphans: new Set(),
    runExclusively(work) {
      const done = last.then(work);
      last = done.catch(() => {});
      return done;
    },
  };
}

export interface ResourceUsage {
  /** Bytes of heap and buffers that survive a collection, less compiled code. */
  live: number;
  rss: number;
  files: number;
}

export async function measureResourceUsage(worker: WorkerProcess): Promise<ResourceUsage> {
  const seen = worker.stdout.length;
  worker.signal("SIGUSR2");
  const [line] = await waitUntil(() => /^.*\n/.exec(worker.stdout.slice(seen)));
  return { ...JSON.parse(line), files: readdirSync(`/proc/${worker.pid}/fd`).length };
}
