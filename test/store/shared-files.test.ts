import { hash, randomBytes } from "node:crypto";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { SharedFiles } from "#store/files/shared-files";
import { storeRun } from "#store/runs/submission";
import { RUN_PARTS } from "#store/schema/keys";
import { openStore } from "#store/store";
import { startRedis, type TestRedis } from "../fleet/redis.ts";

let redis: TestRedis;
beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis[Symbol.asyncDispose]());

const createPayload = (bytes: Buffer) => ({
  id: hash("sha256", bytes),
  size: bytes.length,
  read: vi.fn(() => [bytes]),
});

async function openTestStore(prefix: string, secrets = ["one"]) {
  const store = await openStore({ redis: redis.url, prefix, secrets });
  onTestFinished(() => store.close());
  const { backend } = store;
  const { client } = backend.connection;
  return {
    backend,
    client,
    submit: (id: string, payloads, more = {}) =>
      storeRun(backend, {
        id,
        format: 2,
        metadata: { kind: "task", startedBy: { user: "ana" } },
        operator: "ana",
        policy: { startWithin: 1e9, keep: 1e9, outputBudget: 1e9 },
        spec: { plan: {}, settings: {} },
        hosts: [{ target: { name: "web1", groups: [] }, zone: "default", stage: 0 }],
        payloads,
        ...more,
      }),
    async read(run: string, { id, size }) {
      const chunks: Buffer[] = [];
      for await (const chunk of store.getRun(run).readPayload(id, size)) chunks.push(chunk);
      return hash("sha256", Buffer.concat(chunks));
    },
    async expire(run: string) {
      await client.zadd(`${prefix}:expiring`, 0, run);
      await backend.transition("run/delete", { run, parts: RUN_PARTS });
    },
    files: async () => (await client.keys(`${prefix}:file:*`)).filter((key) => !key.endsWith(":runs")),
  };
}

test("a file is stored once for all runs, under a name that hides it, until the last of them expires", async () => {
  const store = await openTestStore("once");
  const [large, empty] = [createPayload(randomBytes(2_500_000)), createPayload(Buffer.alloc(0))];
  await store.submit("a", [large, empty]);
  await store.submit("b", [large], { idempotencyKey: "key" });
  await store.submit("c", [large], { idempotencyKey: "key" });
  expect(large.read).toHaveBeenCalledTimes(1);
  expect(await store.read("a", empty)).toBe(empty.id);
  const [key = "", ...others] = await store.files();
  expect(others).toEqual([]);
  expect(key).not.toContain(large.id);

  await store.expire("a");
  expect(await store.client.pttl(key)).toBe(-1);
  expect(await store.read("b", large)).toBe(large.id);
  await store.expire("b");
  expect(await store.client.keys("once:*file*")).toEqual([]);
});

test("a run that is being stored keeps its files, and the files of a dead controller expire", async () => {
  const store = await openTestStore("staged");
  const [kept, orphan] = [createPayload(Buffer.from("kept")), createPayload(Buffer.from("orphan"))];
  await store.submit("a", [kept]);
  await new SharedFiles(store.backend).stage("b", [kept, orphan], 600_000);
  await store.expire("a");
  const lifetimes = await Promise.all((await store.files()).map((key) => store.client.pttl(key)));
  expect(lifetimes.map((millis) => millis > 0 && millis <= 600_000)).toEqual([true, true]);
});

test("after a new secret, a run's files are decrypted without the old one", async () => {
  const file = createPayload(Buffer.from("module"));
  await (await openTestStore("rotated", ["old"])).submit("a", [file]);
  const both = await openTestStore("rotated", ["new", "old"]);
  await both.submit("b", [file]);
  expect(await both.read("a", file)).toBe(file.id);
  expect(await (await openTestStore("rotated", ["new"])).read("b", file)).toBe(file.id);
});

test.each([[["one"]], [[]]])(
  "with secrets %j, a swapped file is refused, and stored again by the next run",
  async (secrets) => {
    const store = await openTestStore(`swapped${secrets.length}`, secrets);
    const [good, evil] = [createPayload(Buffer.from("good")), createPayload(Buffer.from("evil"))];
    await store.submit("a", [good]);
    const [goodKey = ""] = await store.files();
    await store.submit("b", [evil]);
    const evilKey = (await store.files()).find((key) => key !== goodKey) ?? "";
    await store.client.hset(goodKey, 0, (await store.client.hgetBuffer(evilKey, "0")) ?? "");

    await expect(store.read("a", good)).rejects.toMatchObject({ code: "seal_broken" });
    await store.submit("c", [good]);
    expect(await store.read("c", good)).toBe(good.id);
  },
);

test("hundreds of small files take a few round trips", async () => {
  const store = await openTestStore("many");
  const files = Array.from({ length: 800 }, () => createPayload(randomBytes(500)));
  const evaluate = vi.spyOn(store.backend.connection, "evaluate");
  await store.submit("a", files);
  expect(evaluate.mock.calls.length).toBeLessThan(8);
  expect(await store.read("a", files[799])).toBe(files[799]?.id);
});
