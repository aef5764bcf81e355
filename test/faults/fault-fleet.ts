import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { userInfo } from "node:os";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import type { Run } from "#controller/api/fleet";
import type { LaunchOptions } from "#controller/api/options";
import { startTestFleet, type TestFleetOptions } from "../fleet/fleet.ts";
import { formatInventory, type InventoryVariables } from "../fleet/inventory.ts";
import { readPublicKey } from "../fleet/keys.ts";
import { killProcessesWithHome } from "../fleet/processes.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { Relay } from "./relay.ts";

/** Text that is in a worker's request to Redis for that transition, and in no earlier one of the job. */
export const TRANSITION_MARKERS = {
  commit: '"staged":',
  send: '"launchIdentity":',
  running: '"nextJob":',
  end: '"next":',
};

/** Every login first sources `~/login`, which a test can use to inject a host fault. */
const LOGIN = [
  "Match All",
  'ForceCommand cd "$HOME" && { [ ! -e login ] || . ./login; } && eval "$SSH_ORIGINAL_COMMAND"',
];

/** The built library. It bypasses the test runner, which would take seconds to compile it for each file. */
const { connect }: typeof import("../../packages/cli/src/library.ts") = createRequire(import.meta.url)(
  "hostwave",
);

// A test that times out never leaves its block, and its jobs would wait for ever.
const started: AsyncDisposable[] = [];
afterAll(async () => {
  for (const fleet of started) await fleet[Symbol.asyncDispose]();
});

export type FaultFleet = Awaited<ReturnType<typeof startFaultFleet>>;

/** Starts a test fleet whose jobs record their start in the execution log, and then run until `finishJobs`. */
export async function startFaultFleet(options: TestFleetOptions = {}) {
  const fleet = await startTestFleet({ ...options, sshd: { config: LOGIN } });
  const { sshd, executionLog } = fleet;
  started.push(fleet);
  const library = fleet.addDisposable(await connect({ redis: fleet.redis.url, secret: fleet.secret }));
  const latchFile = join(fleet.dir, "gate");
  const command = `echo "$HOSTWAVE_HOST began"; ${executionLog.append}; until [ -e ${latchFile} ]; do sleep 0.2; done; echo ended`;
  const jobDir = join(sshd.home, ".hostwave/jobs");
  const onLogin = (script: string) => writeFileSync(join(sshd.home, "login"), script);
  const variablesByHost = new Map<string, InventoryVariables>();

  function readJobLog(jid: string) {
    const path = join(jobDir, `${jid}.log`);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }

  function setVariables(host: string, variables: InventoryVariables) {
    variablesByHost.set(host, variables);
    const hostVars = (name: string) => variablesByHost.get(name) ?? {};
    // A variable that is set to "" is left out.
    writeFileSync(fleet.inventory, formatInventory(sshd, { ...options, hostVars }).replace(/^\w+=""$/gm, ""));
  }

  const launch = (launchOptions: Partial<LaunchOptions> = {}) =>
    library.launch({ inventory: fleet.inventory, pattern: "all", command, ...launchOptions });

  return {
    ...fleet,
    library,
    command,
    jobDir,
    launch,
    setVariables,
    finishJobs: () => writeFileSync(latchFile, ""),
    onLogin,

    /** Resolves when both Redis and the execution log show every host's job as running. */
    async launchAndRun(launchOptions: Partial<LaunchOptions> = {}) {
      const run = await launch(launchOptions);
      const { total } = await run.status();
      await waitUntil(async () => (await run.status()).counts.running === total);
      await waitUntil(() => executionLog.lines().length >= total);
      return run;
    },

    /** Puts a relay between the workers and that host. */
    async startHostRelay(host: string) {
      const relay = fleet.addDisposable(await Relay.to(sshd.port));
      appendFileSync(sshd.knownHosts, `[127.0.0.1]:${relay.port} ${readPublicKey(sshd.hostKeyFile)}\n`);
      setVariables(host, { ansible_host: "127.0.0.1", ansible_port: relay.port });
      return relay;
    },

    /** Starts a worker that reaches Redis through a relay. */
    async startRelayedWorker(args: string[] = []) {
      const toRedis = fleet.addDisposable(await Relay.to(fleet.redis.port));
      const env = { HOSTWAVE_REDIS_URL: `redis://127.0.0.1:${toRedis.port}` };
      return { toRedis, worker: await fleet.startWorker({ args, env }) };
    },

    /** Lets the running jobs end, and returns when they have, without asking a worker. */
    async finishJobsOnHosts(run: Run) {
      const running = Object.values((await run.results()).hosts).filter(({ started }) => started);
      writeFileSync(latchFile, "");
      await waitUntil(() => running.every(({ jid }) => /^end /m.test(readJobLog(jid))));
    },

    /** Kills every process of the hosts, and restarts them with another boot id. Requires user namespaces. */
    async reboot(whileDown = () => {}) {
      await sshd.stop();
      await killProcessesWithHome(sshd.home);
      whileDown();
      writeFileSync(join(sshd.home, "boot"), `${randomUUID()}\n`);
      // Mounting takes root, and a second namespace turns that back into the user who logged in.
      const asUser = `unshare -U --map-user=${userInfo().uid} --map-group=${userInfo().gid} sh -s`;
      onLogin(
        `exec unshare -Urm sh -c 'mount --bind boot /proc/sys/kernel/random/boot_id && exec ${asUser}'`,
      );
      await sshd.start();
    },

    /** Whether the job's log on the host records its end. */
    hasEnded: (jid: string) => /^end /m.test(readJobLog(jid)),
    readClaims: (jid: string) => [...(readJobLog(jid).match(/^(run|withdrawn)\b/gm) ?? [])],
    readJobPids: (jid: string) => ({
      supervisor: Number(/^run \S+ \S+ (\d+):/m.exec(readJobLog(jid))?.[1]),
      leader: Number(/^leader (\d+):/m.exec(readJobLog(jid))?.[1]),
    }),

    /** Asserts the at-most-once guarantee for a completed run: each host started once, and has its actual result. */
    async expectRealResults(run: Run, hosts = fleet.hosts) {
      const summary = await run.wait();
      for (const host of hosts) {
        expect(summary.hosts[host], host).toMatchObject({
          state: "ok",
          started: true,
          result: { rc: 0, stdout: `${host} began\nended` },
        });
      }
      expect(executionLog.lines().sort()).toEqual([...hosts].sort());
      expect(summary.counts.ok).toBe(hosts.length);
      return summary;
    },
  };
}

/**
 * Launches on the fleet's only host, and holds either the request or its reply in transit. Redis then has the job
 * marked as sent, and the connection is still open.
 */
export async function launchAndLose(
  fleet: FaultFleet,
  lostMessage: "request" | "reply",
  options: Partial<LaunchOptions> & { workerArgs?: string[] } = {},
) {
  const { workerArgs, ...launchOptions } = options;
  const toHost = await fleet.startHostRelay("web001");
  const { toRedis, worker } = await fleet.startRelayedWorker(workerArgs);
  const sending = toRedis.holdAt(TRANSITION_MARKERS.send);
  const run = await fleet.launch(launchOptions);
  await sending;
  const direction = lostMessage === "request" ? "up" : "down";
  toHost.hold(direction);
  toRedis.release("up");
  await waitUntil(async () => (await run.host("web001")).started === null && toHost.holds(direction));
  if (lostMessage === "reply") await waitUntil(() => fleet.executionLog.lines().length === 1);
  return { run, toHost, worker };
}

export const waitForOutOfContact = (run: Run, hosts: number) =>
  waitUntil(async () => (await run.status()).outOfContact === hosts);

export async function waitForRunAge(run: Run, seconds: number) {
  const { createdAt } = await run.status();
  await waitUntil(() => Date.now() > Date.parse(createdAt) + seconds * 1000 + 1);
}

export function isAlive(pid: number) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
