import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findAnsible, type Installation } from "#ansible/installation/installation";
import { getTestAnsible } from "../fleet/ansible.ts";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { runJsonCommand, writePlay } from "../play/run-tasks.ts";

const PASSWORD = 'pâss"word-4711';
const LOGIN_MODULE = `from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({"password": {"no_log": True}})
module.no_log_values.add("session-" + "0815")
module.exit_json(url="db://" + module.params["password"], session="session-" + "0815")
`;

/** Installs a copy of the tests' Ansible as version 2.99, whose modules mask nothing. */
async function installFutureAnsible(fleet: TestFleet, { hasSecretRegistry = false }) {
  const { packageDir, python } = (await findAnsible({ env: getTestAnsible().env })) as Installation;
  const copy = join(fleet.dir, "future/ansible");
  for (const name of ["__init__.py", "release.py", "config", "module_utils"])
    cpSync(join(packageDir, name), join(copy, name), { recursive: true });
  writeFileSync(join(copy, "release.py"), "__version__ = '2.99.0'\n__author__ = __codename__ = ''\n");
  const basic = join(copy, "module_utils/basic.py");
  appendFileSync(basic, "\nremove_values = lambda value, secrets: value\n");
  if (hasSecretRegistry) {
    mkdirSync(join(copy, "module_utils/_internal"), { recursive: true });
    writeFileSync(
      join(copy, "module_utils/_internal/_secrets.py"),
      "class _secret_masker:\n    _secrets = set()\n",
    );
    appendFileSync(basic, "import ansible.module_utils._internal._secrets\n");
  }
  // It records each start of the runner on the controller.
  const probeLog = join(fleet.dir, "probes");
  const wrapper = `#!/bin/sh\n[ "$1" = -c ] || echo >> ${probeLog}\nexec ${python} "$@"\n`;
  await fleet.write(
    "future/sitecustomize.py",
    `import sys\nsys.executable = "${fleet.dir}/future/python3"\n`,
  );
  const program = await fleet.write(
    "future/bin/ansible",
    `#!${await fleet.write("future/python3", wrapper, 0o755)}\n`,
    0o755,
  );
  Object.assign(fleet.env, { HOSTWAVE_ANSIBLE: program, PYTHONPATH: join(fleet.dir, "future") });
  await fleet.write("library/login.py", LOGIN_MODULE);
  return { countProbes: () => (existsSync(probeLog) ? readFileSync(probeLog).length : 0) };
}

test("where modules leave masking to the controller, reports are masked and variables are real", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  const { countProbes } = await installFutureAnsible(fleet, { hasSecretRegistry: true });
  const login = { password: "{{ password }}" };
  await writePlay(
    fleet,
    [
      { login, register: "direct" },
      { login, async: 60, poll: 0, register: "job" },
      {
        async_status: { jid: "{{ job.ansible_job_id }}" },
        register: "polled",
        until: "polled.finished",
        retries: 200,
        delay: 0.1,
      },
      {
        assert: {
          that: [
            "direct.url == 'db://' ~ password",
            "polled.url == direct.url",
            "direct.session | length == 12",
          ],
        },
      },
      { debug: { var: "direct" } },
    ],
    { vars: { password: PASSWORD } },
  );
  const play = await runJsonCommand(fleet, "play", "site.yml");
  expect(play.code, play.text).toBe(0);
  expect(play.hosts.web001.steps[0].result).toMatchObject({ url: "db://********", session: "********" });
  const adHoc = await runJsonCommand(
    fleet,
    "run",
    "all",
    "-m",
    "login",
    "-a",
    JSON.stringify({ password: PASSWORD }),
  );
  expect(adHoc.hosts.web001.result).toMatchObject({ url: "db://********", session: "********" });
  expect(play.text + JSON.stringify(adHoc.hosts)).not.toMatch(/word-4711|session-0815/);
  expect(countProbes()).toBe(1);

  const jobs = join(fleet.sshd.home, ".hostwave/jobs");
  const outputs = readdirSync(jobs).filter((name) => name.endsWith(".out"));
  expect(outputs).toHaveLength(3);
  for (const name of outputs) expect(readFileSync(join(jobs, name), "utf8")).not.toContain("word-4711");
});

test("an untested Ansible that fails the masking probe has its modules refused, and commands still run", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  await installFutureAnsible(fleet, {});
  await writePlay(fleet, [{ shell: fleet.executionLog.append }, { login: { password: PASSWORD } }]);
  for (const args of [
    ["play", "site.yml"],
    ["run", "all", "-m", "login", "-a", "password=secret"],
  ]) {
    const { code, stderr } = await fleet.hostwave(args);
    expect(code).not.toBe(0);
    expect(stderr).toMatch(/ansible-core 2\.99\.0 .* no_log arguments are not masked/s);
  }
  expect(fleet.executionLog.lines()).toEqual([]);
  expect((await fleet.hostwave(["run", "all", "--", "true"])).code).toBe(0);
});
