import { expect, test } from "vitest";
import { findSyntaxError, findTemplateReferences } from "./check.ts";

test("the files that a template may read are given as templates of their paths", () => {
  const uses = findTemplateReferences(
    `{% extends 'base.j2' %}{% include [os ~ '.j2', 'any.j2'] %}
     {{ lookup('ansible.builtin.file', 'keys/' + user.name + '.pub') }}
     {{ lookup('first_found', {'files': ['a', b], 'paths': ['x', 'y']}) }}
     {{ lookup('ini', 'key section=s file=app.ini') }} {{ lookup('password', 'pw/{{ host }} length=9') }}`,
    "file",
  );
  expect(uses.files).toEqual(["base.j2", "{{ os }}.j2", "any.j2"]);
  expect(uses.lookups).toEqual([
    { name: "file", terms: ["keys/{{ user.name }}.pub"] },
    { name: "first_found", terms: ["x/a", "x/{{ b }}", "y/a", "y/{{ b }}"] },
    { name: "ini", terms: ["app.ini"] },
    { name: "password", terms: ["pw/{{ host }}"] },
  ]);
  expect(uses.variables).toEqual(["os", "user", "b", "host"]);
});

test("a variable with a computed name may be any variable", () => {
  expect(findTemplateReferences("{{ lookup('vars', 'port') }}")).toMatchObject({
    variables: ["port"],
    readsAnyVariable: false,
  });
  expect(findTemplateReferences("{{ lookup('vars', 'port_' ~ tier) }}").readsAnyVariable).toBe(true);
  expect(findTemplateReferences("vars[name] > 1", "expression").readsAnyVariable).toBe(true);
});

test("the environment variables that a template names are found", () => {
  const template = "{{ lookup('env', 'A', 'B') }} {{ '~/x' | expanduser }} {{ '$C/x' | expandvars }}";
  expect(findTemplateReferences(template).envNames).toEqual(["A", "B", "HOME", "C"]);
});

test("a syntax error is reported with its line", () => {
  expect(findSyntaxError("#jinja2: trim_blocks: False\n{# a\nb #}\n{% if %}", "file")).toMatchObject({
    line: 4,
  });
  expect(findSyntaxError("a\n{% for a in b %}\n")).toMatchObject({
    line: 2,
    message: "{% endfor %} is missing",
  });
  expect(findSyntaxError(`{{ ${"(".repeat(50_000)} }}`)).toBeDefined();
});
