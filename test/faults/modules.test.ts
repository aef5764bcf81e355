import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { getTestAnsible } from "../fleet/ansible.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { type FaultFleet, isAlive, launchAndLose, startFaultFleet } from "./fault-fleet.ts";

const { env } = getTestAnsible();
beforeAll(() => void vi.stubEnv("HOSTWAVE_ANSIBLE", env.HOSTWAVE_ANSIBLE));
afterAll(() => void vi.unstubAllEnvs());

const MODULE = `
from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({"line": {}})
rc, stdout, _ = module.run_command(module.params["line"], use_unsafe_shell=True)
module.exit_json(changed=True, rc=rc, stdout=stdout.strip())
`;

/** The options that run a shell line through one of Ansible's modules. */
async function buildModuleOptions(fleet: FaultFleet, line = fleet.command) {
  await fleet.write("library/via_python.py", MODULE);
  return { command: undefined, module: "via_python", modulePath: join(fleet.dir, "library"), args: { line } };
}

/** Leaves an interpreter loaded for each host, and returns their pids. */
async function loadInterpreters(fleet: FaultFleet) {
  await (await fleet.launch(await buildModuleOptions(fleet, "true"))).wait();
  const cache = join(fleet.jobDir, "cache");
  return waitUntil(() => {
    const files = readdirSync(cache).filter((name) => name.startsWith("server+"));
    const pids = files
      .map((name) => Number.parseInt(readFileSync(join(cache, name), "utf8"), 10))
      .filter(Boolean);
    return pids.length === fleet.hosts.length && pids;
  });
}

describe.concurrent("a module's job", () => {
  test("outlives its worker, its login and the interpreter that forked it", async () => {
    await using fleet = await startFaultFleet({ hosts: 2 });
    const [killed, other] = await loadInterpreters(fleet);
    const run = await fleet.launchAndRun(await buildModuleOptions(fleet));
    process.kill(killed, "SIGKILL");
    await fleet.workers[0].kill();
    await waitUntil(() => !isAlive(other));
    await fleet.finishJobsOnHosts(run);
    await fleet.startWorker();
    await fleet.expectRealResults(run);
  });

  test.each(["request", "reply"] as const)(
    "starts once when the connection is cut with its %s in transit",
    async (lostMessage) => {
      await using fleet = await startFaultFleet({ hosts: 1, workers: 0 });
      const { run, toHost } = await launchAndLose(fleet, lostMessage, await buildModuleOptions(fleet));
      toHost.cut();
      fleet.finishJobs();
      await fleet.expectRealResults(run);
    },
  );

  test("is cancelled with the processes that it started, and stores no raw output", async () => {
    await using fleet = await startFaultFleet({ hosts: 1 });
    await loadInterpreters(fleet);
    const run = await fleet.launchAndRun(await buildModuleOptions(fleet, `echo $$ >pid; ${fleet.command}`));
    await run.cancel();
    expect((await run.wait()).hosts.web001).toMatchObject({ state: "cancelled", started: true });
    expect(isAlive(Number(readFileSync(join(fleet.sshd.home, "pid"), "utf8")))).toBe(false);

    const directory = join(fleet.redis.dir, "appendonlydir");
    const written = readdirSync(directory).map((name) => readFileSync(join(directory, name), "latin1"));
    expect(written.join()).not.toMatch(/invocation|via_python\.py|run_command/);
  });
});
