// Ansible's own modules: a first play beside Ansible and Mitogen, the cost of one call, and what is sent and stored.
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { getTestAnsible } from "../../test/fleet/ansible.ts";
import { createTestProject } from "../../test/fleet/project.ts";
import { getWorkerPids, SSHD, startRealFleet } from "../harness/fleet.ts";
import { runRepeatedly } from "../harness/measure.ts";
import { readBytesSent, readOtherCpuSeconds } from "../harness/process-usage.ts";
import { checkGoal, reportFigure } from "../harness/report.ts";
import {
  compareRunners,
  createAnsibleRunner,
  createHostwaveRunner,
  createMitogenRunner,
} from "../peers/playbook-runners.ts";
import { startSimulatedFleet } from "../simulated/fleet.ts";

const HOSTS = 20;
const ROUNDS = 3;
const CALLS = 100;
const SIMULATED_HOSTS = 10_000;

const conf = "{{ root }}/etc/app.conf";
const TASKS = [
  { file: { path: "{{ root }}/etc", state: "directory" } },
  { file: { path: "{{ root }}/log", state: "directory", mode: "0750" } },
  { file: { path: "{{ root }}/log/app.log", state: "touch" } },
  { file: { path: "{{ root }}/current", src: "{{ root }}/etc", state: "link" } },
  { lineinfile: { path: conf, line: "name = {{ inventory_hostname }}", create: true } },
  { lineinfile: { path: conf, line: "port = 80" } },
  { lineinfile: { path: conf, regexp: "^port", line: "port = 8080" } },
  { blockinfile: { path: conf, block: "[cache]\nsize = 1" } },
  { replace: { path: conf, regexp: "size = 1$", replace: "size = 64" } },
  { stat: { path: conf } },
  { find: { paths: "{{ root }}", recurse: true } },
  { slurp: { src: conf } },
  { getent: { database: "passwd", key: "root" } },
  { wait_for: { path: conf } },
  { file: { path: conf, mode: "0640" } },
  { file: { path: "{{ root }}/log/app.log", state: "absent" } },
];

export async function measureModules(): Promise<void> {
  await measureRepeatedCall();
  await measureSharedFiles();
  await measureFirstPlay();
}

/** Each round starts with no local stack, no login, and nothing in the cache of the controller or of any host. */
async function measureFirstPlay(): Promise<void> {
  const ansible = getTestAnsible();
  await using project = await createTestProject({
    hosts: HOSTS,
    sshd: SSHD,
    env: ansible.env,
    vars: { ansible_python_interpreter: "/usr/bin/python3" },
    hostVars: (name) => ({ hostwave_job_dir: `~/hosts/${name}/jobs` }),
  });
  const hosts = join(project.sshd.home, "hosts");
  const vars = { root: `${hosts}/{{ inventory_hostname }}` };
  const playbook = await project.write(
    "site.yml",
    JSON.stringify([{ hosts: "all", gather_facts: false, vars, tasks: TASKS }]),
  );

  const reset = (): void => {
    rmSync(hosts, { recursive: true, force: true });
    mkdirSync(hosts);
  };
  const isDone = (): boolean =>
    project.hosts.every((host) =>
      readFileSync(join(hosts, host, "etc/app.conf"), "utf8").includes("size = 64"),
    );

  console.log(`${TASKS.length} module calls on ${HOSTS} hosts, with ansible-core ${ansible.name}`);
  const [hostwaveRunner, ansibleRunner, mitogenRunner] = [
    createHostwaveRunner(project),
    createAnsibleRunner(project),
    createMitogenRunner(project),
  ];
  const playTwice = mitogenRunner ? [hostwaveRunner, mitogenRunner] : [hostwaveRunner];
  const getSpeedup = await compareRunners([...playTwice, ansibleRunner], {
    playbook,
    rounds: ROUNDS,
    playTwice,
    reset,
    isDone,
  });
  checkGoal("hostwave over ansible-playbook", getSpeedup(hostwaveRunner, ansibleRunner), "times", {
    atLeast: 6,
  });
  if (!mitogenRunner) return;
  checkGoal("over Mitogen", getSpeedup(hostwaveRunner, mitogenRunner), "times", { atLeast: 2 });
  checkGoal("over Mitogen, playing again", getSpeedup(hostwaveRunner, mitogenRunner, "again"), "times", {
    atLeast: 3,
  });
}

/** The host's share is all that this machine spends outside the controller, Redis and the worker. */
async function measureRepeatedCall(): Promise<void> {
  Object.assign(process.env, getTestAnsible().env);
  await using fleet = await startRealFleet({ hosts: 1 });
  const library = await fleet.connect();
  const args = { path: join(fleet.sshd.home, "motd"), line: "hello", create: true };
  async function call(): Promise<void> {
    const run = await library.launch({
      inventory: fleet.inventory,
      pattern: "all",
      module: "lineinfile",
      args,
    });
    const { counts, hosts } = await run.wait();
    if (counts.ok !== 1) throw new Error(JSON.stringify(hosts));
  }
  const hostSeconds = (): number =>
    readOtherCpuSeconds([process.pid, fleet.redis.process.pid, ...getWorkerPids(fleet)]);
  const countSentBytes = async (work: () => Promise<void>): Promise<number> => {
    const before = readBytesSent(fleet.sshd.port);
    await work();
    return readBytesSent(fleet.sshd.port) - before;
  };

  reportFigure("sent for a first lineinfile", (await countSentBytes(call)) / 1000, "kB");
  checkGoal("sent for a second", (await countSentBytes(call)) / 1000, "kB", { atMost: 10 });
  const before = hostSeconds();
  await runRepeatedly(CALLS, call);
  checkGoal("a repeated lineinfile costs the host", (1000 * (hostSeconds() - before)) / CALLS, "ms of CPU", {
    atMost: 40,
  });
}

async function measureSharedFiles(): Promise<void> {
  await using fleet = await startSimulatedFleet({ hosts: SIMULATED_HOSTS, env: getTestAnsible().env });
  const stored = await runRepeatedly(2, async () => {
    const { code, stdout, stderr } = await fleet.hostwave([
      "run",
      "all",
      "--yes",
      "-m",
      "stat",
      "-a",
      "path=/",
    ]);
    if (code !== 0) throw new Error(`The run failed:\n${stdout.slice(-1000)}${stderr}`);
    const keys = (await fleet.redis.command("KEYS", "hostwave:file:*")) as string[];
    return keys.filter((key) => !key.endsWith(":runs")).length;
  });
  // One is the module, and the other is Ansible's module_utils.
  checkGoal(`files in Redis after two runs on ${SIMULATED_HOSTS} hosts`, Math.max(...stored), "", {
    atMost: 2,
  });
}
