import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadInventory } from "#ansible/inventory/load";
import { cleanEnv, createProjectDirectory, loadTestInventory } from "./project.ts";

const bomb = Array.from({ length: 9 }, (_, n) => `    v${n + 1}: &v${n + 1} [${Array(9).fill(`*v${n}`)}]`);

test.for([
  ["an unclosed section", "hosts", "[web]\na\n[db\nb\n", /hosts:3: .* is not a section/],
  ["an unknown kind of section", "hosts", "[web:var]\n", /hosts:1: .*:vars or :children/],
  ["a word that is no variable", "hosts", "[web]\na user\n", /hosts:2: expected name=value/],
  ["an unclosed quote", "hosts", '[web]\na x="1\n', /hosts:2: .*never closed/],
  [
    "a child that is never defined",
    "hosts",
    "[a:children]\nwbe\n[web]\n",
    /hosts:2: .*"wbe" is never defined/,
  ],
  ["variables of no group", "hosts", "[web]\na\n[wbe:vars]\nx=1\n", /hosts:3: .*"wbe" is never defined/],
  ["a group cycle", "hosts", "[a:children]\nb\n[b:children]\nc\n[c:children]\na\n", /hosts:6: group cycle/],
  ["a group inside itself", "hosts", "[a:children]\na\n", /hosts:2: group cycle/],
  ["a huge range", "hosts", "a\nweb[0:1000000]\n", /hosts:2: .*over a million/],
  ["ranges that multiply", "hosts", "[g]\nr[1:9999]n[1:9999]\n", /hosts:2: .*over a million/],
  ["a backward range", "hosts", "[g]\nweb[9:1]\n", /hosts:2: .*backwards/],
  ["a port that is too high", "hosts", "a:70000\n", /hosts:1: 70000 is not a port/],
  ["a port that is no number", "hosts", "a\nb:ssh\n", /hosts:2: .*not a port/],
  ["a control character in a name", "hosts", "a\x1b]0\n", /hosts:1: .*control character/],
  ["Latin-1 in a value", "hosts", Buffer.from("[g]\na x=é\n", "latin1"), /hosts:2: .*not UTF-8/],
  ["Latin-1 in a comment", "hosts", Buffer.from("a\nb\n# José\n", "latin1"), /hosts:3: .*not UTF-8/],
  ["UTF-16 without a byte order mark", "hosts", Buffer.from("a\n", "utf16le"), /Save it as UTF-8/],
  ["truncated UTF-16", "hosts", Buffer.from([0xff, 0xfe, 0x61]), /hosts: this file is not UTF-16LE/],
  ["a binary file", "hosts", Buffer.from([1, 2, 0, 3, 4]), /hosts: this is not a text file/],
  ["a fence around a host list", "hosts", "```\na\n```\n", /hosts:1: .*Markdown code fence/],
  ["a fence around INI", "h.ini", "```ini\n[web]\na\n```\n", /h.ini:1: .*Markdown code fence/],
  ["the end of a fence", "h.yml", "web:\n  hosts:\n    a:\n```\n", /h.yml:4: .*Markdown code fence/],
  ["a comment above JSON", "h.json", '// Ours\n{"web": null}', /h.json:1: JSON has no comments/],
  ["a comment above unnamed JSON", "h", '// Ours\n{"web": null}', /h:1: JSON has no comments/],
  ["a comment after a JSON value", "h.json", '{"all": {"vars": {\n"a": 1 // one\n}}}', /h.json:2: .*"\/\/"/],
  ["a block comment in JSON", "h.yml", '{"a": null,\n/* old */ "b": null}', /h.yml:2: .*"\/\*"/],
  ["a // comment in a host list", "hosts", "a\n// spare\n", /hosts:2: "\/\/" starts no comment/],
  ["a no-break space after a host", "hosts", "[g]\na\xa0x=1\n", /hosts:2: a no-break space/],
  ["a no-break space between variables", "hosts", "[g]\na x=1\xa0y=2\n", /hosts:2: a no-break space/],
  ["bad indentation", "h.yml", "web:\n  hosts:\n    a:\n   b:\n", /h.yml:4: not valid YAML/],
  ["a key indented too far", "h.yml", "all:\n  vars:\n    a: 1\n     b: 2\n", /h.yml:4: .*indentation/],
  ["an unclosed YAML quote", "h.yml", "all:\n  vars:\n    a: 'x\n    b:\n    c:\n", /h.yml:3: .*quote/],
  ["a tab under a list item", "h.yml", "- a: 1\n\tb: 2\n  c: 3\n", /h.yml:2: .*tabs and spaces/],
  [
    "a no-break space",
    "h.yml",
    "web:\n  vars:\n    a: 1\n    b:\xa02\n    c: 3\n",
    /h.yml:\d: .*no-break space/,
  ],
  ["a tab whose width matters", "h.yml", "web:\n  hosts:\n    a:\n\tb:\n", /h.yml:4: .*tabs and spaces/],
  ["a second document", "h.yml", "a:\n---\nb:\n", /h.yml:2: .*second document/],
  ["hosts as a list", "h.yml", "web:\n  hosts:\n    - a\n", /h.yml:2: "hosts" must be a mapping/],
  ["hosts with no colons", "h.yml", "web:\n  hosts:\n    a\n    b\n", /h.yml:2: "hosts" must be a mapping/],
  ["a misspelt hosts key", "h.yml", "web:\n  host: a\n", /h.yml:2: "host" .*spelling/],
  ["a host outside hosts", "h.yml", "web:\n  hosts:\n    a:\n  b:\n", /h.yml:4: "b" .*indentation/],
  ["a bare list", "h.yml", "- a\n- b\n", /h.yml:1: expected groups/],
  ["one stray word", "h.yml", "all\n", /h.yml:1: expected groups/],
  ["an unquoted template", "h.yml", "all:\n  vars:\n    a: {{ b }}\n", /h.yml:3: .*Quote/],
  ["a YAML cycle", "h.yml", "a:\n  children:\n    b:\n      children:\n        a:\n", /h.yml:3: group cycle/],
  ["an alias inside its anchor", "h.yml", "a: &a\n  children:\n    b: *a\n", /h.yml:3: .*anchor/],
  ["an alias bomb", "h.yml", `all:\n  vars:\n    v0: &v0 lol\n${bomb.join("\n")}`, /h.yml:\d+: .*alias bomb/],
  [
    "endless nesting",
    "h.json",
    `{"all":{"vars":{"a":${"[".repeat(9999)}${"]".repeat(9999)}}}}`,
    /h.json:1: .*too deep/,
  ],
  ["JSON that is cut short", "h.json", '{"web": {\n"hosts": {"a": null\n', /h.json:2: /],
  ["JSON of the wrong shape", "h.json", '{"a": null,\n"web": {\n"hosts": 3}}', /h.json:3: "hosts" must be/],
  [
    "a script that fails",
    "s",
    "#!/bin/sh\necho '{}'; echo no token >&2; exit 3",
    /s: .*exit code 3:\nno token/,
  ],
  [
    "a script that prints text before its JSON",
    "s",
    "#!/bin/sh\necho Loading; echo '{}'",
    /s --list:1: .*one JSON object/,
  ],
  ["a script that prints nothing", "s", "#!/bin/sh\n", /s --list:1: .*one JSON object/],
  ["a script with no interpreter", "s", "#!/no/such/shell\n", /s: .*#! line/],
  ["a script whose --host fails", "s", `#!/bin/sh\n[ $1 = --list ] && echo '{"g":["a"]}'`, /--host a ended/],
])("%s is an error that names its location", async ([, name, content, message]) => {
  await expect(loadTestInventory({ [name]: content })).rejects.toMatchObject({
    name: "HostwaveError",
    message: expect.stringMatching(message),
  });
});

test("what only looks like a fence, a comment or a separator is part of its value", async () => {
  const inventory = await loadTestInventory(
    {
      "a.yml": "all:\n  hosts:\n    a:\n      doc: |\n        ```\n",
      "b.json": `{"all": {"hosts": {"a": {"url": "x // y", "glob": '/* z', "share": //nas/x,}}}}`,
      "c.ini": 'a city=New\xa0York note="a\xa0b=c"\n',
    },
    { sources: ["a.yml", "b.json", "c.ini"] },
  );
  expect(inventory.getHostVariables("a")).toMatchObject({
    doc: "```\n",
    url: "x // y",
    glob: "/* z",
    share: "//nas/x",
    city: "New\xa0York",
    note: "a\xa0b=c",
  });
});

test("a fence is named in variables, ansible.cfg and a limit file too", async () => {
  const fenced = (text) => `\`\`\`\n${text}\n\`\`\`\n`;
  const hosts = "a\n";
  await expect(loadTestInventory({ hosts, "group_vars/all": fenced("a: 1") })).rejects.toThrow(
    /all:1: .*fence/,
  );
  await expect(loadTestInventory({ hosts, "ansible.cfg": fenced("[defaults]") })).rejects.toThrow(
    /cfg:1: .*fence/,
  );
  const inventory = await loadTestInventory({ hosts, limit: fenced("a") });
  expect(() => inventory.select("all", "@limit")).toThrow(/limit:1: .*fence/);
});

test("an empty inventory, and a # after a setting, get a warning", async () => {
  const warnings = [];
  const files = { hosts: "\n", "ansible.cfg": "[defaults]\nremote_user = ana # ours\n" };
  await loadTestInventory(files, { onWarning: (message) => warnings.push(message) });
  expect(warnings).toEqual([expect.stringMatching(/cfg:2: A "#"/), expect.stringMatching(/hosts is empty/)]);
});

test("one broken file fails its whole directory", async () => {
  const files = { "inv/a": "[web]\na\n", "inv/b": "[db\n" };
  await expect(loadTestInventory(files, { sources: ["inv"] })).rejects.toThrow(/inv\/b:1:/);
});

test("a missing source is an error, even beside a good one", async () => {
  await expect(loadTestInventory({ a: "web1\n" }, { sources: ["a", "b"] })).rejects.toThrow(
    /\/b: no such inventory/,
  );
});

test("broken group variables fail the load", async () => {
  const files = { hosts: "[web]\na\n", "group_vars/web.yml": "a: 1\n b: 2\n" };
  await expect(loadTestInventory(files)).rejects.toThrow(/web.yml:\d: not valid YAML/);
  await expect(loadTestInventory({ ...files, "group_vars/web.yml": "a=1\n" })).rejects.toThrow(
    /web.yml:1: expected variables/,
  );
});

test("a script that is not executable is not mistaken for hosts", async () => {
  const cwd = createProjectDirectory({ s: "#!/bin/sh\ndate\n" });
  chmodSync(join(cwd, "s"), 0o644);
  await expect(loadInventory({ sources: ["s"], cwd, env: cleanEnv(cwd) })).rejects.toThrow(/chmod \+x/);
});

test("a directory that links to itself is an error", async () => {
  const cwd = createProjectDirectory({ "inv/a": "web1\n" });
  symlinkSync(".", join(cwd, "inv/loop"));
  await expect(loadInventory({ sources: ["inv"], cwd, env: cleanEnv(cwd) })).rejects.toThrow(/loop: .*loop/);
});

test.for([
  ["hosts", "[web]\na password=open sesame\n"],
  ["h.yml", "all:\n  vars:\n    password: !sesame\n"],
  ["h.yml", "all:\n  vars:\n    password: *sesame\n"],
  ["h.yml", "all:\n  vars:\n    password: |sesame\n"],
  ["h.yml", 'all:\n  vars:\n    password: "open" sesame\n'],
])("an error in %s does not repeat a password", async ([name, content]) => {
  await expect(loadTestInventory({ [name]: content })).rejects.toThrow(/^(?!.*sesame).*:\d: /s);
});
