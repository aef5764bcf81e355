// What `copy` takes besides one small file: large files, directories, vaults and the host's own files.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, lstatSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { formatResultDiff } from "#controller/report/diff";
import { Secret } from "#jinja/values/variables";
import { shells } from "../host/machine.ts";
import { createHost, VAULT } from "./host.ts";

const listTree = (dir) =>
  execFileSync("find", [dir, "-mindepth", "1", "-printf", "%P %y %m\n"], { encoding: "utf8" })
    .trim()
    .split("\n")
    .sort();

describe.each(shells)("under %s", (shell) => {
  test.for([
    ["u=rwx,g=rx,o=", "750"],
    ["u=rwx,g=rxs,o=", "2750"],
    ["u=rwx,g+rx,g-w,o=", "2750"],
    ["a=rwx", "777"],
  ])("in a setgid directory, directory_mode=%s gives %s", async ([mode, expected]) => {
    const host = await createHost(shell);
    host.write("tree/sub/file", "text");
    const parent = join(host.home, "shared");
    mkdirSync(parent);
    chmodSync(parent, 0o2775);
    await host.run("copy", `src=tree/ dest=shared/ directory_mode=${mode}`);
    expect(listTree(parent)[0]).toBe(`sub d ${expected}`);
  });

  test("a large file is sent only when its checksum differs, and never in check mode", async () => {
    const host = await createHost(shell);
    host.write("blob", randomBytes(200_000));
    const isChanged = async (args, options?) =>
      (await host.run("copy", `src=blob dest=blob ${args}`, options)).result.changed;
    expect(await isChanged("", { checkMode: true })).toBe(true);
    expect([await isChanged(""), await isChanged(""), await isChanged("mode=0600")]).toEqual([
      true,
      false,
      true,
    ]);
    expect(host.sent).toEqual([0, 0, 200_000, 0, 0, 0]);
  });

  test("a directory is copied completely, and later only its changed files are sent", async () => {
    const host = await createHost(shell);
    host.write("site/it's big", randomBytes(100_000), 0o600);
    host.write("site/deep/er/.small", "one", 0o755);
    mkdirSync(join(host.baseDir, "site/empty"));
    symlinkSync("..", join(host.baseDir, "site/deep/up"));
    symlinkSync("nowhere", join(host.baseDir, "site/broken"));
    const args = "src=site dest=www mode=preserve directory_mode=0750";

    expect((await host.run("copy", args, { checkMode: true })).result.changed).toBe(true);
    expect(() => lstatSync(join(host.home, "www"))).toThrow("ENOENT");
    expect((await host.run("copy", args)).result).toEqual({ changed: true, src: "site", dest: "www/" });
    expect(listTree(join(host.home, "www"))).toEqual([
      "site d 750",
      "site/broken l 777",
      "site/deep d 750",
      "site/deep/er d 750",
      "site/deep/er/.small f 755",
      "site/deep/up l 777",
      "site/empty d 750",
      "site/it's big f 600",
    ]);
    expect((await host.run("copy", args)).result.changed).toBe(false);
    host.write("site/deep/er/.small", "three");
    const { result } = await host.run("copy", "src=site/ dest=www/site", { diff: true });
    expect(formatResultDiff(result)).toMatch(
      /^--- before: www\/site\/deep\/er\/.small\n.*\n-one\n.*\n\+three\n/s,
    );
    expect(host.sent.at(-1)).toBe(5);
  });

  test("remote_src copies a file or a directory on the host", async () => {
    const host = await createHost(shell);
    mkdirSync(join(host.home, "from/in"), { recursive: true, mode: 0o700 });
    writeFileSync(join(host.home, "from/in/.tool"), "abc", { mode: 0o700 });
    symlinkSync("in/.tool", join(host.home, "from/link"));
    const copy = async (args, options?) => (await host.run("copy", `remote_src=yes ${args}`, options)).result;

    expect((await copy("src=from dest=to", { checkMode: true })).changed).toBe(true);
    expect([
      (await copy("src=from dest=to")).changed,
      (await copy("src=from/ dest=to/from")).changed,
    ]).toEqual([true, false]);
    expect(listTree(join(host.home, "to"))).toEqual([
      "from d 700",
      "from/in d 700",
      "from/in/.tool f 700",
      "from/link l 777",
    ]);
    expect(await copy("src=~/from/link dest=one mode=preserve")).toMatchObject({
      mode: "0700",
      checksum: "a9993e364706816aba3e25717850c26c9cd0d89d",
    });
    expect((await copy("src=from/ dest=from/in/copy")).changed).toBe(true);
    expect((await copy("src=absent dest=x")).msg).toMatch(/absent not found/);
  });

  test("check mode reports a mode change without applying it", async () => {
    const host = await createHost(shell);
    const file = join(host.home, "file");
    writeFileSync(file, "same");
    chmodSync(file, 0o640);
    const runInCheckMode = (mode) =>
      host.run("copy", { content: "same", dest: file, mode }, { checkMode: true, diff: true });
    expect((await runInCheckMode("u=rw,g+r")).result.changed).toBe(false);
    expect(formatResultDiff((await runInCheckMode("o+r")).result)).toMatch(
      /^- +"mode": "0640",\n\+ +"mode": "0644",$/m,
    );
    expect(lstatSync(file).mode & 0o777).toBe(0o640);
  });
});

test("a link at dest is replaced, or with follow, written through", async () => {
  const host = await createHost("dash");
  writeFileSync(join(host.home, "real"), "old");
  symlinkSync("real", join(host.home, "link"));
  await host.run("copy", "content=new dest=link follow=yes");
  expect(readFileSync(join(host.home, "real"), "utf8")).toBe("new");
  expect((await host.run("copy", "content=new dest=link")).result.changed).toBe(true);
  expect(lstatSync(join(host.home, "link")).isFile()).toBe(true);
});

test("a vault file is copied as plaintext, which no diff shows", async () => {
  const host = await createHost("dash");
  host.write("locked", VAULT);
  for (const module of ["copy", "template"]) {
    const { result } = await host.run(module, `src=locked dest=${module}`, { diff: true });
    expect(readFileSync(join(host.home, module), "utf8")).toBe("the secret\n");
    expect(JSON.stringify(result)).not.toContain("secret");
  }
  await host.run("copy", "src=locked dest=raw decrypt=no");
  expect(readFileSync(join(host.home, "raw"), "utf8")).toBe(VAULT);
});

test("a diff shows neither a vault value nor the one that it replaces", async () => {
  const host = await createHost("dash");
  writeFileSync(join(host.home, "db"), "port=1\npassword=first\n");
  const options = { diff: true, variables: { password: new Secret(() => "second") } };
  const copy = (content) => host.run("copy", { content, dest: "db" }, options);
  expect(formatResultDiff((await copy("port=2\npassword={{ password }}\n")).result)).toContain(
    "-port=1\n-password=******** (old)\n+port=2\n+password=********",
  );
  expect(formatResultDiff((await copy("{{ password }}")).result)).toMatch(/^diff skipped/);
});

test("a validator sees the file's extension, and its output is in the result when it fails", async () => {
  const host = await createHost("dash");
  const validate = `sh -c 'echo "bad \${0##*.}"; echo why >&2; exit 3' %s`;
  expect((await host.run("copy", { content: "x", dest: "a.conf", validate })).result).toMatchObject({
    msg: "failed to validate",
    exit_status: 3,
    stdout: "bad conf\n",
    stderr: "why\n",
  });
});

test("validate expands %%, a tilde and environment variables", async () => {
  const host = await createHost("dash");
  writeFileSync(join(host.home, "check"), '#!/bin/sh\necho "$1 $2"; exit 1', { mode: 0o755 });
  const args = { content: "x", dest: "file", validate: "~/check 5%%s $LEVEL %s" };
  expect((await host.run("copy", args, { environment: { LEVEL: "high" } })).result.stdout).toBe("5%s high\n");
});

test("content takes precedence over an empty src, and must match checksum", async () => {
  const host = await createHost("dash");
  expect((await host.run("copy", { src: "", content: "abc", dest: "file" })).result.size).toBe(3);
  await expect(host.run("copy", "content=abc dest=file checksum=0123")).rejects.toThrow("checksum 0123");
});

test("follow applies to the files of a directory that has no subdirectories", async () => {
  const host = await createHost("dash");
  host.write("flat/link", "new");
  writeFileSync(join(host.home, "real"), "old");
  symlinkSync("real", join(host.home, "link"));
  await host.run("copy", "src=flat/ dest=. follow=yes");
  expect(readFileSync(join(host.home, "real"), "utf8")).toBe("new");
});

test("a template is written in its output_encoding", async () => {
  const host = await createHost("dash");
  host.write("text.j2", "é{{ '€' }}");
  await host.run("template", "src=text.j2 dest=text output_encoding=ISO-8859-15");
  expect([...readFileSync(join(host.home, "text"))]).toEqual([0xe9, 0xa4]);
  await expect(host.run("template", "src=text.j2 dest=text output_encoding=latin-1")).rejects.toThrow(
    /latin-1 lacks/,
  );
});
