import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { chmod, copyFile, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { makeKey, readPublicKey } from "./keys.ts";

const run = promisify(execFile);

export interface SshdOptions {
  /** Lines of sshd_config, which win over the defaults. `Match` blocks go last. */
  config?: string[];
  /** A free one when left out. */
  port?: number;
}

/** A real OpenSSH server that acts as any number of hosts, one per loopback address. */
export interface Sshd extends AsyncDisposable {
  readonly port: number;
  readonly user: string;
  /** Logs in as `user`, and as any user from `createUser`. */
  readonly keyFile: string;
  readonly hostKeyFile: string;
  readonly knownHosts: string;
  /** The HOME and working directory of `user`'s sessions. */
  readonly home: string;
  /** Holds all of the above, and is removed on disposal. */
  readonly dir: string;
  /** The address of host number `index`, from 0. */
  address(index: number): string;
  log(): string;
  /** Successful logins so far, across restarts. */
  logins(): number;
  /** Kills the listener and its sessions. Detached jobs live on. */
  stop(): Promise<void>;
  /** Listens again, on the same port. */
  start(): Promise<void>;
}

export async function startSshd(options: SshdOptions = {}): Promise<Sshd> {
  const dir = await mkdtemp(join(tmpdir(), "hostwave-sshd-"));
  const home = join(dir, "home");
  const logFile = join(dir, "sshd.log");
  const knownHosts = join(dir, "known_hosts");
  const user = userInfo().username;
  // sshd reads authorized_keys as the user who logs in.
  await chmod(dir, 0o711);
  await mkdir(home);
  await writeFile(logFile, "");
  const [keyFile, hostKeyFile] = await Promise.all([makeKey(join(dir, "id")), makeKey(join(dir, "host"))]);
  await copyFile(`${keyFile}.pub`, join(dir, "authorized_keys"));
  await chmod(join(dir, "authorized_keys"), 0o644);
  await writeFile(join(dir, "sshd_config"), formatSshdConfig(dir, user, options.config ?? []));
  // As root, sshd requires the privilege separation directory that its service would have created.
  if (process.getuid?.() === 0) await mkdir("/run/sshd", { recursive: true, mode: 0o755 });

  let port = options.port ?? (await findFreePort());
  let listener: ChildProcess | undefined;
  const log = (): string => readFileSync(logFile, "utf8");
  const killListener = (): void => void listener?.kill("SIGKILL");

  async function start(): Promise<void> {
    if (listener) return;
    const seen = log().length;
    const args = ["-D", "-f", join(dir, "sshd_config"), "-E", logFile, "-p", String(port)];
    const child = spawn(findSshd(), args, { stdio: "ignore" });
    while (!log().includes("Server listening on", seen)) {
      if (hasEnded(child)) throw new Error(`sshd did not start: ${log().slice(seen)}`);
      await sleep(5);
    }
    listener = child;
    process.once("exit", killListener);
  }

  async function stop(): Promise<void> {
    const child = listener;
    listener = undefined;
    process.off("exit", killListener);
    if (child?.pid === undefined || hasEnded(child)) return;
    const exited = once(child, "exit");
    await killServerTree(child.pid);
    await exited;
  }

  async function dispose(): Promise<void> {
    await stop();
    await rm(dir, { recursive: true, force: true, maxRetries: 5 });
  }

  for (let attempt = 1; !listener; attempt++) {
    try {
      await start();
    } catch (error) {
      // Another process can take the port between our finding it and sshd binding it.
      if (attempt < 5 && !options.port && String(error).includes("Address already in use")) {
        port = await findFreePort();
        continue;
      }
      await dispose();
      throw error;
    }
  }
  await writeFile(knownHosts, `[127.*]:${port},[localhost]:${port} ${readPublicKey(hostKeyFile)}\n`);

  return {
    port,
    user,
    keyFile,
    hostKeyFile,
    knownHosts,
    home,
    dir,
    address: (index) => `127.0.${1 + Math.floor(index / 250)}.${1 + (index % 250)}`,
    log,
    logins: () => log().match(/^Accepted /gm)?.length ?? 0,
    stop,
    start,
    [Symbol.asyncDispose]: dispose,
  };
}

function formatSshdConfig(dir: string, user: string, extra: string[]): string {
  const firstMatch = extra.findIndex((line) => /^\s*Match\s/i.test(line));
  const settings = firstMatch < 0 ? extra : extra.slice(0, firstMatch);
  const sftp = ["/usr/lib/openssh/sftp-server", "/usr/libexec/openssh/sftp-server"].find(existsSync);
  return [
    ...settings,
    // sshd takes 16 addresses at most, so it listens on all and admits only loopback.
    "ListenAddress 0.0.0.0",
    "AllowUsers *@127.0.0.0/8",
    `HostKey ${dir}/host`,
    `AuthorizedKeysFile ${dir}/authorized_keys`,
    "PidFile none",
    "StrictModes no",
    "UsePAM no",
    "PasswordAuthentication no",
    "KbdInteractiveAuthentication no",
    "PermitUserRC no",
    "MaxStartups 4096",
    ...(sftp ? [`Subsystem sftp ${sftp}`] : []),
    ...extra.slice(settings.length),
    `Match User ${user}`,
    `SetEnv HOME=${dir}/home`,
    // Whatever HOME says, sshd starts a session in the real home.
    'ForceCommand cd "$HOME" && eval "$SSH_ORIGINAL_COMMAND"',
    "",
  ].join("\n");
}

function findSshd(): string {
  const directories = [...(process.env.PATH ?? "").split(":"), "/usr/sbin", "/usr/local/sbin"];
  const found = directories.map((directory) => join(directory, "sshd")).find(existsSync);
  if (!found) throw new Error("sshd is not installed. Install the openssh-server package.");
  return found;
}

function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

/** A TCP port on which nothing listens just now. */
export async function findFreePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Sends SIGSTOP to sshd's processes until no new one appears, so that none forks undetected, and then kills them. */
async function killServerTree(listener: number): Promise<void> {
  const frozen = new Set<number>();
  for (let found = [listener]; found.length > 0;) {
    for (const pid of found) {
      sendSignal(pid, "SIGSTOP");
      frozen.add(pid);
    }
    const { stdout } = await run("ps", ["-A", "-o", "pid=,ppid=,comm="], { maxBuffer: 2 ** 26 });
    found = [...stdout.matchAll(/^\s*(\d+)\s+(\d+)\s+\S*sshd/gm)]
      .filter(([, pid, parent]) => frozen.has(Number(parent)) && !frozen.has(Number(pid)))
      .map(([, pid]) => Number(pid));
  }
  for (const pid of frozen) sendSignal(pid, "SIGKILL");
}

function sendSignal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // The session ended by itself.
  }
}
