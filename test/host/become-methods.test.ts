import { createHash, randomBytes } from "node:crypto";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { waitUntil } from "../fleet/wait-until.ts";
import { startSystemdFleet } from "../systemd-hosts/fleet.ts";
import { systemdHostsSkipReason } from "../systemd-hosts/hosts.ts";

describe.skipIf(systemdHostsSkipReason)("on a systemd host", () => {
  let fleet: Awaited<ReturnType<typeof startSystemdFleet>>;
  let host: (typeof fleet.hosts)[number];
  beforeAll(async () => {
    fleet = await startSystemdFleet();
    [host] = fleet.hosts;
    await host.install("opendoas", "sudo-rs");
    await host.run("echo root:sesame | chpasswd");
    await host.write("/etc/doas.conf", "permit nopass ops\npermit pw\n", 0o400);
  });
  afterEach(() => host.run("rm -f /etc/sudoers.d/zz"));
  afterAll(() => fleet[Symbol.asyncDispose]());

  const writeSudoers = (text: string) => host.write("/etc/sudoers.d/zz", `${text}\n`, 0o440);

  /** Runs a command, and gives the host's result. */
  async function runCommand(flags: string, command: string[] | string, password?: string) {
    const words = [...flags.split(/ (?=-)/), ...(password === undefined ? [] : ["-K"])];
    const task = typeof command === "string" ? ["--", command] : command;
    const { stdout } = await fleet.hostwave(["run", "all", "--json", ...words, ...task], {
      stdin: `${password}\n`,
    });
    return JSON.parse(stdout).hosts.h1;
  }

  const expectedOutput = (stdout: string) => ({ state: "ok", result: { stdout } });
  const expectedRejection = (code: string, message: RegExp) => ({
    started: false,
    error: { code, message: expect.stringMatching(message) },
  });
  const PW = "-b -eansible_user=pw";

  test.each([
    ["su", `${PW} --become-method=su`, "sesame"],
    ["doas with no password", "-b --become-method=doas", undefined],
    ["doas with a password", `${PW} -eansible_become_method=community.general.doas`, "secret"],
    ["sudo-rs", `${PW} --become-exe=sudo-rs`, "secret"],
    ["su through sudo", "-b --become-method=su --become-exe=sudo su", undefined],
  ])("%s runs a job as root", async (_, flags, password) => {
    expect(await runCommand(flags, "id -un; echo ~", password)).toMatchObject(expectedOutput("root\n/root"));
  });

  test.each([
    ["su", "wrong", "become_password_wrong"],
    ["su", undefined, "become_password_missing"],
    ["doas", "wrong", "become_password_wrong"],
    ["doas", undefined, "become_password_missing"],
  ])("%s with the password %j is refused as %s", async (method, password, code) => {
    const result = await runCommand(`${PW} --become-method=${method}`, "true", password);
    expect(result).toMatchObject(expectedRejection(code, new RegExp(`^${method} `)));
  });

  test("ansible.cfg names a method's program and flags, and a host variable wins over it", async () => {
    const sections =
      "[privilege_escalation]\nbecome_exe=absent\n[doas_become_plugin]\nexecutable=/usr/bin/doas\n";
    const env = { ANSIBLE_CONFIG: await fleet.write("become.cfg", sections), ANSIBLE_BECOME_METHOD: "doas" };
    const readUserName = async (...flags: string[]) =>
      (await fleet.hostwave(["run", "all", "-bo", ...flags, "-a", "printenv DOAS_USER"], { env })).stdout;
    expect(await readUserName()).toContain("(stdout) ops");
    expect(await readUserName("-e", "ansible_become_method=sudo")).toContain("absent is not installed");
  });

  test("become flags reach the program, and a preserved HOME does not get root's files", async () => {
    await host.run("echo 'export FROM_PROFILE=yes' >>/root/.profile; rm -rf ~pw/.hostwave");
    const show = 'echo "$FROM_PROFILE $HOME"';
    expect(await runCommand(`${PW} --become-flags=-Sni`, show, "secret")).toMatchObject(
      expectedOutput("yes /root"),
    );
    expect(await runCommand(`${PW} --become-flags=-E`, show, "secret")).toMatchObject(
      expectedOutput(" /home/pw"),
    );
    expect(await host.run("ls -A ~pw")).not.toContain(".hostwave");
    const login = await runCommand(`${PW} --become-method=su --become-flags=-`, show, "sesame");
    expect(login).toMatchObject(expectedOutput("yes /root"));
  });

  test.each([
    ["ssh2", "use_pty"],
    ["openssh", "!use_pty"],
  ])(
    "under requiretty, %s with %s carries any bytes both ways, and sends the exit notification",
    async (transport, pty) => {
      await writeSudoers(`Defaults requiretty, ${pty}`);
      const flags = `${PW} -c${transport} -P600 --become-user=ops`;
      const bytes = Buffer.concat([Buffer.from("\n~."), randomBytes(300_000)]);
      const script = Buffer.concat([
        Buffer.from('#!/bin/sh\nsleep 0.3; tail -n +3 "$0" | sha1sum; exit\n'),
        bytes,
      ]);
      const file = await fleet.write("script", script);
      const digest = createHash("sha1").update(bytes).digest("hex");
      expect((await runCommand(flags, ["-m", "script", "-a", file], "secret")).result.stdout).toContain(
        digest,
      );
      expect(await runCommand(flags, "printf 'a\\r\\003\\n\\tb'; tty >&2", "secret")).toMatchObject({
        result: { stdout: "a\r\x03\n\tb", stderr: "not a tty" },
      });
    },
  );

  test("under requiretty, a login that gets no terminal is told so", async () => {
    await writeSudoers("Defaults requiretty");
    await host.configureSshd("Match User pw\nPermitTTY no");
    for (const transport of ["ssh2", "openssh"]) {
      const result = await runCommand(`${PW} --fresh-login -c${transport}`, "true", "secret");
      expect(result).toMatchObject(expectedRejection("become_failed", /must have a tty.*PermitTTY/));
    }
  });

  test("a slow sudo times out after -T, and the error names sudo", async () => {
    await host.write("/usr/local/bin/slow-sudo", '#!/bin/sh\nsleep 600\nexec sudo "$@"\n', 0o755);
    await runCommand("-T2", "true");
    const result = await runCommand("-b --become-exe=slow-sudo -T2", "true");
    expect(result).toMatchObject(expectedRejection("become_timeout", /^sudo timed out.* 2 s.*-T/));
  });

  test("each run asks sudo again, also when its rule is for a group that the user has left", async () => {
    await host.run("useradd -m -G sudo -p '*' leaver; cp -r ~ops/.ssh ~leaver; chown -R leaver ~leaver");
    const readUserName = () => runCommand("-b -eansible_user=leaver", "id -un");
    await writeSudoers("leaver ALL=(ALL) NOPASSWD: ALL");
    expect(await readUserName()).toMatchObject(expectedOutput("root"));
    await writeSudoers("");
    expect(await readUserName()).toMatchObject({ state: "failed", started: false });
    await writeSudoers("%sudo ALL=(ALL) NOPASSWD: ALL");
    expect(await readUserName()).toMatchObject(expectedOutput("root"));
    await host.run("gpasswd -d leaver sudo");
    expect(await readUserName()).toMatchObject({ state: "failed", started: false });
  });

  test("--fresh-login sees a new group, as do later runs, and a running job goes on", async () => {
    const waiting = runCommand("-P600", "touch up; until [ -e go ]; do sleep 0.1; done; id -Gn");
    await waitUntil(async () => (await host.run("ls ~ops")).includes("up"));
    await host.run("gpasswd -a ops games");
    expect(await runCommand("-P1", "id -Gn")).toMatchObject(expectedOutput("ops"));
    expect(await runCommand("--fresh-login", "id -Gn")).toMatchObject(expectedOutput("ops games"));
    expect(await runCommand("-P1", "id -Gn; touch go")).toMatchObject(expectedOutput("ops games"));
    expect(await waiting).toMatchObject(expectedOutput("ops"));
  });

  test("a job directory that root makes for the login is private, whatever PAM does to the umask", async () => {
    await writeSudoers("Defaults umask=007, umask_override");
    expect(await runCommand("-b -ehostwave_job_dir=/var/tmp/a/jobs", "true")).toMatchObject({ state: "ok" });
    expect(await host.run("cd /var/tmp; stat -c '%a %U' a a/jobs a/jobs/*")).toBe(
      "700 ops\n700 ops\n700 root",
    );
  });
});
