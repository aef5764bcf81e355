import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { formatInventoryGraph, listHost, listInventory } from "#ansible/inventory/listing";
import { loadInventory } from "#ansible/inventory/load";
import { cleanEnv, createProjectDirectory, getHostvars, loadTestInventory } from "./project.ts";

const SAME_FLEET = {
  "hosts.ini": "[web]\nweb[1:2] port=80\n[web:vars]\ncity=Zürich\n",
  "hosts.yml": "web:\n  hosts:\n    web[1:2]:\n      port: 80\n  vars:\n    city: Zürich\n",
  "hosts.json":
    '{\n  "web": {\n    "hosts": {"web[1:2]": {"port": 80}},\n    "vars": {"city": "Zürich"}\n  }\n}\n',
  "hosts.txt": "ops@web1:2222\nweb2 ops\n",
};

const SAVED_AS = {
  "a byte order mark": (text) => `\uFEFF${text}`,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "bare CR": (text) => text.replaceAll("\n", "\r"),
  "UTF-16LE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
  "tabs for indentation": (text) => text.replaceAll("  ", "\t"),
  "a tab for every four spaces": (text) => text.replaceAll("    ", "\t"),
  "tabs between words": (text) => text.replace(/(?<=\S) /g, "\t"),
  "trailing spaces": (text) => text.replaceAll("\n", " \t\n"),
  "blank lines": (text) => `\n \n${text.replaceAll("\n", "\n\t\n")}`,
  comments: (text) => `# Our fleet\n${text.replaceAll("\n", "\n  # note: x=1\n")}`,
  "no final newline": (text) => text.trimEnd(),
};

describe.for(Object.entries(SAME_FLEET))("%s", ([name, text]) => {
  test.for(Object.keys(SAVED_AS))("reads the same with %s", async (way) => {
    const clean = await loadTestInventory({ [name]: text });
    expect(clean.select("all")).toEqual(["web1", "web2"]);
    expect(listInventory(await loadTestInventory({ [name]: SAVED_AS[way](text) }))).toEqual(
      listInventory(clean),
    );
  });
});

test("a pssh list gives each host its user and port", async () => {
  const inventory = await loadTestInventory({
    hosts: "ana@web1:2222\nweb2 deploy\n[2001:db8::1]:23\n10.0.0.1 # spare\n",
  });
  expect(getHostvars(inventory)).toEqual({
    web1: { ansible_user: "ana", ansible_port: 2222 },
    web2: { ansible_user: "deploy" },
    "2001:db8::1": { ansible_port: 23 },
    "10.0.0.1": {},
  });
});

test("a list that reaches one address on two ports has two hosts", async () => {
  expect(getHostvars(await loadTestInventory({ hosts: "gw:2201\ngw:2202\ngw:2202\n" }))).toEqual({
    "gw:2201": { ansible_host: "gw", ansible_port: 2201 },
    "gw:2202": { ansible_host: "gw", ansible_port: 2202 },
  });
});

test("pdsh ranges keep their padding", async () => {
  const inventory = await loadTestInventory({ hosts: "n[08-10,12],login\n" });
  expect(inventory.select("all")).toEqual(["n08", "n09", "n10", "n12", "login"]);
});

test("a comma list names hosts as Ansible does", async () => {
  expect(getHostvars(await loadTestInventory({}, { sources: ["ana@web1, web2:23,"] }))).toEqual({
    "ana@web1": { ansible_host: "web1", ansible_user: "ana" },
    web2: { ansible_port: 23 },
  });
});

test("YAML and JSON names keep their spelling and order, whatever type they look like", async () => {
  expect(
    (await loadTestInventory({ "h.yml": "all:\n  hosts:\n    no:\n    010:\n    7:\n" })).select("all"),
  ).toEqual(["no", "010", "7"]);
  expect(
    (await loadTestInventory({ "h.json": '{"all": {"hosts": {"b": null, "7": null}}}' })).select("all"),
  ).toEqual(["b", "7"]);
});

test("names of Object.prototype members are ordinary names", async () => {
  const inventory = await loadTestInventory({ hosts: "[__proto__]\nconstructor __proto__=\"{'a': 1}\"\n" });
  expect(JSON.stringify(listInventory(inventory))).toBe(
    '{"_meta":{"hostvars":{"constructor":{"__proto__":{"a":1}}}},"__proto__":{"hosts":["constructor"]},' +
      '"all":{"children":["ungrouped","__proto__"]}}',
  );
});

test("a key that only holds an anchor, or a repeated key, is a warning", async () => {
  const warnings = [];
  const text = "base: &base\n  ports: [1]\nweb:\n  hosts:\n    a: *base\n    a: *base\n";
  const inventory = await loadTestInventory(
    { "h.yml": text },
    { onWarning: (message) => warnings.push(message) },
  );
  expect(getHostvars(inventory)).toEqual({ a: { ports: [1] } });
  expect(warnings).toEqual([
    expect.stringMatching(/h.yml:6: .*repeated/),
    expect.stringMatching(/h.yml:2: .*ignored/),
  ]);
});

test("a text inventory that is marked executable is read, not run", async () => {
  const cwd = createProjectDirectory({ hosts: "[web]\nweb1\n" });
  chmodSync(join(cwd, "hosts"), 0o755);
  expect((await loadInventory({ sources: ["hosts"], cwd, env: cleanEnv(cwd) })).select("web")).toEqual([
    "web1",
  ]);
});

test("a host has inventory_dir, and listings omit it", async () => {
  const inventory = await loadTestInventory({ "site/hosts": "web1\n" });
  expect(inventory.getHostVariables("web1").inventory_dir).toMatch(/^\/.*\/site$/);
  expect(listHost(inventory, "web1")).toEqual({});
});

test("a saved listing loads as the inventory that it came from", async () => {
  const listing = listInventory(
    await loadTestInventory({ hosts: "lone\n[web]\nw[1:2] a=1\n[prod:children]\nweb\n" }),
  );
  expect(listInventory(await loadTestInventory({ "saved.json": JSON.stringify(listing) }))).toEqual(listing);
});

test("the graph is drawn as ansible-inventory draws it", async () => {
  const inventory = await loadTestInventory({ hosts: "lone\n[web]\nw1\n[prod:children]\nweb\n" });
  expect(formatInventoryGraph(inventory).split("\n")).toEqual([
    "@all:",
    "  |--@ungrouped:",
    "  |  |--lone",
    "  |--@prod:",
    "  |  |--@web:",
    "  |  |  |--w1",
  ]);
});
