import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { getTestAnsible } from "../fleet/ansible.ts";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { createUser, isRoot } from "../fleet/users.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { runJsonCommand, writePlay } from "./run-tasks.ts";

/** Repeats an account tool while a parallel test holds the lock on its file. */
function buildAccountCommand(command: string) {
  return `while error=$(LC_ALL=C /usr/sbin/${command} 2>&1); code=$?; echo "$error" | grep -q 'cannot lock'; do sleep 0.1; done; echo "$error" >&2; exit $code`;
}

describe.runIf(isRoot)("become shells within a play (needs root)", () => {
  let fleet: TestFleet;
  beforeAll(async () => {
    fleet = await startTestFleet({ hosts: 1, env: getTestAnsible().env });
  });
  afterAll(() => fleet[Symbol.asyncDispose]());

  async function runPlay(tasks: object[]) {
    await writePlay(fleet, tasks, { become: true });
    const { hosts } = await runJsonCommand(fleet, "play", "site.yml", "--lock", "accounts");
    return hosts.web001;
  }

  test("a step has the group that the step before it added, and starts once", async () => {
    await using user = await createUser({ sudo: "ALL=(ALL) NOPASSWD: ALL" });
    await using other = await createUser();
    const addGroup = buildAccountCommand(`usermod -aG ${other.name} ${user.name}`);
    const host = await runPlay([
      { shell: `sudo sh -c "$SCRIPT"`, environment: { SCRIPT: addGroup }, become_user: user.name },
      { shell: `${fleet.executionLog.append}; id -Gn`, become_user: user.name },
    ]);
    expect(host.steps[1].result.stdout.split(" ")).toContain(other.name);
    expect(fleet.executionLog.starts()).toEqual({ web001: 1 });
  });

  test("a step has the environment that the step before it configured", async () => {
    await using user = await createUser();
    const login = { become_user: user.name, become_flags: "-i" };
    const host = await runPlay([
      { shell: "echo export COLOUR=green > ~/.profile", ...login },
      { shell: "echo $COLOUR", ...login },
    ]);
    expect(host.steps[1].result.stdout).toBe("green");
  });

  test("a step whose stale shell cannot be replaced fails, and has not started", async () => {
    await using user = await createUser();
    const denied = join(user.home, "denied");
    const program = await fleet.write("become", `#!/bin/sh\n[ ! -e ${denied} ] && exec sudo "$@"\n`, 0o755);
    const login = { become_user: user.name, become_exe: program };
    const host = await runPlay([
      { shell: `touch ${denied}; echo true > ~/.profile`, ...login },
      { shell: "true", ...login },
    ]);
    expect(host.steps[1]).toMatchObject({
      state: "failed",
      started: false,
      error: { code: "become_failed" },
    });
  });

  test("usermod can change a user whose steps have ended, in the same play", async () => {
    await using user = await createUser();
    const host = await runPlay([
      { stat: { path: "/" }, become_user: user.name, loop: [1, 2] },
      { shell: buildAccountCommand(`usermod -d /var/empty ${user.name}`) },
    ]);
    expect(host, JSON.stringify(host.steps)).toMatchObject({ state: "ok" });
    expect(readFileSync("/etc/passwd", "utf8")).toMatch(new RegExp(`^${user.name}:.*:/var/empty:`, "m"));
  });

  test("consecutive steps share an unprivileged shell, which exits once it is idle", async () => {
    await using user = await createUser();
    const host = await runPlay([{ shell: "echo $PPID", become_user: user.name, loop: [1, 2, 3] }]);
    expect(new Set(host.steps.map(({ result }) => result.stdout)).size).toBe(1);
    const listStates = () => spawnSync("ps", ["-u", user.name, "-o", "stat="], { encoding: "utf8" }).stdout;
    await waitUntil(() => !/^[^Z]/m.test(listStates().trim()));
  });
});
