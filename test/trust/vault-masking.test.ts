import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Fleet, Run } from "#controller/api/fleet";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { encryptVault } from "../inventory/encrypt.ts";

const VAULT = { token: "tok-e7c1d09a", pin: 731905528461, user_key: "key-5be2f6" };

let testFleet: TestFleet;
let fleet: Fleet;
let options: { inventory: string; extraVars: string; vaultPassword: string };

beforeAll(async () => {
  testFleet = await startTestFleet({ hosts: 1 });
  fleet = await testFleet.connect();
  const vaultFile = await testFleet.write(
    "vault.yml",
    encryptVault(`${JSON.stringify(VAULT).slice(0, -1)}, "ratio": 2.0}`),
  );
  options = { inventory: testFleet.inventory, extraVars: `@${vaultFile}`, vaultPassword: "pw" };
});
afterAll(() => testFleet?.[Symbol.asyncDispose]());

async function startPlay(tasks: object[], more = {}): Promise<Run> {
  const playbook = await testFleet.write(
    "site.yml",
    JSON.stringify([{ hosts: "all", gather_facts: false, tasks }]),
  );
  return fleet.play({ ...options, playbook, ...more });
}

async function readLogs(run: Run, logOptions = {}): Promise<string> {
  return Buffer.concat(await Array.fromAsync(run.logs("web001", logOptions))).toString();
}

function findValuesInRedis(): unknown[] {
  const directory = join(testFleet.redis.dir, "appendonlydir");
  const stored = readdirSync(directory)
    .map((name) => readFileSync(join(directory, name), "latin1"))
    .join("");
  expect(stored).toContain("********");
  return Object.values(VAULT).filter((value) => stored.includes(String(value)));
}

test("a play's vault values reach the host and its registered variables, but neither results, logs nor Redis", async () => {
  const dest = join(testFleet.dir, "written");
  const run = await startPlay(
    [
      { shell: "echo token={{ token }}; echo pin={{ pin }} >&2", register: "printed" },
      { shell: "echo {{ token }}", async: 60, poll: 0, register: "job" },
      {
        async_status: { jid: "{{ job.ansible_job_id }}" },
        register: "status",
        until: "status.finished",
        retries: 100,
        delay: 0.05,
      },
      {
        copy: {
          dest,
          content: "{{ printed.stdout }} {{ status.stdout }} {{ pin }} {{ pin is integer }} {{ ratio }}",
        },
      },
      { debug: { msg: "{{ {user_key: pin} }}" } },
    ],
    { diff: true },
  );
  const { hosts } = await run.wait();
  expect(hosts.web001.steps.at(-1).result.msg).toEqual({ "********": "********" });
  expect(readFileSync(dest, "utf8")).toBe(`token=${VAULT.token} ${VAULT.token} ${VAULT.pin} True 2.0`);
  expect(await readLogs(run)).toMatch(/^token=\*{12}\n/);
  expect(await readLogs(run, { stream: "stderr" })).toBe("pin=************\n");
  expect(findValuesInRedis()).toEqual([]);
});

test("the output that is read from the host is masked, while the job runs and after it was cut", async () => {
  const latch = join(testFleet.dir, "latch");
  const shell = `seq 1000; echo {{ token }}; seq 1000; until test -e ${latch}; do sleep 0.05; done`;
  const run = await startPlay([{ shell }], { maxOutput: 1024 });
  await waitUntil(async () => (await readLogs(run)).includes("1000\n************\n1\n"));
  await testFleet.write("latch", "");
  await run.wait();
  expect(await readLogs(run, { full: true })).toContain("1000\n************\n1\n");
});

test("an ad hoc command's vault values are masked, also when another run asks for its result", async () => {
  const run = await fleet.launch({
    ...options,
    pattern: "all",
    module: "shell",
    args: "echo {{ token }} {{ pin }}",
  });
  expect((await run.wait()).hosts.web001.result.stdout).toBe("******** ********");
  expect(await readLogs(run)).toBe("************ ************\n");
  const query = await fleet.launch({
    inventory: options.inventory,
    pattern: "all",
    module: "async_status",
    args: `jid=${run.id}`,
  });
  expect((await query.wait()).hosts.web001.result.stdout).toBe("******** ********");
  expect(findValuesInRedis()).toEqual([]);
});
