import { expect, test } from "vitest";
import { IntegralFloat } from "#jinja/values/types";
import { parseYaml } from "./document.ts";

const parseValue = (text) => parseYaml(text, "f.yml").value;

test.for([
  ["[yes, Off, y, n, tRUE, ~, None]", [true, false, "y", "n", "tRUE", null, "None"]],
  [
    "[0644, 0o7, 089, 0xF, 1_0, 1:30, 1e3, 1.5e+1, -.5]",
    [420, "0o7", "089", 15, 10, 90, "1e3", new IntegralFloat(15), "-.5"],
  ],
  ["[!!str 1, !!int '1', 2020-01-02 3:04:05 -5]", ["1", 1, "2020-01-02T03:04:05-05:00"]],
  ['{"a": 1e3, "b": 12345678901234567890}', { a: new IntegralFloat(1000), b: "12345678901234567890" }],
  ["!unsafe [a, 1]", [{ __ansible_unsafe: "a" }, 1]],
  [
    "[&a {x: 1, y: 1}, &b {x: 2, z: 2}, {y: 0, <<: [*a, *b]}]",
    [
      { x: 1, y: 1 },
      { x: 2, z: 2 },
      { x: 1, y: 0, z: 2 },
    ],
  ],
  ["# nothing\n", null],
])("%s has the types that Ansible gives it", ([text, expected]) => {
  expect(parseValue(text)).toEqual(expected);
});

test("quotes and brackets may continue at any indentation, and line numbers are preserved", () => {
  const document = parseYaml(
    "top:\n  a: \"x\n  y\"# note\n  b: {\n  c: ['p\nq', it's]\n}\n  d: |\n    \"z\n",
    "f.yml",
  );
  expect(document.value).toEqual({ top: { a: "x y", b: { c: ["p q", "it's"] }, d: '"z\n' } });
  expect(document.getLine(document.value.top, "d")).toBe(8);
});

test("tabs inside a block of text are kept", () => {
  expect(parseValue("make: |\n  all:\n  \tcc\n")).toEqual({ make: "all:\n\tcc\n" });
});

test.for([
  ["YAML", "a:\n  - x\n  - b: 1\n    c: 2\n"],
  ["JSON", '{"a":\n ["x",\n {"b": 1,\n  "c": 2}]}'],
])("the members of %s have line numbers", ([, text]) => {
  const { value, getLine } = parseYaml(text, "f");
  expect([getLine(value, "a"), getLine(value.a, 1), getLine(value.a[1]), getLine(value.a[1], "c")]).toEqual([
    1, 3, 3, 4,
  ]);
});

test("thousands of non-nested aliases are not rejected as an alias bomb", () => {
  expect(parseValue(`- &a {user: deploy, port: 22}\n${"- *a\n".repeat(5000)}`)).toHaveLength(5001);
});

test("a !!binary value is read if it is UTF-8, and is an error otherwise", () => {
  expect(parseValue("!!binary w6k=")).toBe("é");
  expect(() => parseValue("!!binary /+k=")).toThrow("must be UTF-8 text");
});
