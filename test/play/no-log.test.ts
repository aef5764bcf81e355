import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkpointRedis } from "../faults/redis-faults.ts";
import { allAnsibleInstallations, getTestAnsible } from "../fleet/ansible.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { createPythonHost } from "../python/host.ts";
import { buildWaitCommand, runJsonCommand, startPlay, writePlay } from "./run-tasks.ts";

const SECRET = "correct-horse-battery";
const printSecret = { shell: `echo ${SECRET}; echo ${SECRET} >&2`, no_log: true };

function findFilesWithSecret(directory: string) {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(SECRET))
    .map(({ name }) => name);
}

test.for(allAnsibleInstallations)(
  "with Ansible $name, a module's output has none of its arguments",
  async (ansible) => {
    const host = await createPythonHost({ ansible });
    const module = host.writeModule(
      "check",
      "module.exit_json(size=len(module.params['text']))",
      "{'text': {}}",
    );
    expect((await host.run(module, { text: SECRET })).result).toEqual({
      changed: false,
      size: SECRET.length,
    });
    expect(findFilesWithSecret(host.client.identity.dir)).toEqual([]);
  },
);

test.for(["dash", "bash"])("under %s, long arguments are in no file while the module runs", async (shell) => {
  const host = await createPythonHost({ shell });
  const body = `print("ready", flush=True)
while not os.path.exists(module.params["flag"]): time.sleep(0.02)
module.exit_json(size=len(module.params["text"]))`;
  const module = host.writeModule("check", body, "{'text': {}, 'flag': {}}");
  const text = `'${SECRET}"\n`.repeat(10_000);
  // The first call starts an interpreter, and the second uses it.
  for (const name of ["first", "second"]) {
    const call = await host.launch(module, { text, flag: join(host.home, name) });
    await waitUntil(() => host.client.readStdout(call.job));
    expect(findFilesWithSecret(host.client.identity.dir)).toEqual([]);
    writeFileSync(join(host.home, name), "");
    expect((await host.waitForOutcome(call)).result?.size).toBe(text.length);
  }
});

test("no_log output is removed when its host ends, whatever the host's state", async () => {
  await using fleet = await startTestFleet({ hosts: 3, env: getTestAnsible().env });
  await writePlay(fleet, [
    { ...printSecret, loop: [1, 2], register: "printed" },
    { ...printSecret, async: 60, poll: 0 },
    { ...printSecret, run_once: true, delegate_to: "web003" },
    { tempfile: { prefix: SECRET, path: fleet.dir }, no_log: true },
    { shell: "echo visible {{ printed.results[1].stdout | length }}" },
    { shell: `${printSecret.shell}; test {{ inventory_hostname }} != web002`, no_log: true },
  ]);
  const { hosts } = await runJsonCommand(fleet, "play", "site.yml", "--lock", "deploy");
  expect(fleet.hosts.map((name) => hosts[name].state)).toEqual(["ok", "failed", "ok"]);
  expect(findFilesWithSecret(fleet.sshd.home)).toEqual([]);

  const files = readdirSync(join(fleet.sshd.home, ".hostwave/jobs"));
  expect(files.filter((name) => name.endsWith(".log"))).toHaveLength(3 * 6 + 1);
  const outputs = files.filter((name) => name.endsWith(".out"));
  expect(outputs.map((name) => readFileSync(join(fleet.sshd.home, ".hostwave/jobs", name), "utf8"))).toEqual(
    fleet.hosts.map(() => `visible ${SECRET.length}\n`),
  );
});

test("no_log output is removed after a killed worker and a cancel", async () => {
  await using fleet = await startTestFleet({ hosts: 3 });
  const block = `${printSecret.shell}; ${fleet.executionLog.append}; ${buildWaitCommand(join(fleet.dir, "never"))}`;
  // The other hosts wait at a barrier when the cancel arrives.
  await writePlay(fleet, [
    printSecret,
    { shell: block, no_log: true, when: "inventory_hostname == 'web001'" },
    { shell: "true" },
  ]);
  const run = await startPlay(fleet);
  await waitUntil(() => fleet.executionLog.lines().length > 0);
  expect(findFilesWithSecret(fleet.sshd.home)).not.toEqual([]);
  await fleet.workers[0]?.kill();
  await fleet.startWorker();
  await fleet.hostwave(["cancel", run]);
  const { hosts } = await runJsonCommand(fleet, "attach", run);
  expect(fleet.hosts.map((name) => hosts[name].state)).toEqual(["cancelled", "cancelled", "cancelled"]);
  expect(findFilesWithSecret(fleet.sshd.home)).toEqual([]);
});

test("a replay of a no_log step whose output was removed ends lost, and starts nothing", async () => {
  await using fleet = await startTestFleet({ hosts: 1, workers: 0 });
  await writePlay(fleet, [
    { shell: `${fleet.executionLog.append}; echo ${SECRET}`, no_log: true, register: "token" },
  ]);
  const run = await startPlay(fleet);
  const rollBack = await checkpointRedis(fleet.redis);
  const worker = await fleet.startWorker();
  expect((await runJsonCommand(fleet, "attach", run)).code).toBe(0);

  await worker.kill();
  await rollBack();
  await fleet.startWorker();
  const { hosts } = await runJsonCommand(fleet, "attach", run);
  expect(hosts.web001).toMatchObject({ state: "lost", started: true, error: { code: "output_removed" } });
  expect(fleet.executionLog.starts()).toEqual({ web001: 1 });
});

test.runIf(existsSync("/dev/shm"))(
  "a shell module's arguments file is private, in memory, and removed",
  async () => {
    await using fleet = await startTestFleet({ hosts: 1 });
    const report = `printf '{"path": "%s", "mode": "%s", "size": %s, "copies": "%s"}'`;
    const values = `"$1" "$(stat -c %a "$1")" \${#token} "$(grep -rl "$token" ~/.hostwave)"`;
    await fleet.write("library/inspect", `#!/bin/sh\n. "$1"\n${report} ${values}\n`);
    await writePlay(fleet, [{ inspect: { token: SECRET } }]);
    const { result } = (await runJsonCommand(fleet, "play", "site.yml")).hosts.web001.steps[0];
    expect(result).toMatchObject({
      path: expect.stringMatching(/^\/dev\/shm\//),
      mode: "600",
      size: SECRET.length,
      copies: "",
    });
    expect(existsSync(result.path)).toBe(false);
  },
);

test("a resume in batches has the no_log variables of the first run, and removes its own output", async () => {
  await using fleet = await startTestFleet({ hosts: 2 });
  const flag = join(fleet.dir, "flag");
  await writePlay(fleet, [
    { shell: `${fleet.executionLog.append}; echo ${SECRET}`, no_log: true, register: "token" },
    {
      shell: `echo {{ token.stdout }} | grep ${SECRET} && test -e ${flag} -o {{ inventory_hostname }} = web001`,
      no_log: true,
    },
  ]);
  const first = await runJsonCommand(fleet, "play", "site.yml", "--batches", "1");
  expect(first.counts).toEqual({ ok: 1, failed: 1 });
  expect(findFilesWithSecret(fleet.sshd.home)).toEqual([]);
  await fleet.write("flag", "");
  expect((await runJsonCommand(fleet, "retry", first.run, "--resume")).counts).toEqual({ ok: 1 });
  expect(findFilesWithSecret(fleet.sshd.home)).toEqual([]);
  expect(fleet.executionLog.starts()).toEqual({ web001: 1, web002: 1 });
});
