import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compressHostRanges } from "./compress.ts";
import { createNameMatcher, expandNumberRanges, splitAtCommas } from "./parse.ts";

function expandHostList(compressed: string): string[] {
  return splitAtCommas(compressed).flatMap((term) => (term.includes("[") ? expandNumberRanges(term) : term));
}

test.each([
  [["web1"], "web1"],
  [["web003", "web001", "web002", "web005", "db1"], "db1,web[001-003,005]"],
  [["n9", "n10", "n11"], "n[9,10-11]"],
  [["n1", "n2", "n01", "n02"], "n[1-2,01-02]"],
  [["r1n1", "r1n2", "r2n1", "r2n2"], "r[1,2]n[1,2]"],
  [["web1.dc1.example", "web2.dc1.example"], "web[1,2].dc1.example"],
  [["10.0.0.1", "10.0.0.2", "10.0.1.7"], "10.0.0.[1,2],10.0.1.7"],
  [["n90071992547409921", "n90071992547409922"], "n90071992547409921,n90071992547409922"],
])("%j is compressed to %s", (names, compressed) => {
  expect(compressHostRanges(names)).toBe(compressed);
});

test("a search by name takes part of a name, or a list of exact names", () => {
  const hosts = ["db1", "db10", "web01", "web02", "web03"];
  expect(hosts.filter(createNameMatcher("DB1"))).toEqual(["db1", "db10"]);
  expect(hosts.filter(createNameMatcher("db1,web[01,03]"))).toEqual(["db1", "web01", "web03"]);
});

test("expanding a compressed list returns exactly the original names", async () => {
  const name = fc.stringMatching(/^[ab]?[019]{1,3}(-[01]{1,2})?x?$/);
  await fc.assert(
    fc.property(fc.uniqueArray(name, { minLength: 1, maxLength: 60, size: "max" }), (names) => {
      expect(expandHostList(compressHostRanges(names)).sort()).toEqual(names.toSorted());
    }),
    { seed: 5 },
  );
});
