import { randomBytes } from "node:crypto";
import {
  chmodSync,
  chownSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isRoot } from "../fleet/users.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { shells } from "../host/machine.ts";
import { createHost } from "./host.ts";

const readMode = (path) => (statSync(path).mode & 0o7777).toString(8);

/** Creates a host with a directory that contains one file. */
async function createHostWithFile(shell, without?) {
  const host = await createHost(shell, without);
  const dir = join(host.home, "etc");
  const file = join(dir, "it's here");
  mkdirSync(dir);
  writeFileSync(file, "old");
  chmodSync(file, 0o440);
  return { ...host, dir, file, copy: (args) => host.run("copy", { dest: file, ...args }) };
}

describe.each(shells)("under %s", (shell) => {
  test("content is written, and the result has Ansible's keys", async () => {
    const host = await createHost(shell);
    const { uid, gid, username } = userInfo();
    expect((await host.run("copy", "content=abc dest=~/new mode=0640")).result).toEqual({
      changed: true,
      checksum: "a9993e364706816aba3e25717850c26c9cd0d89d",
      md5sum: "900150983cd24fb0d6963f7d28e17f72",
      src: null,
      dest: join(host.home, "new"),
      state: "file",
      mode: "0640",
      size: 3,
      uid,
      gid,
      owner: username,
      group: expect.any(String),
    });
    expect(readFileSync(join(host.home, "new"), "utf8")).toBe("abc");
  });

  test("a binary file is copied exactly into a new directory, and a second copy changes nothing", async () => {
    const host = await createHost(shell);
    const bytes = randomBytes(300_000);
    const file = join(host.home, "a/b/blob");
    host.write("blob", bytes);
    expect((await host.run("copy", "src=blob dest=a/b/")).result.changed).toBe(true);
    expect(readFileSync(file).equals(bytes)).toBe(true);
    expect(readMode(file)).toBe((0o666 & ~process.umask()).toString(8));
    const { ino } = statSync(file);
    expect((await host.run("copy", "src=blob dest=a/b")).result.changed).toBe(false);
    expect(statSync(file).ino).toBe(ino);
  });

  test("a file is replaced atomically, keeps its mode, and can be backed up", async () => {
    const { copy, file, home } = await createHostWithFile(shell);
    linkSync(file, join(home, "reader"));
    const { result } = await copy({ content: "", backup: "yes" });
    expect([readFileSync(file, "utf8"), readMode(file)]).toEqual(["", "440"]);
    expect(readFileSync(join(home, "reader"), "utf8")).toBe("old");
    expect(readFileSync(result.backup_file, "utf8")).toBe("old");
  });

  test("with equal content, only a new mode is a change", async () => {
    const { copy, file, dir } = await createHostWithFile(shell);
    expect((await copy({ content: "old", mode: 0o440, backup: true })).result.changed).toBe(false);
    expect((await copy({ content: "old", mode: "u+x,g=" })).result.changed).toBe(true);
    expect(readMode(file)).toBe("500");
    expect(readdirSync(dir)).toHaveLength(1);
  });

  test("a copy that fails or is not forced leaves the old file, and nothing else", async () => {
    const { copy, file, dir } = await createHostWithFile(shell);
    const content = "new";
    expect(await copy({ content, force: false })).toMatchObject({ state: "ok", result: { changed: false } });
    expect((await copy({ content, owner: "no-such-user" })).error?.message).toContain("no-such-user");
    expect((await copy({ content, validate: "grep -q good %s" })).error?.message).toBe("failed to validate");
    expect((await copy({ content, dest: `${dir}/no/file` })).error?.message).toMatch(/\/no does not exist$/);
    expect((await copy({ content, dest: dir })).error?.message).toMatch(/is a directory$/);
    expect(readFileSync(file, "utf8")).toBe("old");
    expect(readdirSync(dir)).toHaveLength(1);
  });

  test("a file keeps its owner unless given another, and setuid survives that", async ({ skip }) => {
    if (!isRoot) skip("only root can change a file's owner");
    const { copy, file } = await createHostWithFile(shell);
    chownSync(file, 1234, 2345);
    expect((await copy({ content: "a" })).result).toMatchObject({ uid: 1234, gid: 2345 });
    const { result } = await copy({ content: "b", owner: 4321, group: "root", mode: "4755" });
    expect(result).toMatchObject({ uid: 4321, gid: 0, mode: "4755" });
    const again = await copy({ content: "b", owner: 4321, group: "root" });
    expect(again.result).toMatchObject({ changed: false, mode: "4755" });
  });
});

test("a host without cmp still distinguishes equal content from new content", async () => {
  const { copy } = await createHostWithFile("dash", ["cmp"]);
  expect((await copy({ content: "old" })).result.changed).toBe(false);
  expect((await copy({ content: "new" })).result.changed).toBe(true);
});

test("a copy that is cancelled half way leaves the old file, and nothing else", async () => {
  const host = await createHostWithFile("dash");
  const validate = "sh -c 'echo >checking; sleep 600' %s";
  const running = await host.launch("copy", { content: "new", dest: host.file, validate });
  await waitUntil(() => readdirSync(host.home).includes("checking"));
  await host.client.session.cancel(running.job, running.job);
  expect((await host.waitForOutcome(running)).state).toBe("cancelled");
  expect(readdirSync(host.dir)).toHaveLength(1);
  expect(readFileSync(host.file, "utf8")).toBe("old");
});
