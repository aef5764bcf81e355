import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { describeAction } from "#ansible/modules/model/action";
import { allAnsibleInstallations, newestAnsible } from "../fleet/ansible.ts";
import { createPythonHost } from "./host.ts";

describe.each(allAnsibleInstallations)("with Ansible $name", (ansible) => {
  test("a module previews a change, makes it, and then finds nothing to do", async () => {
    const host = await createPythonHost({ ansible });
    const path = join(host.home, "motd");
    const args = { path, line: "héllo 'wörld' \\ $HOME", create: true };

    const preview = await host.run("lineinfile", args, { checkMode: true, diff: true });
    expect(preview).toMatchObject({
      state: "ok",
      result: { changed: true, diff: { after: `${args.line}\n` } },
    });
    expect(existsSync(path)).toBe(false);
    const first = await host.run("ansible.builtin.lineinfile", args);
    expect(Object.keys(first.result ?? {}).sort()).toEqual(["backup", "changed", "diff", "msg"]);
    expect(readFileSync(path, "utf8")).toBe(`${args.line}\n`);
    expect(await host.run("lineinfile", args)).toMatchObject({ state: "ok", result: { changed: false } });
    expect(await host.run("lineinfile", { path, colour: "red" })).toMatchObject({
      state: "failed",
      result: { msg: expect.stringContaining("Unsupported parameters for (lineinfile) module: colour") },
    });
  });

  test("warnings and deprecations are unwrapped from events, and no_log values are masked even in a crash", async () => {
    const host = await createPythonHost({ ansible });
    const body = `
module.warn("careful")
module.deprecate("old", version="9.0.0", collection_name="a.b")
if module.params["crash"]:
    raise ValueError("cannot use " + module.params["password"])
module.exit_json(message="it is " + module.params["password"])`;
    const module = host.writeModule(
      "login",
      body,
      '{"password": {"no_log": True}, "crash": {"type": "bool"}}',
    );

    const call = await host.launch(module, { password: "hunter2" });
    expect(describeAction(call.action)).not.toContain("hunter2");
    expect((await host.waitForOutcome(call)).result).toEqual({
      changed: false,
      message: "it is ********",
      warnings: ["careful"],
      deprecations: [{ msg: "old", version: "9.0.0", collection_name: "a.b" }],
    });
    const crash = await host.run(module, { password: "hunter2", crash: true });
    expect(crash.error).toMatchObject({
      code: "module_crashed",
      message: expect.stringContaining("ValueError"),
    });
    expect(crash.result?.exception).toMatch(/login\.py", line 8.*\n +raise ValueError/);
    expect(JSON.stringify(crash)).not.toContain("hunter2");
  });

  test("a module respawns under the Python that has its library, with arguments of any size", async () => {
    const host = await createPythonHost({ ansible });
    const other = join(host.home, "other-python");
    mkdirSync(join(host.home, "lib"));
    writeFileSync(join(host.home, "lib/native.py"), "");
    writeFileSync(other, `#!/bin/sh\nPYTHONPATH=${host.home}/lib exec /usr/bin/python3 "$@"\n`, {
      mode: 0o755,
    });
    const body = `
from ansible.module_utils.common.respawn import has_respawned, probe_interpreters_for_module, respawn_module
try:
    import native
except ImportError:
    respawn_module(probe_interpreters_for_module(["/absent", "/usr/bin/python3", "${other}"], "native"))
module.exit_json(respawned=has_respawned(), size=len(module.params["text"]))`;
    const module = host.writeModule("mover", body, '{"text": {}}');

    for (const size of [10, 300_000]) {
      const { result } = await host.run(
        module,
        { text: '\\"'.repeat(size / 2) },
        { launch: { maxOutput: 2 ** 20 } },
      );
      expect(result).toEqual({ changed: false, respawned: true, size });
    }
  });
});

test("a user's module imports the project's module_utils, which may replace one of Ansible's", async () => {
  const host = await createPythonHost();
  host.write("module_utils/site/names.py", "from .parts import NAME\n");
  host.write("module_utils/site/parts.py", "# -*- coding: utf-8 -*-\nNAME = 'café'\n");
  const body = "from ansible.module_utils.site.names import NAME\nmodule.exit_json(name=NAME)";
  expect((await host.run(host.writeModule("named", body))).result).toMatchObject({ name: "café" });

  host.write("module_utils/common/respawn.py", "MINE = True\n");
  const replaced = "from ansible.module_utils.common.respawn import MINE\nmodule.exit_json(mine=MINE)";
  expect((await host.run(host.writeModule("replaced", replaced))).result).toMatchObject({ mine: true });
});

test.skipIf(!newestAnsible)("a collection's module runs with the module_utils that it imports", async () => {
  const host = await createPythonHost();
  const path = join(host.home, "app.ini");
  const outcome = await host.run("community.general.ini_file", {
    path,
    section: "a",
    option: "b",
    value: "c",
  });
  expect(outcome).toMatchObject({ state: "ok", result: { changed: true } });
  expect(readFileSync(path, "utf8")).toContain("[a]\nb = c\n");
  const mount = await host.run(
    "mount",
    { path: "/mnt/none", state: "absent_from_fstab", fstab: path },
    { checkMode: true },
  );
  expect(mount).toMatchObject({ state: "ok", result: { changed: false } });
});

test("a call's arguments are in no process's argument list, nor in the module's environment", async () => {
  const host = await createPythonHost();
  const body = `
import glob
def holds(path):
    try:
        return module.params["word"].encode() in open(path, "rb").read()
    except OSError:
        return False
module.exit_json(seen=list(filter(holds, glob.glob("/proc/[0-9]*/cmdline") + ["/proc/self/environ"])))`;
  const module = host.writeModule("peek", body, '{"word": {}}');
  for (const _ of ["new interpreter", "fork"]) {
    expect((await host.run(module, { word: randomUUID() })).result?.seen).toEqual([]);
  }
});

test("extra output around a result causes a warning, and a module with no result reports its output", async () => {
  const host = await createPythonHost();
  const noisy = `import atexit\natexit.register(print, '{"bye": 1}')\nprint('{"debug": 1}\\nhello')\nmodule.exit_json(n=1)`;
  expect((await host.run(host.writeModule("noisy", noisy))).result).toEqual({
    changed: false,
    n: 1,
    warnings: [expect.stringContaining("besides its result")],
  });
  expect(await host.run(host.writeModule("mute", "print('oops')\nsys.exit('no good')"))).toMatchObject({
    error: { code: "bad_module_output" },
    result: { rc: 1, module_stdout: "oops\n", module_stderr: "no good\n" },
  });
  expect((await host.run(host.writeModule("needy", "import absent_library"))).error?.message).toMatch(
    /No module named 'absent_library'\. Install that library/,
  );
});

test("a module runs under the preferred or the configured Python, and a missing one is reported", async () => {
  const host = await createPythonHost();
  const module = host.writeModule("which", "module.exit_json(python=sys.executable)");
  const chosen = join(host.home, "my-python");
  symlinkSync("/usr/bin/python3", chosen);
  const run = (variables, more = {}) => host.run(module, {}, { variables, ...more });

  expect((await run({})).result?.python).toBe("/usr/bin/python3");
  expect((await run({ ansible_python_interpreter: "{{ at }}", at: chosen })).result?.python).toBe(chosen);
  expect((await run({ ansible_python_interpreter: `/usr/bin/env ${chosen}` })).result?.python).toBe(chosen);
  expect((await run({ ansible_python_interpreter: "/no/python" })).error).toEqual({
    code: "no_python",
    message: expect.stringContaining("no /no/python, which ansible_python_interpreter names"),
  });
  expect((await run({ ansible_interpreter_python_fallback: ["python9"] })).error).toEqual({
    code: "no_python",
    message: expect.stringMatching(/has no Python: none of python9 .* Install Python 3/),
  });
  expect((await run({}, { oldestHostPython: "3.99" })).error).toEqual({
    code: "no_python",
    message: expect.stringMatching(/too old: \/usr\/bin\/python3 is 3\.\d+, .* need 3\.99 or later/),
  });
});
