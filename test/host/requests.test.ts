import { hash, randomBytes } from "node:crypto";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Client, createJobFile } from "./client.ts";
import { recordWrites } from "./connection.ts";
import { createMachine } from "./machine.ts";

const code = Buffer.from("code\n");
const cached = [{ ...createJobFile(code), hash: hash("sha256", code) }];
const script = {
  text: `echo >>executions; cat "$hw_files.0" "\${hw_job%/*}/cache/${cached[0].hash}"`,
  files: [createJobFile(Buffer.from("it's 100%\n"))],
  cached,
};

async function createRecordingClient() {
  const machine = createMachine("dash", { with: ["mv", "sha256sum"] });
  const { connection, sent } = recordWrites(machine.createConnection());
  const client = await Client.open(connection);
  async function countLaunchRequests(job) {
    const before = sent.length;
    const exitNotification = client.waitForExitNotification(job);
    await client.session.launch(job, script, async () => true);
    const requests = sent.length - before;
    await exitNotification;
    expect(await client.waitForResult(job)).toMatchObject({ rc: 0, stdout: "it's 100%\ncode\n" });
    return requests;
  }
  return { machine, client, requestsFor: countLaunchRequests };
}

test("a launch with small files is one request, and two if its code is missing or damaged", async () => {
  const { machine, client, requestsFor: countLaunchRequests } = await createRecordingClient();
  expect(await countLaunchRequests(client.createJob())).toBe(2);
  expect(await countLaunchRequests(client.createJob())).toBe(1);
  writeFileSync(join(client.identity.dir, "cache", cached[0].hash), "damaged");
  expect(await countLaunchRequests(client.createJob())).toBe(2);
  expect(machine.starts()).toBe(3);
});

test("large code that an earlier run left costs no request, and is sent again if it has gone", async () => {
  const machine = createMachine("dash", { with: ["mv", "sha256sum"] });
  const { connection, sent } = recordWrites(machine.createConnection());
  const client = await Client.open(connection);
  const bytes = randomBytes(100_000);
  const file = { ...createJobFile(bytes), hash: hash("sha256", bytes) };
  const path = join(client.identity.dir, "cache", file.hash);
  const large = { text: `echo >>executions; sha256sum <${path}`, files: [], cached: [file] };
  async function requests() {
    const [job, before] = [client.createJob(), sent.length];
    await client.session.launch(job, large, async () => true);
    const count = sent.length - before;
    expect((await client.waitForResult(job)).stdout).toContain(file.hash);
    return count;
  }

  await requests();
  expect(await requests()).toBe(1);
  rmSync(path);
  expect(await requests()).toBeGreaterThan(1);
  expect(machine.starts()).toBe(3);
});

test("files that cannot be stored start nothing, leave nothing, and hide no earlier start", async () => {
  const { machine, client, requestsFor: countLaunchRequests } = await createRecordingClient();
  const earlier = client.createJob();
  await countLaunchRequests(earlier);
  const cache = join(client.identity.dir, "cache");
  rmSync(cache, { recursive: true });
  writeFileSync(cache, "");

  const job = client.createJob();
  expect(await client.session.launch(job, script, async () => true)).toMatchObject({ kind: "refused" });
  expect(readdirSync(job.dir).filter((name) => name.startsWith(job.jid))).toEqual([]);
  const other = await machine.connect();
  expect(await other.session.launch(earlier, script, async () => true)).toMatchObject({ kind: "exited" });
  expect(machine.starts()).toBe(1);
});
