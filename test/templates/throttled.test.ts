import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { startTestFleet } from "../fleet/fleet.ts";

const SUSPENDED_MILLIS = 450;
const RUNNING_MILLIS = 10;

/** Gives the process `pid` about 2% of a core, as a container's CPU quota would, for `durationMillis`. */
async function throttleProcess(pid: number, durationMillis: number): Promise<void> {
  for (let elapsed = 0; elapsed < durationMillis; elapsed += SUSPENDED_MILLIS + RUNNING_MILLIS) {
    process.kill(pid, "SIGSTOP");
    await sleep(SUSPENDED_MILLIS);
    process.kill(pid, "SIGCONT");
    await sleep(RUNNING_MILLIS);
  }
}

test("a step that a throttled worker evaluates for longer than the time limit succeeds", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  const msg = "{% for i in range(6000) %}{% for j in range(1000) %}{% endfor %}{% endfor %}done";
  const tasks = [{ shell: fleet.executionLog.append }, { debug: { msg } }];
  const playbook = await fleet.write(
    "site.yml",
    JSON.stringify([{ hosts: "all", gather_facts: false, tasks }]),
  );
  const run = await (await fleet.connect()).play({ playbook, inventory: fleet.inventory });
  for await (const { type } of run.events()) if (type === "step") break;

  await throttleProcess(fleet.workers[0].child.pid, 11_000);
  expect((await run.status()).finishedAt, "the step must outlast the throttling").toBeFalsy();
  const { hosts } = await run.wait();
  expect(hosts.web001).toMatchObject({ state: "ok", steps: [{}, { result: { msg: "done" } }] });
});
