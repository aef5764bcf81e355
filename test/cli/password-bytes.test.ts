import { describe, expect, test } from "vitest";
import { startTestFleet } from "../fleet/fleet.ts";
import { createUser, isRoot } from "../fleet/users.ts";

const PASSWORD = Buffer.from("s\xe9same", "latin1");

describe.skipIf(!isRoot)("a password that is not UTF-8 (only root can make the user)", () => {
  test("reaches sshd from a file and sudo from stdin, byte for byte", async () => {
    await using user = await createUser({ password: PASSWORD, sudo: "ALL=(ALL) ALL" });
    await using fleet = await startTestFleet({
      hosts: 1,
      sshd: { config: ["PasswordAuthentication yes", "PubkeyAuthentication no"] },
      hostVars: () => ({ ansible_user: user.name }),
    });
    const passwordFile = await fleet.write("password", PASSWORD);
    const flags = ["--connection-password-file", passwordFile, "-b", "--become-password-file", "-", "--json"];
    const { stdout, stderr } = await fleet.hostwave(["run", "all", ...flags, "--", "id -un"], {
      stdin: PASSWORD,
    });
    expect(JSON.parse(stdout).hosts.web001, stderr).toMatchObject({
      state: "ok",
      result: { stdout: "root" },
    });
  });
});
