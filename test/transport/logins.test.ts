import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseRunSummary } from "../cli/operator.ts";
import { makeKey } from "../fleet/keys.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { type SystemdFleet, startSystemdFleet } from "../systemd-hosts/fleet.ts";
import type { SystemdHost } from "../systemd-hosts/host.ts";
import { systemdHostsSkipReason } from "../systemd-hosts/hosts.ts";
import { transports } from "./dialer.ts";

const SSHD = [
  "LogLevel VERBOSE",
  "PerSourcePenalties no",
  "MaxStartups 100",
  "Banner /etc/issue.net",
  "KbdInteractiveAuthentication yes",
];

const ACCOUNTS = [
  "Match User code,exempt,push",
  "AuthenticationMethods publickey,keyboard-interactive",
  "Match User password-first",
  "AuthenticationMethods password,publickey",
  "Match User twice",
  "AuthenticationMethods password,keyboard-interactive",
  "Match User sftp",
  "ForceCommand internal-sftp",
  "AllowTcpForwarding no",
];

describe.skipIf(systemdHostsSkipReason)("on a host with OpenSSH 10 and PAM,", () => {
  let fleet: SystemdFleet;
  let host: SystemdHost;
  let agent: string;

  beforeAll(async () => {
    fleet = await startSystemdFleet({ workers: 0 });
    [host] = fleet.hosts;
    await host.install("libpam-oath", "dropbear-bin");
    await host.run("sh", readFileSync(new URL("accounts.sh", import.meta.url)));
    await host.configureSshd(...SSHD, ...ACCOUNTS);
    await fleet.startWorker({ args: ["--allow-local"] });

    agent = `${fleet.dir}/agent`;
    await fleet.startProgram("ssh-agent", ["-D", "-a", agent]).waitFor("SSH_AUTH_SOCK");
    const keys = [await makeKey(`${fleet.dir}/unauthorized`), fleet.keyFile];
    await fleet.startProgram("ssh-add", keys, { env: { SSH_AUTH_SOCK: agent } }).finished;
  });
  afterAll(() => fleet?.[Symbol.asyncDispose]());

  const connections = async () =>
    Number(await host.run("journalctl --sync; journalctl -u ssh | grep -c 'Connection from' || true"));

  /** Runs `id -un` under each name, with its variables, and gives each one's output or error. */
  async function runLoginAttempts(hosts: Record<string, Record<string, string>>, ...flags: string[]) {
    const common = {
      ansible_host: host.address,
      ansible_ssh_private_key_file: fleet.keyFile,
      ansible_ssh_common_args: `-o UserKnownHostsFile=${fleet.knownHosts}`,
    };
    const entries = Object.entries(hosts).map(([name, variables]) => [
      name,
      { ansible_user: name, ...common, ...variables },
    ]);
    const inventory = await fleet.write(
      "logins.json",
      JSON.stringify({ all: { hosts: Object.fromEntries(entries) } }),
    );
    const before = await connections();
    const finished = await fleet.hostwave([
      "run",
      "all",
      "-i",
      inventory,
      "--json",
      "--fresh-login",
      ...flags,
      "--",
      "id -un",
    ]);
    const results = Object.entries(parseRunSummary(finished).hosts);
    return {
      outputs: Object.fromEntries(
        results.map(([name, { result, error }]) => [name, error?.message ?? result.stdout]),
      ),
      connections: (await connections()) - before,
    };
  }

  const password = { ansible_password: "secret" };
  const buildAgentVariables = (user: string) => ({
    ansible_user: user,
    ansible_ssh_private_key_file: "",
    ansible_ssh_extra_args: `-o IdentityAgent=${agent}`,
  });
  const buildProxyVariables = (user: string, flags = "") => ({
    ansible_user: "ops",
    ansible_ssh_extra_args: `-o 'ProxyCommand=ssh ${flags} -F none -i ${fleet.keyFile} -o UserKnownHostsFile=${fleet.knownHosts} -W %h:%p ${user}@${host.address}'`,
  });

  describe.each(transports)("over %s", (transport) => {
    test("a rejected login is tried once, and its error has the cause", async () => {
      const hosts = {
        expired: {},
        "expired-password": { ansible_user: "expired", ansible_ssh_private_key_file: "", ...password },
        banned: {},
        stale: {},
        disabled: {},
        shell: { ansible_user: "false" },
        sftp: {},
        code: {},
        "code-agent": buildAgentVariables("code"),
        "code-password": { ansible_user: "code", ...password },
        "bastion-expired": buildProxyVariables("expired"),
        "bastion-quiet": buildProxyVariables("nobody", "-q -o BatchMode=yes"),
        "bastion-closed": buildProxyVariables("sftp"),
        "jump-expired": { ansible_user: "ops", ansible_ssh_extra_args: `-J expired@${host.address}` },
      };
      const { outputs, connections } = await runLoginAttempts(hosts, "-c", transport);
      const matchText = (pattern: RegExp) => expect.stringMatching(pattern);
      expect(outputs).toEqual({
        expired: matchText(/Server message: "Your account has expired/),
        "expired-password": matchText(/Server message: "Your account has expired/),
        banned: matchText(/hung up on the login of banned@\S+ Check .*PAM/),
        stale: matchText(/Your password has expired/),
        disabled: matchText(/This account is currently not available/),
        shell: matchText(/gave it no shell \(exit status 1\)/),
        sftp: matchText(/sftp connections only/),
        code: matchText(/accepted the key, and then required a second factor/),
        "code-agent": matchText(/accepted the key, and then required a second factor/),
        "code-password": matchText(/accepted the key, and .*required a second factor/),
        "bastion-expired": matchText(/ProxyCommand.*Your account has expired/),
        "bastion-quiet": matchText(/ProxyCommand.*Permission denied/),
        "bastion-closed": matchText(/ProxyCommand.*administratively prohibited/),
        "jump-expired": matchText(/jump host.*Your account has expired/),
      });
      expect(connections).toBe(Object.keys(hosts).length);
    });

    test("two factors are given in the order that the host wants", async () => {
      const hosts = {
        "password-first": password,
        agent: { ...buildAgentVariables("password-first"), ...password },
        twice: password,
      };
      const { outputs } = await runLoginAttempts(hosts, "-c", transport);
      expect(outputs).toEqual({
        "password-first": "password-first",
        agent: "password-first",
        twice: "twice",
      });
    });

    test("/etc/nologin is final and quoted, while a host that is still booting is tried again", async () => {
      try {
        await host.write("/etc/nologin", "Back at noon.\n");
        expect(await runLoginAttempts({ ops: {} }, "-c", transport)).toMatchObject({
          outputs: { ops: expect.stringContaining('Server message: "Back at noon."') },
          connections: 1,
        });
        await host.configureSshd("UsePAM no", ...SSHD);
        expect(await runLoginAttempts({ pw: {} }, "-c", transport)).toMatchObject({
          outputs: { pw: expect.stringContaining('Server message: "Back at noon."') },
          connections: 1,
        });
        await host.configureSshd(...SSHD, ...ACCOUNTS);
        await host.run("rm /etc/nologin; systemd-tmpfiles --create --boot systemd-nologin.conf");
        const before = await connections();
        const booting = runLoginAttempts({ ops: {} }, "-c", transport, "--connect-retries", "10");
        await waitUntil(async () => (await connections()) > before + 1);
        await host.run("rm /run/nologin");
        expect((await booting).outputs).toEqual({ ops: "ops" });
      } finally {
        await host.run("rm -f /etc/nologin /run/nologin");
      }
    });

    test("Dropbear gives a shell to a key or a password", async () => {
      const port = String(2200 + transports.indexOf(transport));
      await host.run(
        `dropbearconvert openssh dropbear /etc/ssh/ssh_host_ed25519_key /root/key; dropbear -r /root/key -p ${port} </dev/null >/dev/null 2>&1`,
      );
      const hosts = {
        ops: { ansible_port: port },
        pw: { ansible_port: port, ansible_ssh_private_key_file: "", ...password },
      };
      const { outputs } = await runLoginAttempts(hosts, "-c", transport);
      expect(outputs).toEqual({ ops: "ops", pw: "pw" });
    });
  });

  test("an account that PAM exempts from the second factor logs in with its key alone", async () => {
    expect((await runLoginAttempts({ exempt: {}, agent: buildAgentVariables("exempt") })).outputs).toEqual({
      exempt: "exempt",
      agent: "exempt",
    });
  });

  test("with --connect-retries, a disconnect without a reason is retried, and an explicit rejection is not", async () => {
    expect((await runLoginAttempts({ banned: {}, expired: {} }, "--connect-retries", "3")).connections).toBe(
      4 + 1,
    );
  });

  test("the hosts behind a ProxyCommand's bastion share its authentication failure", async () => {
    const hosts = Object.fromEntries(
      Array.from({ length: 40 }, (_, n) => [`web${n}`, buildProxyVariables("expired")]),
    );
    const { outputs, connections } = await runLoginAttempts(hosts);
    expect(new Set(Object.values(outputs))).toEqual(
      new Set([expect.stringContaining("account has expired")]),
    );
    expect(connections).toBeLessThan(20);
  });

  test("a second factor that is never approved is named, and not asked for again", async () => {
    await host.configureSshd("LoginGraceTime 6", ...SSHD, ...ACCOUNTS);
    const shortKeepalive = {
      ansible_user: "push",
      ansible_connection: "openssh",
      ansible_ssh_extra_args: "-o ServerAliveInterval=5 -o ServerAliveCountMax=1",
      ...password,
    };
    const named = expect.stringContaining("required a second factor that was not provided");
    expect(await runLoginAttempts({ push: {}, impatient: shortKeepalive })).toEqual({
      outputs: { push: named, impatient: named },
      connections: 2,
    });
  });

  test("ssh2 prefers post-quantum key exchange to the classical ones that a host lists first", async () => {
    await host.configureSshd(
      "KexAlgorithms ecdh-sha2-nistp256,curve25519-sha256,mlkem768x25519-sha256",
      "LogLevel DEBUG1",
      ...SSHD,
    );
    expect((await runLoginAttempts({ ops: {} }, "-c", "ssh2")).outputs).toEqual({ ops: "ops" });
    const log = await host.run("journalctl --sync; journalctl -u ssh");
    expect(log.match(/(?<=kex: algorithm: )\S+/g)).toEqual(["mlkem768x25519-sha256"]);
  });

  test("a host that accepts only sntrup761 key exchange is reached with OpenSSH, with a note", async () => {
    await host.configureSshd("KexAlgorithms sntrup761x25519-sha512@openssh.com", ...SSHD);
    const behind = { ansible_user: "pw", ansible_ssh_extra_args: `-J ops@${host.address}` };
    const { outputs } = await runLoginAttempts({ ops: {}, behind });
    expect(outputs).toEqual({ ops: "ops", behind: "pw" });
    expect((await fleet.hostwave(["status", "last"])).stdout).toMatch(/OpenSSH, because .* algorithms/);
    expect((await runLoginAttempts({ ops: {} }, "-c", "ssh2")).outputs.ops).toMatch(
      /No algorithm in common.*-c openssh/,
    );
  });
});
