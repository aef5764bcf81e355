import { describe, expect, test } from "vitest";
import { shells } from "../host/machine.ts";
import { createHost } from "./host.ts";

const specialCharacters = 'it\'s "$HOME" `id` é\n';

describe.each(shells)("under %s", (shell) => {
  test("a module gets its arguments as key=value, as JSON or in its source", async () => {
    const host = await createHost(shell);
    host.write("library/pairs.sh", '#!/bin/sh\n. "$1"; printf %s "$text" >got; echo "{\\"n\\": \\"$n\\"}"');
    host.write("library/deep/json", '#!/bin/sh\n# WANT_JSON\ncat "$1"');
    host.write("library/inline", "#!/bin/sh\ncat <<'END'\n<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>\nEND");
    const args = { text: specialCharacters, n: "{{ [1, true] }}" };

    expect((await host.run("pairs", args)).result).toEqual({ changed: false, n: "[1, True]" });
    expect((await host.run("raw", "cat got")).result.stdout).toBe(specialCharacters);
    for (const module of ["json", "inline"]) {
      expect((await host.run(module, args)).result).toMatchObject({ text: specialCharacters, n: [1, true] });
    }
  });
});

test.for([
  [{ changed: true }, "ok"],
  [{ failed: true, msg: "no" }, "failed"],
  [{ rc: 3 }, "failed"],
  [{ rc: 3, failed: false }, "ok"],
  [{ skipped: true }, "skipped"],
])("a module that returns %j ends as %s", async ([reply, state]) => {
  const host = await createHost("dash");
  host.write("library/say", `#!/bin/sh\necho noise; echo '${JSON.stringify(reply, null, 1)}'; echo noise`);
  expect(await host.run("say")).toMatchObject({ state, result: reply });
});

test("output that is not a JSON object fails the task, and is included in the result", async () => {
  const host = await createHost("dash");
  host.write("library/junk", "#!/bin/sh\necho '{half}'; echo why >&2");
  expect(await host.run("junk")).toMatchObject({
    state: "failed",
    result: { rc: 0, module_stdout: "{half}\n", module_stderr: "why\n" },
  });
});

test("a result over the output limit reports which limit to raise", async () => {
  const host = await createHost("dash");
  host.write("library/long", `#!/bin/sh\necho '{"a": "${"x".repeat(500)}"}'`);
  expect((await host.run("long", "", { launch: { maxOutput: 100 } })).error?.message).toContain(
    "--max-output",
  );
});

test("a host's variable chooses the module's interpreter", async () => {
  const host = await createHost("dash");
  host.write("library/lang", "#!/nowhere/ruby\necho '{}'");
  expect((await host.run("lang")).state).toBe("failed");
  expect((await host.run("lang", "", { variables: { ansible_ruby_interpreter: "/bin/sh" } })).state).toBe(
    "ok",
  );
});
