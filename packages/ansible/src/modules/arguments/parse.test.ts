import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Scope, toUnsafeText } from "#jinja/environment/scope";
import { Secret } from "#jinja/values/variables";
import { renderArguments } from "../call-arguments.ts";
import { describeAction } from "../model/action.ts";
import { beginCall } from "../run-call.ts";
import { parseArguments } from "./parse.ts";

function buildAction({ module: name, args }, scope) {
  const module = { name, builtin: name };
  return beginCall(module, renderArguments(module, args, scope), { scope }).action;
}

const createScope = (variables) => new Scope([{ variables, templated: false }]);
const parseCommand = (text) => ({ module: "command", args: parseArguments(text, { freeForm: true }) });

test.for([
  ["echo {{ '{{' }}.Id}}", "{{.Id}}"],
  ["echo {{ '{{' }}.Id{{ '}}' }}", "{{.Id}}"],
  [`echo '{{ "{{" }}json .State{{ "}}" }}'`, "{{json .State}}"],
  ["echo {% raw %}{{.Id}}{% endraw %}", "{{.Id}}"],
])("braces that a template outputs are literal text: %s", ([line, word]) => {
  expect(buildAction(parseCommand(line), createScope({})).argv).toEqual(["echo", word]);
});

test("a literal shell line has no templates and no options", () => {
  const line = "docker ps --format {{.Names}} chdir=/ # it's";
  expect(buildAction({ module: "shell", args: { cmd: toUnsafeText(line) } }, createScope({}))).toEqual({
    module: "shell",
    line,
    trim: true,
  });
});

test("any value, quoted, is exactly one word of a command and never an option", async () => {
  const fragment = fc.constantFrom(
    " ",
    "\n",
    "'",
    '"',
    "\\",
    "chdir=/",
    "creates=",
    "{{ x }}",
    "é",
    "$A",
    "=",
  );
  const property = fc.property(fc.string({ unit: fragment }), (value) => {
    const action = buildAction(parseCommand("echo {{ value | quote }} end"), createScope({ value }));
    expect(action).toEqual({ module: "command", argv: ["echo", value, "end"], expand: true, trim: true });
  });
  await fc.assert(property, { seed: 4 });
});

test("key=value keeps quoted text and template tags intact, and decodes escapes", () => {
  expect(parseArguments(String.raw`a="x y\n" b={{ c | d('e f') }} c='say "hi"' d= e=f=g`)).toEqual({
    a: "x y\n",
    b: "{{ c | d('e f') }}",
    c: 'say "hi"',
    d: "",
    e: "f=g",
  });
});

test("a back reference in key=value is not an octal escape", () => {
  expect(parseArguments(String.raw`line='\1 and \2'`)).toEqual({ line: String.raw`\1 and \2` });
});

test("a word with an escaped equals sign is not an option", () => {
  expect(parseCommand(String.raw`echo chdir\=/ 'a\=b'`).args).toEqual({ cmd: "echo chdir=/ 'a=b'" });
});

test("a command continues after a backslash at the end of a line", () => {
  expect(buildAction(parseCommand("echo a \\\n  b\n"), createScope({})).argv).toEqual(["echo", "a", "b"]);
});

test("a lone backslash joins two lines of arguments, but not inside quotes", () => {
  expect(parseArguments("a=1 \\\n  b=2")).toEqual({ a: "1", b: "2" });
  expect(parseCommand("say \\\nit 'a \\\nb'\nagain").args).toEqual({ cmd: "say it 'a \\\nb'\nagain" });
});

test("a dry run shows the rendered command without its vault values", () => {
  const scope = createScope({ user: "a b", token: new Secret(() => "it's secret") });
  const action = buildAction(parseCommand("login '{{ user }}' {{ token | quote }} chdir=/srv"), scope);
  expect(describeAction(action)).toBe("login 'a b' '********' chdir=/srv");
});
