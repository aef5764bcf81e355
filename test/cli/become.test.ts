import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { createUser, isRoot, type User } from "../fleet/users.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { hasTerminal, spawnOnTerminal } from "./operator.ts";

/** Random, so that any occurrence of it must come from this test's run. */
const MARKER = randomUUID();
const PASSWORD = `correct horse's $taple ${MARKER}`;

function isInProcessList(text: string) {
  return readdirSync("/proc")
    .filter((pid) => /^\d+$/.test(pid))
    .flatMap((pid) => [`/proc/${pid}/cmdline`, `/proc/${pid}/environ`])
    .some((file) => {
      try {
        return readFileSync(file, "utf8").includes(text);
      } catch {
        return false;
      }
    });
}

describe.runIf(isRoot)("passwords and sudo (needs root)", () => {
  let fleet: TestFleet;
  let passwordlessUser: User;
  let passwordUser: User;
  beforeAll(async () => {
    fleet = await startTestFleet({
      hosts: 1,
      workerArgs: ["--log-level", "debug"],
      sshd: { config: ["PasswordAuthentication yes"] },
    });
    passwordlessUser = fleet.addDisposable(await createUser({ sudo: "ALL=(ALL) NOPASSWD: ALL" }));
    passwordUser = fleet.addDisposable(await createUser({ password: PASSWORD, sudo: "ALL=(ALL) ALL" }));
  });
  afterAll(() => fleet[Symbol.asyncDispose]());

  const buildWhoamiArgs = (user: User, ...flags: string[]) => [
    ...["run", "all", "-o", "-e", `ansible_user=${user.name} hostwave_job_dir=${user.home}/jobs`],
    ...["-a", "id -un", ...flags],
  ];
  const formatExpectedOutput = (name: string) => `web001 | CHANGED | rc=0 | (stdout) ${name}\n`;

  test("-b runs as root with no password where sudo asks for none", async () => {
    expect((await fleet.hostwave(buildWhoamiArgs(passwordlessUser, "-b"))).stdout).toBe(
      formatExpectedOutput("root"),
    );
  });

  test("sudo's password comes from stdin or a file", async () => {
    const file = await fleet.write("become-password", `${PASSWORD}\n`);
    expect(
      (await fleet.hostwave(buildWhoamiArgs(passwordUser, "-bK"), { stdin: `${PASSWORD}\n` })).stdout,
    ).toBe(formatExpectedOutput("root"));
    expect(
      (await fleet.hostwave(buildWhoamiArgs(passwordUser, "-b", "--become-pass-file", file))).stdout,
    ).toBe(formatExpectedOutput("root"));
  });

  test.each([
    ["missing", ["-b"]],
    ["wrong", ["-bK"]],
  ])("a %s password fails the host with that reason", async (_, flags) => {
    const { code, stdout } = await fleet.hostwave(buildWhoamiArgs(passwordUser, ...flags), {
      stdin: "not-this\n",
    });
    expect(stdout).toMatch(/^web001 \| FAILED .*password/);
    expect(code).toBe(2);
  });

  test.each(["ssh2", "openssh"])(
    "over %s, no password shows in a process, file, Redis or log",
    async (transport) => {
      const login = `ansible_user=${passwordUser.name} ansible_ssh_private_key_file='' hostwave_job_dir=${passwordUser.home}/jobs`;
      const before = fleet.executionLog.lines().length;
      const line = `${fleet.executionLog.append}; env; sleep 600`;
      const running = fleet.spawn(["run", "all", "-c", transport, "-e", login, "-kbKv", "--", line], {
        stdin: `${PASSWORD}\n${PASSWORD}\n`,
      });
      await waitUntil(() => fleet.executionLog.lines().length > before);
      const isInFiles = (text: string) =>
        spawnSync(
          "grep",
          [
            "-rqFf",
            "-",
            "--exclude=become-password",
            passwordUser.home,
            fleet.dir,
            fleet.sshd.dir,
            fleet.redis.dir,
          ],
          { input: text },
        ).status === 0;
      expect([isInProcessList(line), isInProcessList(MARKER)]).toEqual([true, false]);
      // Redis's append-only file contains every write, so this covers Redis too.
      expect([isInFiles("web001"), isInFiles(MARKER)]).toEqual([true, false]);

      await fleet.hostwave(["cancel", "last"]);
      const { stdout, stderr } = await running.finished;
      expect(stdout).toMatch(/^web001 \| CANCELLED.*^USER=root$/ms);
      expect(stdout + stderr + fleet.workers[0]?.stderr).not.toContain(MARKER);
    },
  );

  test.runIf(hasTerminal)(
    "a terminal asks for both passwords, shows neither, and reuses the first",
    async () => {
      const noKey = ["-e", "ansible_ssh_private_key_file=''"];
      const screen = spawnOnTerminal(fleet, buildWhoamiArgs(passwordUser, "-k", "-b", "-K", ...noKey), {
        NO_COLOR: "1",
      });
      await screen.waitFor("SSH password:");
      screen.child.stdin.write(`${PASSWORD}\r`);
      await screen.waitFor("BECOME password[defaults to SSH password]:");
      screen.child.stdin.write("\r");

      const { code, stdout } = await screen.finished;
      expect(stdout).toContain("(stdout) root");
      expect(stdout).not.toContain("horse");
      expect(fleet.sshd.log()).toContain(`Accepted password for ${passwordUser.name}`);
      expect(code).toBe(0);
    },
  );
});
