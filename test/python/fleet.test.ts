import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { getTestAnsible } from "../fleet/ansible.ts";
import { startTestFleet } from "../fleet/fleet.ts";

const MODULE = `
import os
from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({"needs": {}})
if not os.path.exists(module.params["needs"]):
    module.fail_json(msg="not yet")
module.exit_json(changed=True, text="x" * 2000000, host=os.environ["HOSTWAVE_HOST"])
`;

test("a module runs in the background, is retried without Ansible on an emptied host, and is stored once", async () => {
  await using fleet = await startTestFleet({ hosts: 2, workers: 0 });
  await fleet.startWorker({ env: { PATH: "/absent" } });
  await fleet.write("library/needy.py", MODULE);
  const { env } = getTestAnsible();
  const call = ["run", "all", "-m", "needy", "-a", `needs=${join(fleet.dir, "ready")}`];
  const runAndGetHosts = async (args: string[], options = {}) =>
    JSON.parse((await fleet.hostwave([...args, "--json"], options)).stdout).hosts;

  expect(await fleet.hostwave(call)).toMatchObject({
    code: 5,
    stderr: expect.stringContaining("no Ansible here"),
  });
  expect((await runAndGetHosts(call, { env })).web002).toMatchObject({
    state: "failed",
    result: { msg: "not yet" },
  });
  await fleet.write("ready", "");
  rmSync(join(fleet.sshd.home, ".hostwave"), { recursive: true, maxRetries: 5 });
  const done = { state: "ok", result: { host: "web002", text: "x".repeat(2_000_000) } };
  expect((await runAndGetHosts(["retry", "last"])).web002).toMatchObject(done);

  const run = (await fleet.hostwave([...call, "-B", "60", "-d"], { env })).stdout.trim();
  await fleet.hostwave(["attach", run]);
  expect(
    (await runAndGetHosts(["run", "all", "-m", "async_status", "-a", `jid=${run}`])).web002,
  ).toMatchObject(done);
  expect(await fleet.redis.command("KEYS", "hostwave:file:*:runs")).toHaveLength(2);
});
