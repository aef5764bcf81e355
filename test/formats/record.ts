// Makes the sample of the current Redis format. A sample that has been released is never made again.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import { join } from "node:path";
import { FORMAT } from "#store/schema/records";
import { createLatch, parseRunSummary, startDetachedRun, waitForStatus } from "../cli/operator.ts";
import { repositoryRoot, setup } from "../fleet/build.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { dumpRedis } from "./dump.ts";

const directory = join(repositoryRoot, `test/fixtures/redis-v${FORMAT}`);
if (existsSync(directory)) throw new Error(`${directory} exists. A change of format needs a new version.`);
setup();

const secret = "the secret of the sample";
await using fleet = await startTestFleet({ workerArgs: ["--allow-local"], env: { HOSTWAVE_SECRET: secret } });
// The hosts are local, so that the runs can go on wherever the sample is opened.
const common = ["-i", "a,b", "-c", "local", "--keep", "3650d", "--start-within", "3650d"];
const startRun = (name, ...args) => startDetachedRun(fleet, ["all", ...common, "--name", name, ...args]);
const script = await fleet.write("greet.sh", '#!/bin/sh\necho "hello from $HOSTWAVE_HOST"\n');
const playbook = await fleet.write(
  "site.yml",
  `- hosts: all
  gather_facts: false
  serial: 2
  tasks:
    - command: echo {{ inventory_hostname }}
      register: first
    - shell: test {{ first.stdout }} != a && echo {{ first.stdout }}-{{ item }}
      loop: [1, 2]
`,
);
const playArgs = ["play", playbook, ...common, "-i", "c,", "--name", "paused play", "--max-fail", "0", "-d"];
const failOnA = "seq 50; printf '\\377' >&2; test $HOSTWAVE_HOST = b";

const runs = {
  finished: await startRun("finished", "--idempotency-key", "nightly", "--max-output", "100", "--", failOnA),
  paused: await startRun("paused", "--batches", "1", "--max-fail", "0", "--", failOnA),
  play: (await fleet.hostwave(playArgs)).stdout.trim(),
};
for (const run of Object.values(runs)) await waitForStatus(fleet, run, ({ state }) => state !== "running");
runs.running = await startRun("running", "-l", "a", "-P", "1h", "--", createLatch(fleet).wait);
await waitForStatus(fleet, runs.running, ({ counts }) => counts.running);
await fleet.workers[0].kill("SIGTERM");
runs.queued = await startRun("queued", "--lock", "apt", "--max-running", "1", "-m", "script", "-a", script);

const results = {};
for (const [name, run] of Object.entries(runs)) {
  // These two depend on the time of the request.
  const { rate, secondsLeft, ...stored } = parseRunSummary(await fleet.hostwave(["results", run, "--json"]));
  results[name] = stored.task.includes(fleet.dir) ? { ...stored, task: undefined } : stored;
}

const machine = new RegExp(`(?<=["@ .:])${hostname()}(?=-[\\da-f]{6}|\\\\?")`, "g");
const user = new RegExp(`(?<=")${userInfo().username}(?= |\\\\?")`, "g");
// Lua escapes the slashes in its JSON.
const projectDirectory = new RegExp(fleet.dir.replaceAll("/", "\\\\*/"), "g");
const anonymize = (text) =>
  text.replace(projectDirectory, "/srv/example").replace(machine, "example").replace(user, "operator");
const commands = (await dumpRedis(fleet.redis.url)).map((command) => `${JSON.stringify(command)}\n`);
mkdirSync(directory);
writeFileSync(join(directory, "commands.jsonl"), anonymize(commands.join("")));
writeFileSync(
  join(directory, "results.json"),
  anonymize(`${JSON.stringify({ secret, results }, null, 2)}\n`),
);
