import { findProcessesWithHome } from "../../test/fleet/processes.ts";
import { runEcho, startRealFleet, stopWorkers, waitForDisconnect } from "../harness/fleet.ts";
import { checkGoal, computeMedian, formatNumber, formatSpread } from "../harness/report.ts";
import {
  ANSIBLE_HOSTS,
  ansible,
  bareSsh2,
  type Cost,
  clush,
  isInstalled,
  parallelSsh,
  parallelSshPersistent,
  pdsh,
} from "../peers/tools.ts";

const HOSTS = 200;
const ROUNDS = 3;
const FIRST = "hostwave, no connection open";
const AGAIN = "hostwave, connections open";
const COLD = "hostwave, starting its local stack";

/** Runs every tool in each round, so that a drift in the machine's speed affects them equally. */
export async function comparePeers(): Promise<void> {
  await using fleet = await startRealFleet({ hosts: HOSTS, workers: 0 });
  const tools = [bareSsh2, parallelSsh, parallelSshPersistent, clush, pdsh, ansible].filter(isInstalled);
  const costs = new Map<string, Cost[]>();
  const recordCost = (name: string, cost: Cost): void =>
    void costs.set(name, [...(costs.get(name) ?? []), cost]);

  for (let round = 0; round < ROUNDS; round++) {
    await fleet.startWorker();
    recordCost(FIRST, await runEcho(fleet));
    recordCost(AGAIN, await runEcho(fleet));
    await stopWorkers(fleet);

    const env = { HOSTWAVE_REDIS_URL: undefined, HOSTWAVE_SECRET: undefined };
    recordCost(COLD, await runEcho(fleet, () => findProcessesWithHome(fleet.home), env));
    await fleet.hostwave(["local", "stop"], { env });

    for (const peer of tools) {
      await waitForDisconnect(fleet);
      recordCost(peer.name, await peer.run(fleet));
    }
  }
  reportCosts(costs);
}

function reportCosts(costs: Map<string, Cost[]>): void {
  const all = (name: string, part: keyof Cost): number[] => costs.get(name)?.map((cost) => cost[part]) ?? [];
  const rate = (name: string): number =>
    (name === ansible.name ? ANSIBLE_HOSTS : HOSTS) / computeMedian(all(name, "seconds"));

  console.log("| tool | hosts a second | seconds | CPU seconds | peak MB |\n|---|---|---|---|---|");
  for (const name of costs.keys()) {
    const spreads = (["seconds", "cpuSeconds", "megabytes"] as const).map((part) =>
      formatSpread(all(name, part)),
    );
    console.log(`| ${[name, formatNumber(rate(name)), ...spreads].join(" | ")} |`);
  }

  const competitors = [parallelSsh, clush, pdsh].filter(({ name }) => costs.has(name));
  if (competitors.length > 0) {
    const fastest = Math.max(...competitors.map(({ name }) => rate(name)));
    checkGoal("a first run's time over the fastest peer's", fastest / rate(FIRST), "times", { atMost: 1.1 });
  }
  if (costs.has(ansible.name)) {
    checkGoal("a first run's rate over Ansible's", rate(FIRST) / rate(ansible.name), "times", {
      atLeast: 25,
    });
  }
  if (costs.has(parallelSsh.name)) {
    checkGoal("a second run's rate over parallel-ssh's", rate(AGAIN) / rate(parallelSsh.name), "times", {
      atLeast: 4,
    });
  }
}
