import { afterAll, beforeAll, expect, test } from "vitest";
import type { Fleet, Run, SavedJobs } from "#controller/api/fleet";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";

const PARAMETERS = { version: { type: "string", pattern: "[0-9.]+", default: "1" } };

let fleet: TestFleet;
let library: Fleet;

beforeAll(async () => {
  fleet = await startTestFleet({ hosts: 3 });
  library = await fleet.connect();
});
afterAll(() => fleet?.[Symbol.asyncDispose]());

function writeJob(job: object): Promise<string> {
  return fleet.write("jobs.yml", JSON.stringify({ jobs: { deploy: { inventory: "hosts.ini", ...job } } }));
}

function writePlaybook(tasks: object[], keywords: object = {}): Promise<string> {
  return fleet.write(
    "deploy.yml",
    JSON.stringify([{ hosts: "all", gather_facts: false, tasks, ...keywords }]),
  );
}

async function openJob(job: object): Promise<SavedJobs> {
  return library.jobs(await writeJob(job));
}

async function runToFailure(job: object, request: object = {}): Promise<Run> {
  const run = await (await openJob(job)).start("deploy", request);
  expect((await run.wait()).counts.failed).toBeGreaterThan(0);
  return run;
}

test("a resume awaits approvers that were added after its run, and runs once when approved", async () => {
  await writePlaybook([{ shell: `${fleet.executionLog.append}; [ {{ version }} = 2 ]` }]);
  const job = {
    playbook: "deploy.yml",
    parameters: PARAMETERS,
    batches: "1,100%",
    maxFail: 3,
    lock: "deploy",
  };
  const run = await runToFailure(job);
  await writeJob({ ...job, approvers: ["board"] });

  const { stdout } = await fleet.hostwave(["retry", run.id, "--resume", "-e", "version=2", "-d"]);

  const retry = await library.getRun(stdout.trim());
  expect(await retry.wait()).toMatchObject({ state: "paused", pause: { code: "approval" } });
  expect(fleet.executionLog.starts()).toEqual({ web001: 1, web002: 1, web003: 1 });
  await fleet.workers[0].kill();
  await retry.approve({ by: "board" });
  await fleet.startWorker();
  expect((await retry.wait({ until: "finished" })).counts).toEqual({ ok: 3 });
  expect(fleet.executionLog.starts()).toEqual({ web001: 2, web002: 2, web003: 2 });
});

test("a retry is refused where a start of the job could not do the same", async () => {
  await writePlaybook([{ command: "false" }]);
  const job = { playbook: "deploy.yml", parameters: PARAMETERS };
  const run = await runToFailure(job, { diff: true });

  for (const [change, message] of [
    [{ limit: "web001" }, "no longer has the hosts web[002-003]"],
    [{ check: true }, "runs in check mode"],
    [{ diff: false }, "has diff: false"],
    [{ window: "Sun 02:00-03:00 UTC" }, "the window of the job deploy has changed"],
    [{ lock: "deploy" }, "the lock of the job deploy has changed"],
    [{ playbook: undefined, pattern: "all", command: "true" }, "the command or playbook"],
    [{ parameters: { version: { type: "string", choices: ["2"] } } }, 'must be one of "2"'],
  ] as const) {
    await writeJob({ ...job, ...change });
    await expect(run.retry()).rejects.toThrow(message);
  }
  await writeJob({ ...job, limit: "web001" });
  await expect(run.retry({ limit: "web001", extraVars: "ansible_user=root" })).rejects.toThrow(
    "no parameter",
  );
  const jobsFile = await fleet.write("empty.yml", "jobs: {}");
  await expect(run.retry({ jobsFile })).rejects.toMatchObject({ code: "job_not_found" });
  expect((await run.status()).retries).toBeUndefined();

  expect((await (await run.retry({ limit: "web001" })).wait()).total).toBe(1);
});

test("a retry keeps the hosts that add_host created", async () => {
  const addHost = { add_host: { name: "added", groups: "late", ansible_connection: "local" } };
  const plays = [
    { hosts: "web001", gather_facts: false, tasks: [addHost] },
    { hosts: "late", gather_facts: false, tasks: [{ fail: {} }] },
  ];
  await fleet.write("deploy.yml", JSON.stringify(plays));
  const run = await runToFailure({ playbook: "deploy.yml" });

  expect(Object.keys((await (await run.retry()).wait()).hosts)).toEqual(["added"]);
});

test("a start cannot turn on diffs that its job turns off", async () => {
  const jobs = await openJob({ pattern: "all", command: "true", diff: false });

  await expect(jobs.start("deploy", { check: true, diff: true })).rejects.toThrow("has diff: false");
});

test.for([
  ["task", { pattern: "all", module: "command", args: "echo {{ release }} {{ 1000000 | random }}" }],
  ["play", { playbook: "deploy.yml" }],
] as const)(
  "a %s starts from its preview only while nothing that it uses has changed",
  async ([, target]) => {
    const job = { ...target, limit: "web001", approvers: ["board"], parameters: PARAMETERS, deadline: "+1h" };
    async function writeInputs(): Promise<void> {
      await writeJob(job);
      await writePlaybook([{ command: "echo {{ release }}" }]);
      await fleet.write("group_vars/all.yml", `{ release: 1, unused: ${performance.now()} }`);
    }
    await writeInputs();
    const jobs = await openJob(job);
    const { previewToken, needsApproval } = await jobs.preview("deploy");
    expect(needsApproval).toBe(true);

    for (const change of [
      () => writeJob({ ...job, limit: undefined }),
      () => writeJob({ ...job, approvers: undefined }),
      () => fleet.write("group_vars/all.yml", "{ release: 2 }"),
      () => fleet.write("group_vars/all.yml", "{ release: 1, ansible_become: true }"),
      () => ("playbook" in job ? writePlaybook([{ command: "id" }]) : writeJob({ ...job, args: "id" })),
    ]) {
      await change();
      await expect(jobs.start("deploy", { previewToken })).rejects.toMatchObject({ code: "preview_changed" });
      await writeInputs();
    }
    await expect(jobs.start("deploy", { previewToken, parameters: { version: "2" } })).rejects.toMatchObject({
      code: "preview_changed",
    });

    const run = await jobs.start("deploy", { previewToken });
    expect(await run.status()).toMatchObject({ total: 1, pause: { code: "approval" } });
    await run.reject();
  },
);

test("a shuffled play starts in the order of its preview", async () => {
  await writePlaybook([{ debug: {} }], { order: "shuffle", serial: 1 });
  const jobs = await openJob({ playbook: "deploy.yml" });
  const { previewToken, hosts } = await jobs.preview("deploy");

  const summary = await (await jobs.start("deploy", { previewToken })).wait();

  expect(Object.keys(summary.hosts)).toEqual(hosts.map(({ host }) => host));
});
