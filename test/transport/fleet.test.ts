import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { copyFile, readFile, writeFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { startDetachedRun } from "../cli/operator.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { makeKey, readPublicKey } from "../fleet/keys.ts";
import { startSshd } from "../fleet/sshd.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { transports } from "./dialer.ts";

test("two workers reach 200 hosts behind a jump host with MaxStartups 10:30:100", async () => {
  await using bastion = await startSshd({ config: ["MaxStartups 10:30:100"] });
  await using fleet = await startTestFleet({ hosts: 200, workers: 2 });
  const config = `${bastion.dir}/ssh_config`;
  await writeFile(
    config,
    `Host bastion
       HostName 127.0.0.1
       Port ${bastion.port}
       IdentityFile ${bastion.keyFile}
       UserKnownHostsFile ${bastion.knownHosts}
     Host 127.0.1.*
       ProxyJump bastion`,
  );
  const { stdout, stderr } = await fleet.hostwave([
    "run",
    "all",
    "-y",
    "-m",
    "ping",
    "--json",
    "--ssh-config",
    config,
  ]);
  expect(stdout, stderr).not.toBe("");
  expect(JSON.parse(stdout).counts).toMatchObject({ ok: 200 });
  expect(bastion.logins()).toBeGreaterThan(0);
  expect(bastion.logins()).toBeLessThanOrEqual(4);
});

test("a killed worker leaves no ssh process behind", async () => {
  await using fleet = await startTestFleet({ hosts: 2 });
  const masters = () =>
    String(execFileSync("ps", ["-Aww", "-o", "args="])).includes(`IdentityFile=${fleet.sshd.keyFile}`);
  expect((await fleet.hostwave(["run", "all", "-c", "openssh", "-m", "ping"])).code).toBe(0);
  expect(masters()).toBe(true);
  await fleet.workers[0]?.kill();
  await expect.poll(masters, { timeout: 60_000 }).toBe(false);
});

test("a certificate beside the key makes the run use OpenSSH, and say so", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  const { sshd } = fleet;
  const authority = await makeKey(`${fleet.dir}/authority`);
  execFileSync("ssh-keygen", ["-q", "-s", authority, "-I", "test", "-n", sshd.user, `${sshd.keyFile}.pub`]);
  await writeFile(`${sshd.dir}/authorized_keys`, `cert-authority ${readPublicKey(authority)}\n`);
  const { code, stderr } = await fleet.hostwave(["run", "all", "-m", "ping"]);
  expect(stderr).toMatch(/system's OpenSSH, because .*certificates/);
  expect(code).toBe(0);
});

test("a host key that one worker accepted as new is enforced by a worker that never connected to the host", async () => {
  await using fleet = await startTestFleet({ hosts: 1, vars: { ansible_ssh_common_args: "" }, workers: 0 });
  const ping = async (home) => {
    const worker = await fleet.startWorker({ env: { HOME: `${fleet.dir}/${home}` } });
    const flags = ["--host-key-checking", "accept-new", "--json"];
    const { stdout } = await fleet.hostwave(["run", "all", "-m", "ping", ...flags]);
    worker.child.kill("SIGTERM");
    await worker.finished;
    return JSON.parse(stdout).hosts.web001;
  };
  expect(await ping("first")).toMatchObject({ state: "ok" });

  await fleet.sshd.stop();
  const other = await makeKey(`${fleet.dir}/other`);
  await copyFile(other, fleet.sshd.hostKeyFile);
  await copyFile(`${other}.pub`, `${fleet.sshd.hostKeyFile}.pub`);
  await fleet.sshd.start();
  expect(await ping("second")).toMatchObject({ started: false, error: { code: "host_key_changed" } });
});

test("a host that is down shows its last error and its next try, until it is back", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  await fleet.sshd.stop();
  const job = `until [ -e ${fleet.dir}/gate ]; do sleep 0.2; done`;
  const run = await (await fleet.connect()).getRun(
    await startDetachedRun(fleet, ["all", "--connect-retries", "20", "--", job]),
  );
  await waitUntil(async () => (await run.host("web001")).nextTryAt);

  expect(await run.host("web001")).toMatchObject({
    state: "launching",
    started: false,
    error: { code: "connection_refused" },
  });
  for (const command of ["status", "results"]) {
    expect((await fleet.hostwave([command, run.id])).stdout).toMatch(
      /web001.*Connection refused.*\s+The next try is/,
    );
  }
  await fleet.sshd.start();
  await waitUntil(async () => (await run.status()).counts.running);
  expect(Object.keys(await run.host("web001")).filter((key) => /error|nextTryAt/.test(key))).toEqual([]);
});

test.for(transports)(
  "over %s, a large file reaches a host that allows one session on a connection",
  async (transport) => {
    await using fleet = await startTestFleet({ hosts: 1, sshd: { config: ["MaxSessions 1"] } });
    const bytes = randomBytes(300_000);
    const args = `src=${await fleet.write("large", bytes)} dest=${fleet.dir}/copy`;
    const { code, stdout } = await fleet.hostwave(["run", "all", "-c", transport, "-m", "copy", "-a", args]);
    expect(code, stdout).toBe(0);
    expect((await readFile(`${fleet.dir}/copy`)).equals(bytes)).toBe(true);
  },
);
