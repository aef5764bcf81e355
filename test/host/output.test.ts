import { createHash, randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { waitUntil } from "../fleet/wait-until.ts";
import { createMachine, readLogRecord, shells } from "./machine.ts";

describe.each(shells)("under %s", (shell) => {
  test.each(["C", "C.UTF-8"])(
    "any bytes come back as they were printed, in the locale %s",
    async (locale) => {
      const machine = createMachine(shell);
      machine.env.LC_ALL = locale;
      const client = await machine.connect();
      const awkward = fc.constantFrom(1, 9, 10, 13, 32, 39, 92, 127, 0x81, 0x82, 0x88, 0xc3, 0xe2, 0xff);
      const samples = [
        Array.from({ length: 256 }, (_, byte) => byte),
        Array.from({ length: 255 }, (_, byte) => byte + 1),
        [0],
        ...(await fc.sample(fc.array(awkward, { minLength: 1, size: "medium" }), { seed: 7, numRuns: 8 })),
      ];
      for (const bytes of samples.map((sample) => Buffer.from(sample))) {
        writeFileSync(join(machine.home, "bytes"), bytes);
        const { output } = await client.run("cat bytes; cat bytes >&2");
        const expectedOutput = { head: bytes, tail: Buffer.alloc(0), size: bytes.length };
        expect(output).toEqual({ stdout: expectedOutput, stderr: expectedOutput });
      }
    },
  );

  test("output past the limit keeps its head, its tail and its true size", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const bytes = randomBytes(20_001);
    writeFileSync(join(machine.home, "bytes"), bytes);
    const job = await client.start("cat bytes");
    for (const maxOutput of [0, 1, 7, 8192, 20_000]) {
      const { head, tail, size } = (await client.waitForResult({ ...job, maxOutput })).output.stdout;
      expect([head.length + tail.length, size]).toEqual([maxOutput, 20_001]);
      expect(head.equals(bytes.subarray(0, Math.ceil(maxOutput / 2)))).toBe(true);
      expect(tail.equals(bytes.subarray(size - tail.length))).toBe(true);
    }
    expect((await client.waitForResult({ ...job, maxOutput: 20_001 })).output.stdout.head.equals(bytes)).toBe(
      true,
    );

    for (const offset of [0, 4095, 4096, 19_999, 20_001, 30_000, -1, -5000, -30_000]) {
      const slice = await client.session.read(job, "stdout", { offset, length: 5000 });
      expect(slice.bytes.equals(bytes.subarray(offset).subarray(0, 5000))).toBe(true);
      expect(slice.size).toBe(20_001);
    }
  });

  test("settling waits for output that is still in the pipe", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = await client.start("mkfifo latch; echo first; read line <latch; echo last");
    const copiers = await waitUntil(() => {
      const found = machine.jobProcesses().filter((pid) => /^(tee|cat)$/m.test(readCommandName(pid)));
      return found.length === 2 && found;
    });
    for (const pid of copiers) process.kill(pid, "SIGSTOP");
    writeFileSync(join(machine.home, "latch"), "\n");
    await waitUntil(() => readLogRecord(job, "exit").length > 0);

    const settling = client.poll(job, true);
    setTimeout(() => copiers.map((pid) => process.kill(pid, "SIGCONT")), 100);
    expect(String((await settling).output.stdout.head)).toBe("first\nlast\n");
  });
});

test("200 MB of output is bounded in a result, and can be read whole", async () => {
  const machine = createMachine("dash");
  const client = await machine.connect();
  const block = randomBytes(1_000_000);
  mkdirSync(join(machine.home, "data"));
  writeFileSync(join(machine.home, "data", "b"), block);
  const job = await client.start(`cat${" data/b".repeat(200)}`);
  const { head, tail, size } = (await client.waitForResult(job)).output.stdout;
  expect([head.length + tail.length, size]).toEqual([job.maxOutput, 200_000_000]);

  const [expected, actual] = [createHash("sha1"), createHash("sha1")];
  for (let count = 0; count < 200; count++) expected.update(block);
  for (let offset = 0; offset < size;) {
    const { bytes } = await client.session.read(job, "stdout", { offset, length: size });
    actual.update(bytes);
    offset += bytes.length;
  }
  expect(actual.digest("hex")).toBe(expected.digest("hex"));
});

function readCommandName(pid: number) {
  try {
    return readFileSync(`/proc/${pid}/comm`, "utf8");
  } catch {
    return "";
  }
}
