import * as fc from "fast-check";
import { expect, test } from "vitest";
import { limitHosts } from "#ansible/inventory/model/pattern";
import { compressHostRanges } from "#core/host-list/compress";
import { loadTestInventory } from "./project.ts";

const hosts = "lone\n[web]\nw[1:3]\n[db]\nd1\nw3\n[drained]\n";

test.for([
  ["db:web", "d1 w3 w1 w2"],
  ["!db,web", "w1 w2"],
  ["&db:web", "w3"],
  ["!web", "lone d1"],
  ["all:!drained", "lone w1 w2 w3 d1"],
  ["web[-1],web[0:1]", "w3 w1 w2"],
  ["web[1:]", "w2 w3"],
  ["w[!2]", "w1 w3"],
  ["~(?i)W[12]", "w1 w2"],
  ["~1", ""],
  ["localhost,127.0.0.1", "localhost"],
])("the pattern %s selects [%s]", async ([pattern, expected]) => {
  expect((await loadTestInventory({ hosts })).select(pattern).join(" ")).toBe(expected);
});

test.for([
  ["all:!wbe", undefined, /named "wbe"/],
  ["all:&wbe", undefined, /named "wbe"/],
  ["all", "!wbe", /named "wbe"/],
  ["all,!", undefined, /named ""/],
  ["web[3]", undefined, /out of range/],
  ["~(web", undefined, /not a valid pattern/],
  [" ", undefined, /pattern is empty/],
  ["all", "", /--limit is empty/],
  ["all", " , ", /--limit is empty/],
  ["all", "@empty", /names no hosts/],
  ["all", "@absent", /no such file/],
])("the pattern %j with the limit %j is refused", async ([pattern, limit, message]) => {
  const inventory = await loadTestInventory({ hosts, empty: "\n# none\n" });
  expect(() => inventory.select(pattern, limit)).toThrow(message);
});

const numbered = "[db]\ndb[01:04]\n[web]\nweb[1:4]\n[edge]\nn[1:12].example\n";

test.for([
  ["db[01-02]", "db01 db02"],
  ["db[01,03-04],web[1,2]", "db01 db03 db04 web1 web2"],
  ["db:!db[01,03]", "db02 db04"],
  ["db[1:2]", "db02 db03"],
  ["db[1-2]", "db02 db03"],
  ["web[0-1]", "web1 web2"],
  ["n[1-3].example", "n1.example n2.example n3.example"],
  ["n[11,12].\u200bexample", "n11.example n12.example"],
])("with numbered hosts, the pattern %s selects [%s]", async ([pattern, expected]) => {
  expect((await loadTestInventory({ hosts: numbered })).select(pattern).join(" ")).toBe(expected);
});

test.for([
  ["web[1-2]", "As a host list it selects web[1,2], and as an Ansible subscript web[2,3]"],
  ["all,!web[1-2]", "is ambiguous"],
  ["n[1-12].example", "selects n[1,2-12].example, and as an Ansible glob n[1,2].example"],
  ["db01,web1…", "is abridged"],
])("with numbered hosts, the limit %s is refused", async ([limit, message]) => {
  const inventory = await loadTestInventory({ hosts: numbered });
  expect(() => inventory.select("all", limit)).toThrow(message);
});

test("a limit file may hold a printed host list", async () => {
  const inventory = await loadTestInventory({ hosts: numbered, list: "db[01-02],web4\n" });
  expect(inventory.select("all", "@list")).toEqual(["db01", "db02", "web4"]);
});

test("any printed host list selects exactly its hosts", async () => {
  const prefixes = [
    "db",
    "db0",
    "r1n",
    "r2n",
    "fe80::",
    "my vm ",
    "me@h",
    "!a",
    "~a",
    "@a",
    "a,",
    "a[1]",
    "a*",
  ];
  const suffixes = ["", ".x"];
  const numbers = ["", "0", "1", "2", "3", "01", "02", "9", "10", "11"];
  const names = prefixes.flatMap((prefix) =>
    numbers.flatMap((number) => suffixes.map((suffix) => prefix + number + suffix)),
  );
  const stored = [...new Set(names)].map((name) => ({
    name,
    groups: name.startsWith("db") ? ["db", "db0"] : ["r1n"],
  }));
  const selections = fc.nat(stored.length - 1).chain((start) =>
    fc.subarray(
      stored.slice(start, start + 25).map(({ name }) => name),
      { minLength: 1 },
    ),
  );
  await fc.assert(
    fc.property(selections, (selected) => {
      expect(limitHosts(compressHostRanges(selected), stored)).toEqual(selected);
    }),
    { seed: 5, numRuns: 2000 },
  );
});

test("an unknown name in a union and a glob with no match only warn", async () => {
  const warnings = [];
  const inventory = await loadTestInventory({ hosts }, { onWarning: (message) => warnings.push(message) });
  expect(inventory.select("db,wbe,!x*")).toEqual(["d1", "w3"]);
  expect(warnings).toEqual(['No host or group matches "wbe".', 'No host or group matches "x*".']);
});

test("a limit file from Windows keeps the pattern's order", async () => {
  const inventory = await loadTestInventory({
    hosts,
    "to retry": Buffer.from("\uFEFFw3 \r\n\r\n# later\r\nw1\r\n", "utf16le"),
  });
  expect(inventory.select("web", "@to retry")).toEqual(["w1", "w3"]);
});

test("localhost need not be listed, connects locally and is not part of all", async () => {
  const inventory = await loadTestInventory({ hosts: "a\n[all:vars]\nx=1\n" });
  expect(inventory.getHostVariables("localhost")).toEqual({ x: 1, ansible_connection: "local" });
  expect(inventory.select("all")).toEqual(["a"]);
});

test("a limit applies to a stored run's hosts by name and group", () => {
  const stored = [
    { name: "a", groups: ["web"] },
    { name: "b", groups: ["web", "db"] },
    { name: "c", groups: [] },
  ];
  expect(limitHosts("c,web,!db", stored)).toEqual(["a", "c"]);
  expect(() => limitHosts("!bd", stored)).toThrow(/named "bd"/);
});

test("a regular expression that would backtrack for ever is refused", () => {
  expect(() => limitHosts("~(.*)*x", [{ name: "a".repeat(60), groups: [] }])).toThrow(
    "takes too long to match",
  );
});

test("a regular expression matches non-ASCII letters with \\w, as in Python", async () => {
  const inventory = await loadTestInventory({ hosts: "café\nc-1\ncache\n" });
  expect(inventory.select("~c\\w+$")).toEqual(["café", "cache"]);
});

test("a glob with many stars does not backtrack exponentially", async () => {
  const name = "a".repeat(60);
  const inventory = await loadTestInventory({ hosts: `${name}\n${name}b\n` });
  expect(inventory.select(`${"*a".repeat(20)}*b`)).toEqual([`${name}b`]);
});
