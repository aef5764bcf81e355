import { execFile } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { chmod, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

/** Only root can make users. Tests that need one skip without it. */
export const isRoot = process.getuid?.() === 0;

export interface UserOptions {
  /** For SSH logins this also needs `PasswordAuthentication yes` in the server's config. */
  password?: string | Buffer;
  /** The login shell's path, `/bin/sh` by default. */
  shell?: string;
  /** What follows the user's name in a sudoers rule, such as `ALL=(ALL) NOPASSWD: ALL`. */
  sudo?: string;
}

/** A throwaway system user. Disposal removes it, with its processes, home and sudoers rule. */
export interface User extends AsyncDisposable {
  readonly name: string;
  readonly uid: number;
  readonly home: string;
}

export async function createUser(options: UserOptions = {}): Promise<User> {
  const name = `hw${randomBytes(5).toString("hex")}`;
  // The next free uid would be one that a parallel test has just given up, with whatever it still owns.
  const uid = randomInt(20_000, 60_000);
  const home = await mkdtemp(join(tmpdir(), `hostwave-${name}-`));
  const sudoers = `/etc/sudoers.d/${name}`;
  const shell = options.shell ?? "/bin/sh";
  const account = ["-l", "-M", "-U", "-u", String(uid), "-K", "SUB_UID_COUNT=0", "-K", "SUB_GID_COUNT=0"];
  try {
    // sshd takes useradd's default password, "!", for a locked account.
    await runAccountTool("useradd", [...account, "-d", home, "-s", shell, "-p", "*", name]);
  } catch (error) {
    await rm(home, { recursive: true });
    if (String(error).includes("is not unique")) return createUser(options);
    throw error;
  }
  await runAccountTool("chown", [`${name}:`, home]);
  await chmod(home, 0o755);
  if (options.password !== undefined) {
    await runAccountTool(
      "chpasswd",
      ["-c", "SHA512"],
      Buffer.concat([`${name}:`, options.password, "\n"].map((part) => Buffer.from(part))),
    );
  }
  if (options.sudo !== undefined) {
    // sudo skips names with a dot, so no other test sees the rule half written.
    await writeFile(`${sudoers}.new`, `${name} ${options.sudo}\n`, { mode: 0o440 });
    await rename(`${sudoers}.new`, sudoers);
  }

  async function dispose(): Promise<void> {
    await rm(sudoers, { force: true });
    await killUserProcesses(uid);
    await runAccountTool("userdel", ["-f", name]);
    await rm(home, { recursive: true, force: true, maxRetries: 5 });
  }
  return { name, uid, home, [Symbol.asyncDispose]: dispose };
}

/** Runs an account tool, waiting while a parallel test holds the lock on /etc/passwd. */
async function runAccountTool(program: string, args: string[], input: string | Buffer = ""): Promise<void> {
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin`, LC_ALL: "C" };
  for (let attempt = 1; ; attempt++) {
    const running = promisify(execFile)(program, args, { env });
    running.child.stdin?.on("error", () => {}).end(input);
    try {
      await running;
      return;
    } catch (error) {
      if (attempt === 100 || !String(error).includes("cannot lock")) throw error;
      await sleep(randomInt(20, 100));
    }
  }
}

async function killUserProcesses(uid: number): Promise<void> {
  for (const pid of (await readdir("/proc")).filter((entry) => /^\d+$/.test(entry))) {
    try {
      const status = await readFile(`/proc/${pid}/status`, "utf8");
      if (status.includes(`\nUid:\t${uid}\t`)) process.kill(Number(pid), "SIGKILL");
    } catch {
      // The process ended by itself.
    }
  }
}
