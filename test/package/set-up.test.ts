import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { repositoryRoot } from "../fleet/build.ts";
import { createCleanEnvironment } from "../fleet/cli.ts";
import { Program } from "../fleet/program.ts";

/** Runs the set-up for two programs as user `uid`, with a PATH that has only stubs of `tools`. */
async function runSetup(uid, tools) {
  const bin = mkdtempSync(join(tmpdir(), "hostwave-bin-"));
  onTestFinished(() => rmSync(bin, { recursive: true }));
  for (const [name, script] of Object.entries({ present: "", ...tools })) {
    writeFileSync(join(bin, name), `#!/bin/sh\necho "${name} $*" >&2\n${script}`, { mode: 0o755 });
  }
  symlinkSync("/usr/bin/env", join(bin, "env"));
  const script = `
    process.getuid = () => ${uid};
    const { ensureSystemPackages } = await import("./scripts/setup/system-packages.js");
    ensureSystemPackages({ present: "present-package", absent: "absent-package" });`;
  const options = { cwd: repositoryRoot, env: { PATH: bin } };
  return new Program(process.execPath, ["--input-type=module", "-e", script], options).finished;
}

const install = "apt-get install -y --no-install-recommends absent-package";

test("as root, set-up says what it will install, and then installs only what is missing", async () => {
  const { code, stderr } = await runSetup(0, { "apt-get": "" });
  expect(code).toBe(0);
  expect(stderr).toMatch(new RegExp(`Installing with apt-get: absent-package\napt-get update.*\n${install}`));
});

test("an ordinary user's set-up goes through sudo", async () => {
  const { code, stderr } = await runSetup(1000, { "apt-get": "", sudo: "" });
  expect(code).toBe(0);
  expect(stderr).toMatch(new RegExp(`^sudo .*${install}`, "m"));
});

test.each([
  ["there is no sudo", 1000, { "apt-get": "" }],
  ["sudo refuses", 1000, { "apt-get": "", sudo: "exit 1" }],
  ["apt-get fails", 0, { "apt-get": "exit 100" }],
])("when %s, set-up stops with the line to run", async (_, uid, tools) => {
  const { code, stderr } = await runSetup(uid, tools);
  expect(code).toBe(1);
  expect(stderr).toContain(`\n  apt-get update && ${install}\n`);
});

test("on a system without apt-get, set-up names what is missing", async () => {
  const { code, stderr } = await runSetup(0, {});
  expect(code).toBe(1);
  expect(stderr).toContain("missing: absent.");
});

test("the program that npm start runs shows results from real hosts", async () => {
  const { scripts } = JSON.parse(readFileSync(join(repositoryRoot, "package.json"), "utf8"));
  const args = ["scripts/run.js", scripts.start.split(" ").at(-1)];
  await using demo = new Program(process.execPath, args, {
    cwd: repositoryRoot,
    env: createCleanEnvironment(),
  });
  const { code, stdout, stderr } = await demo.finished;
  expect(code, stderr).toBe(0);
  expect(stdout).toContain("web004 | CHANGED | rc=0 >>\nhello from web004");
  expect(stdout).toContain("web004 | CHANGED | rc=0 >>\ndone");
});
