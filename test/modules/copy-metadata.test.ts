// The owner, mode, ACL, extended attributes, flags and SELinux context of files that `copy` installs.
import { execFileSync, spawnSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { isRoot } from "../fleet/users.ts";
import { findProgram, shells } from "../host/machine.ts";
import { createHost } from "./host.ts";

const DEFAULT_MODE = 0o666 & ~process.umask();
const OTHER_UID = 4321;

const readMode = (path: string) => lstatSync(path).mode & 0o7777;
const runProgram = (program: string, ...args: string[]) =>
  execFileSync(program, args, { encoding: "utf8" }).trim();
const readAcl = (path: string) => runProgram("getfacl", "-cpnE", path).split("\n");
const readXattr = (path: string, name: string) =>
  runProgram("getfattr", "--absolute-names", "--only-values", "-n", name, path).replace("\0", "");

/** BusyBox's cp copies no attributes. `python3` on PATH may be a shim that needs more than the host has. */
function installPython(home: string) {
  symlinkSync(runProgram("python3", "-c", "import sys; print(sys.executable)"), join(home, "bin/python3"));
}

function createFile(directory: string, name: string, mode = 0o644) {
  const path = join(directory, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `content of ${name}`);
  chmodSync(path, mode);
  return path;
}

describe.each(shells)("under %s", (shell) => {
  test("a file that replaces a symbolic link takes nothing from the link's target", async () => {
    const host = await createHost(shell);
    const target = createFile(host.home, "target");
    if (isRoot) chownSync(target, OTHER_UID, OTHER_UID);
    chmodSync(target, 0o4777);
    symlinkSync(target, join(host.home, "link"));
    symlinkSync("/dev/null", join(host.home, "masked"));
    for (const dest of ["link", "masked"]) {
      expect((await host.run("copy", { content: "new", dest })).result).toMatchObject({
        uid: process.getuid?.(),
        size: 3,
      });
      expect(readMode(join(host.home, dest))).toBe(DEFAULT_MODE);
    }
    expect(readFileSync(target, "utf8")).toBe("content of target");
  });

  test("a replaced file and its backup keep the ACL and the extended attributes", async () => {
    const host = await createHost(shell);
    installPython(host.home);
    const file = createFile(host.home, "etc/file", 0o600);
    runProgram("setfacl", "-m", `u:${OTHER_UID}:rw`, file);
    runProgram("setfattr", "-n", "user.tag", "-v", "blue", file);
    const acl = readAcl(file);
    const { result } = await host.run("copy", { content: "new", dest: file, backup: true });
    for (const path of [file, result.backup_file])
      expect([readAcl(path), readXattr(path, "user.tag")]).toEqual([acl, "blue"]);

    await host.run("copy", { content: "newer", dest: file, mode: "0640" });
    expect(readAcl(file)).toEqual(acl.with(acl.indexOf("mask::rw-"), "mask::r--"));
    expect(readdirSync(dirname(file))).toHaveLength(2);
  });

  test("a replaced file does not gain its directory's default ACL", async () => {
    const host = await createHost(shell);
    installPython(host.home);
    const file = createFile(host.home, "etc/file", 0o640);
    runProgram("setfacl", "-d", "-m", `u:${OTHER_UID}:rw`, dirname(file));
    await host.run("copy", { content: "new", dest: file });
    expect(readAcl(file)).toEqual(["user::rw-", "group::r--", "other::---"]);
  });

  test("a new owner does not inherit the setuid bit", async ({ skip }) => {
    if (!isRoot) skip("only root can change a file's owner");
    const host = await createHost(shell);
    const file = createFile(host.home, "program");
    chownSync(file, OTHER_UID, OTHER_UID);
    chmodSync(file, 0o4755);
    const copy = async (args) => (await host.run("copy", { dest: file, ...args })).result;
    expect(await copy({ content: "a", owner: OTHER_UID })).toMatchObject({ mode: "4755", owner: "4321" });
    expect(await copy({ content: "b", owner: "root" })).toMatchObject({ mode: "0755", uid: 0 });
  });

  test("remote_src gives an existing dest the mode and mtime of src, and a new one the umask's mode", async () => {
    const host = await createHost(shell);
    const src = createFile(host.home, "source", 0o600);
    utimesSync(src, 1000, 1000);
    const [existing, created] = [createFile(host.home, "existing"), join(host.home, "created")];
    for (const dest of [existing, created]) await host.run("copy", { src, dest, remote_src: true });
    expect([readMode(existing), readMode(created)]).toEqual([0o600, DEFAULT_MODE]);
    expect(lstatSync(existing).mtimeMs).toBe(1_000_000);
  });

  test("remote_src applies mode to the copied directory, and not to the one that holds it", async () => {
    const host = await createHost(shell);
    createFile(host.home, "app/file");
    chmodSync(join(host.home, "app"), 0o2755);
    mkdirSync(join(host.home, "opt"), 0o700);
    const args = { src: "app", dest: "opt", remote_src: true, mode: "0750" };
    await host.run("copy", args);
    expect(["opt", "opt/app"].map((path) => readMode(join(host.home, path)))).toEqual([0o700, 0o750]);
    createFile(host.home, "app/added");
    expect((await host.run("copy", { ...args, force: false })).result.changed).toBe(false);
  });
});

test("an unprivileged user keeps the extended attributes of a read-only file, but not another's setuid", async ({
  skip,
}) => {
  if (!isRoot) skip("only root can change a file's owner");
  const withoutCapabilities = [String(findProgram("setpriv")), "--bounding-set=-all", "--inh-caps=-all"];
  const host = await createHost("dash", [], withoutCapabilities);
  const dest = createFile(host.home, "file");
  runProgram("setfattr", "-n", "user.tag", "-v", "blue", dest);
  chownSync(dest, OTHER_UID, OTHER_UID);
  chmodSync(dest, 0o4555);
  expect((await host.run("copy", { content: "new", dest })).result).toMatchObject({ uid: 0, mode: "0555" });
  expect(readXattr(dest, "user.tag")).toBe("blue");
});

test("a cp that is not GNU's is not trusted to copy the mode", async () => {
  const host = await createHost("dash", ["cp"]);
  writeFileSync(join(host.home, "bin/cp"), "#!/bin/sh\necho 'cp 0.0.17'\n", { mode: 0o755 });
  const dest = createFile(host.home, "file", 0o664);
  expect((await host.run("copy", { content: "new", dest })).result.mode).toBe("0664");
});

test("a host that has no tool to copy an ACL refuses to replace the file", async () => {
  const host = await createHost("busybox");
  host.install("getfacl");
  const file = createFile(host.home, "etc/file", 0o600);
  runProgram("setfacl", "-m", `u:${OTHER_UID}:rw`, file);
  expect((await host.run("copy", { content: "new", dest: file })).result.msg).toMatch(
    /^Cannot preserve the ACL .* Install GNU coreutils or python3/,
  );
  expect(readFileSync(file, "utf8")).toBe("content of etc/file");
  expect(readdirSync(dirname(file))).toEqual(["file"]);
});

test("remote_src applies owner to links and to files that only dest has", async ({ skip }) => {
  if (!isRoot) skip("only root can change a file's owner");
  const host = await createHost("dash");
  const outside = createFile(host.home, "outside");
  createFile(host.home, "from/file");
  createFile(host.home, "to/extra/file");
  for (const path of ["from/link", "to/link", "to/extra/link"]) symlinkSync(outside, join(host.home, path));
  lchownSync(join(host.home, "to/link"), 1, 1);
  const args = { src: "from/", dest: "to", remote_src: true, owner: OTHER_UID };
  await host.run("copy", args);
  expect(runProgram("find", join(host.home, "to"), "!", "-uid", String(OTHER_UID))).toBe("");
  expect(lstatSync(outside).uid).toBe(0);
  expect((await host.run("copy", args)).result.changed).toBe(false);
});

test("attributes are compared in check mode, and an empty value changes nothing", async ({ skip }) => {
  const host = await createHost("dash");
  host.install("chattr", "lsattr");
  const dest = createFile(host.home, "file");
  if (spawnSync(String(findProgram("chattr")), ["+d", dest]).status !== 0)
    skip("this file system has no flags");
  const isChanged = async (attributes: string, checkMode: boolean) =>
    (await host.run("copy", { content: "content of file", dest, attributes }, { checkMode })).result.changed;
  const expected = { "+d": false, "-A": false, d: false, "+A": true, "-d": true, A: true };
  for (const [attributes, changed] of Object.entries(expected))
    expect(await isChanged(attributes, true), attributes).toBe(changed);
  expect([await isChanged("", false), await isChanged("-d", false)]).toEqual([false, true]);
});

// Without SELinux, root can still store contexts. Only the policy and the sign that it is enabled are mocked.
describe.skipIf(!isRoot || spawnSync("unshare", ["-m", "true"]).status !== 0)("with SELinux", () => {
  const DEFAULT_CONTEXT = "system_u:object_r:etc_t:s0";
  const readContext = (path: string) => readXattr(path, "security.selinux");

  async function createSelinuxHost({ hasPolicyTool = true } = {}) {
    const setUp = "mount -t tmpfs none /sys/fs && mkdir /sys/fs/selinux && : >/sys/fs/selinux/enforce";
    const script = `(PATH='${process.env.PATH}'; ${setUp}) && exec "$@"`;
    const host = await createHost(
      "dash",
      [],
      [String(findProgram("unshare")), "-m", "/bin/sh", "-c", script, "sh"],
    );
    host.install("chcon");
    const policy = `case $2 in /*/new | /*/old) echo ${DEFAULT_CONTEXT} ;; *) echo '<<none>>' ;; esac`;
    const program = `#!/bin/sh\n${hasPolicyTool ? policy : "exit 127"}\n`;
    writeFileSync(join(host.home, "bin/matchpathcon"), program, { mode: 0o755 });
    return host;
  }

  test("a new file gets the default context, and a replaced file keeps its own", async () => {
    const host = await createSelinuxHost();
    expect((await host.run("copy", "content=a dest=new")).result.secontext).toBe(DEFAULT_CONTEXT);
    expect((await host.run("copy", "content=a dest=unlisted")).state).toBe("ok");
    const file = createFile(host.home, "old");
    runProgram("chcon", "user_u:object_r:custom_t:s0", file);
    await host.run("copy", "content=a dest=old");
    expect(readContext(file)).toBe("user_u:object_r:custom_t:s0");
  });

  test("_default takes one field from the policy, and check mode predicts that", async () => {
    const host = await createSelinuxHost();
    const dest = createFile(host.home, "old");
    runProgram("chcon", "user_u:object_r:custom_t:s0:c1", dest);
    const args = { content: "content of old", dest, setype: "_default", serole: "other_r" };
    const isChanged = async (checkMode) => (await host.run("copy", args, { checkMode })).result.changed;
    expect([await isChanged(true), await isChanged(false), await isChanged(false)]).toEqual([
      true,
      true,
      false,
    ]);
    expect(readContext(dest)).toBe("user_u:other_r:etc_t:s0:c1");
  });

  test("a new file is refused if matchpathcon is missing", async () => {
    const host = await createSelinuxHost({ hasPolicyTool: false });
    expect((await host.run("copy", "content=a dest=new")).result.msg).toContain("without matchpathcon");
  });
});
