import { mkdirSync, mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { DiskFiles } from "#ansible/files/disk-files";
import { Scope } from "#jinja/environment/scope";
import { AdHocCall } from "./call.ts";

const baseDir = mkdtempSync(join(tmpdir(), "hostwave-project-"));
afterAll(() => rmSync(baseDir, { recursive: true }));
for (const [path, text] of Object.entries({
  "files/web.conf": "same",
  "db.conf": "same",
  huge: "",
  locked: "$ANSIBLE_VAULT;1.1;AES256\n00",
  "library/mine.md": "not a module",
  "library/mine.pl": "#!/usr/bin/perl -w\r\n",
  "library/boxed.py": "#!/usr/bin/python\nfrom ansible.module_utils.basic import AnsibleModule\n",
  "other/mine.sh": "# WANT_JSON",
})) {
  mkdirSync(dirname(join(baseDir, path)), { recursive: true });
  writeFileSync(join(baseDir, path), text);
}
truncateSync(join(baseDir, "huge"), 256 * 2 ** 20 + 1);

/** Returns the call, and its start for a host with `variables`. */
async function prepareCall(request, variables = {}) {
  const call = await AdHocCall.prepare({ baseDir, files: new DiskFiles(), ...request });
  const getStart = (variables) =>
    call.getHostStart("web1", new Scope([{ variables, templated: true }]), false);
  return { call, getStart, ...(call.sharedStart ?? getStart(variables)) };
}

test.for([
  ["apt", "name=vim", "bad_usage", /apt .*needs Ansible/],
  ["ansible.builtin.mine", "", "bad_usage", /needs Ansible/],
  ["boxed", "", "bad_usage", /imports module_utils, so it needs Ansible/],
  ["command", "", "bad_usage", /needs a command/],
  ["command", "chdir=/", "bad_usage", /needs a command/],
  ["command", { cmd: "a", argv: ["b"] }, "bad_usage", /not both/],
  ["command", { argv: ["a\0"] }, "bad_usage", /NUL/],
  ["shell", "echo it's", "bad_usage", /unclosed '/],
  ["shell", "docker ps --format {{.Names}}", "bad_usage", /\{% raw %\}/],
  ["ping", "hello", "bad_usage", /expected key=value/],
  ["copy", "content={{ a }} dest=b colour=red", "bad_usage", /does not take colour; it takes src/],
  ["copy", "content=a", "bad_usage", /needs dest/],
  ["copy", "content=a dest=b mode=999", "bad_usage", /mode must be/],
  ["copy", "content=a dest=b backup=maybe", "bad_usage", /backup must be true or false/],
  ["copy", "src=absent dest={{ b }}", "file_not_found", /cannot find absent/],
  ["package", "name=vim", "bad_usage", /package .*needs Ansible/],
  ["template", "src=library dest=b", "not_a_file", /is a directory/],
  ["copy", "src=/dev/zero dest=b", "not_a_file", /not a regular file/],
  ["copy", "src=huge dest=b", "payload_too_large", /256 MiB/],
  ["copy", "src=locked dest=b", "vault_damaged", /vault text is damaged/],
  ["script", "absent.sh {{ a }}", "file_not_found", /cannot find absent.sh/],
  ["async_status", "jid=../x", "bad_usage", /jid must be/],
  ["async_status", "jid=x mode=kill", "bad_usage", /status or cleanup/],
])("%s with %j is rejected before anything runs", async ([module, args, code, message]) => {
  const expectedError = { code, message: expect.stringMatching(message) };
  await expect(prepareCall({ module, args })).rejects.toMatchObject(expectedError);
});

test("-M directories are searched for a module before library/", async () => {
  const fromLibrary = await prepareCall({ module: "mine" });
  expect(fromLibrary.action).toMatchObject({
    convention: "pairs",
    file: { interpreter: ["/usr/bin/perl", "-w"] },
  });
  const fromModulePath = await prepareCall({ module: "mine", modulePaths: [`/absent:${baseDir}/other`] });
  expect(fromModulePath.action).toMatchObject({ convention: "json", file: { name: "mine.sh" } });
});

test("each host may name its own file, equal files are stored once, and a host without the variable fails alone", async () => {
  const { call, getStart, error } = await prepareCall({
    module: "copy",
    args: "src={{ role }}.conf dest=/etc/",
  });
  expect(["web", "db"].map((role) => getStart({ role }).action.source.name)).toEqual(["web.conf", "db.conf"]);
  expect(call.listPayloads()).toHaveLength(1);
  expect(error.message).toContain("'role' is undefined");
});
