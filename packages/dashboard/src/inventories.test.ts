import { expect, test } from "vitest";
import { parseInventoryArguments } from "./inventories.ts";

test("an inventory is named as given, or after its file or directory", () => {
  expect([
    ...parseInventoryArguments(["lab=a/hosts", "/etc/prod.ini", "sites/eu/", "web1,web2"]).keys(),
  ]).toEqual(["lab", "prod", "eu", "default"]);
});

test("two inventories cannot share a name", () => {
  expect(() => parseInventoryArguments(["a/hosts", "b/hosts.ini"])).toThrow("-i NAME=b/hosts.ini");
});
