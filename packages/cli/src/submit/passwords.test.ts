import { join } from "node:path";
import { expect, test } from "vitest";
import { convertPasswordToBytes } from "#core/secrets/password";
import { createProjectDirectory } from "../../../../test/inventory/project.ts";
import { readLoginPasswords } from "./passwords.ts";

test.for([
  ["spaces and blank lines after it", "open sésame \n  \n"],
  ["a byte order mark and CRLF", "\uFEFFopen sésame\r\n"],
  ["UTF-16", Buffer.from("\uFEFFopen sésame\r\n", "utf16le")],
  ["a program in it", "#!/bin/sh\necho 'open sésame'\n"],
])("a password file with %s gives the password", async ([, content]) => {
  const becomePasswordFile = join(createProjectDirectory({ password: content }), "password");
  expect(await readLoginPasswords({ becomePasswordFile }, {})).toMatchObject({
    becomePassword: "open sésame",
  });
});

test("a password file that is not UTF-8 keeps its bytes through JSON", async () => {
  const bytes = Buffer.from("s\xe9same\xa0", "latin1");
  const becomePasswordFile = join(
    createProjectDirectory({ password: Buffer.concat([bytes, Buffer.from("\n")]) }),
    "password",
  );
  const { becomePassword } = JSON.parse(JSON.stringify(await readLoginPasswords({ becomePasswordFile }, {})));
  expect(convertPasswordToBytes(becomePassword)).toEqual(bytes);
});
