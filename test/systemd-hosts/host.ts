import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Program, type ProgramResult } from "../fleet/program.ts";
import { waitUntil } from "../fleet/wait-until.ts";

/**
 * A Debian 13 container with its own systemd. Its users are root, `ops` (passwordless sudo) and `pw` (password
 * "secret").
 */
export class SystemdHost {
  /** `h1` and up: its host name, and its name in the inventory. */
  readonly name: string;
  readonly address: string;
  readonly #cgroup: string;
  readonly #console: string;

  constructor(number: number, cgroup: string, dir: string) {
    this.name = `h${number}`;
    this.address = `10.77.0.${10 + number}`;
    this.#cgroup = join(cgroup, this.name);
    this.#console = join(dir, `${this.name}.log`);
  }

  /** Runs a shell script as root, without SSH, and returns its trimmed stdout. It throws if a command fails. */
  async run(script: string, stdin?: string | Uint8Array): Promise<string> {
    const { code, stdout, stderr } = await this.tryRun(script, stdin);
    if (code !== 0) throw new Error(`${script}\nexited with ${code} on ${this.name}:\n${stdout}${stderr}`);
    return stdout.trim();
  }

  /** As `run`, for a script that may fail. While the host is off, it waits for the next boot. */
  async tryRun(script: string, stdin?: string | Uint8Array): Promise<ProgramResult> {
    const init = await waitUntil(() => this.#findInitPid(), { what: `${this.name} to boot` });
    const enter = [
      "--target",
      init,
      "--mount",
      "--uts",
      "--ipc",
      "--net",
      "--pid",
      "--cgroup",
      "--root",
      "--wd",
    ];
    const env = ["PATH=/usr/sbin:/usr/bin", "HOME=/root", "LANG=C.UTF-8", "DEBIAN_FRONTEND=noninteractive"];
    const shell = ["/usr/bin/env", "-i", ...env, "sh", "-ec", script];
    return new Program("nsenter", [...enter, ...shell], { stdin }).finished;
  }

  /** Writes a file that root owns, creating its parent directories. */
  async write(path: string, content: string | Uint8Array, mode = 0o644): Promise<void> {
    await this.run(`install -D -m ${mode.toString(8)} /dev/null '${path}'; cat >'${path}'`, content);
  }

  /** Installs packages from the local repository, which holds those in packages.txt. */
  async install(...packages: string[]): Promise<void> {
    await this.run(`apt-get install -qq ${packages.join(" ")}`);
  }

  /** Replaces the lines that an earlier call added to sshd's configuration, and restarts it. */
  async configureSshd(...lines: string[]): Promise<void> {
    await this.write("/etc/ssh/sshd_config.d/test.conf", `${lines.join("\n")}\n`);
    await this.run("sshd -t; systemctl reset-failed ssh; systemctl restart ssh");
  }

  /** Waits until the boot has finished, and so sshd takes logins. */
  async waitForBoot(): Promise<void> {
    const hasBooted = async () =>
      /^(running|degraded)/.test((await this.tryRun("systemctl is-system-running --wait")).stdout);
    await waitUntil(hasBooted, { what: `${this.name} to finish booting` });
  }

  /** Reboots gracefully, and waits for the next boot to finish. */
  async reboot(): Promise<void> {
    const before = this.#findInitPid();
    // The shutdown may kill the command that asked for it.
    await this.tryRun("systemctl reboot");
    await waitUntil(() => this.#findInitPid() !== before, { what: `${this.name} to shut down` });
    await this.waitForBoot();
  }

  /** Returns the pid of the host's init process, in this machine's pid namespace. */
  #findInitPid(): string | undefined {
    const log = readFileOrEmpty(this.#console);
    if (log.includes(`${this.name} is off`)) throw new Error(log);
    return readdirSync(this.#cgroup)
      .flatMap((boot) =>
        readFileOrEmpty(join(this.#cgroup, boot, "payload/init.scope/cgroup.procs")).split("\n"),
      )
      .find((pid) => pid && /^NSpid:.*\t1$/m.test(readFileOrEmpty(`/proc/${pid}/status`)));
  }
}

function readFileOrEmpty(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}
