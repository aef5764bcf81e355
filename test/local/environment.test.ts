import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { Program } from "../fleet/program.ts";
import { createTestProject } from "../fleet/project.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { readStackStatus, runJsonCommand } from "./stack.ts";

/** A run of `true` on one host, with no inventory to name a key. */
function buildRunArgs({ sshd }, ...flags) {
  const login = ["-e", `ansible_port=${sshd.port}`, "-u", sshd.user, "--known-hosts", sshd.knownHosts];
  return ["run", "all", "-i", `${sshd.address(0)},`, ...login, ...flags, "--", "true"];
}

async function startAgent(project, name) {
  const env = { ...project.env, SSH_AUTH_SOCK: join(project.dir, name) };
  const agent = project.addDisposable(new Program("ssh-agent", ["-D", "-a", env.SSH_AUTH_SOCK]));
  await waitUntil(() => existsSync(env.SSH_AUTH_SOCK));
  execFileSync("ssh-add", ["-q", project.sshd.keyFile], { env });
  return { agent, env };
}

test("each run logs in with the agent of its own command, and never with an earlier one's", async () => {
  await using project = await createTestProject();
  const first = await startAgent(project, "first.sock");
  expect(await runJsonCommand(project, buildRunArgs(project), first)).toMatchObject({ counts: { ok: 1 } });
  const { worker } = await readStackStatus(project);

  expect((await project.hostwave(buildRunArgs(project))).code).toBe(4);

  await first.agent.kill();
  const second = await startAgent(project, "second.sock");
  expect(await runJsonCommand(project, buildRunArgs(project), second)).toMatchObject({ counts: { ok: 1 } });
  expect((await readStackStatus(project)).worker).toEqual(worker);
});

test("relative paths are read from the working directory of each run's own command", async () => {
  await using project = await createTestProject();
  await runJsonCommand(project, ["runs"]);
  const cwd = dirname(await project.write("project/key", readFileSync(project.sshd.keyFile), 0o600));

  const byFlag = buildRunArgs(project, "--private-key", "key");
  const byVariable = buildRunArgs(project, "-e", "ansible_ssh_private_key_file=./key");

  expect(await runJsonCommand(project, byFlag, { cwd })).toMatchObject({ counts: { ok: 1 } });
  expect(await runJsonCommand(project, byVariable, { cwd })).toMatchObject({ counts: { ok: 1 } });
});
