import { expect, test } from "vitest";
import { Scope } from "#jinja/environment/scope";
import { evaluateExpression } from "./render.ts";

const scope = new Scope([{ variables: { password: `é${"long password ".repeat(4)}` }, templated: true }]);

test.for([
  ["'md5', 'pepper'", "$1$pepper$jKy1v9CjBFO6Uy4G7Rrn30"],
  ["'sha256', 'pepper', rounds=5000", "$5$pepper$C56zvjVF.JIGD/cj.waxhVqCG1guPdAXa6b6TEViZ9."],
  [
    "'sha512', 'pepper', rounds=1234",
    "$6$rounds=1234$pepper$mRLl.lGituHavZYv6A2dMSjSEmgdirV2JvytlgwewW7wYpYsscVIrfSwKxCkG45PH7296wJIvyd3MlqQ4AVa5/",
  ],
  [
    "'sha512', 'pepper'",
    "$6$rounds=656000$pepper$50YJjHVsr1xgBX2zgGYUSveGRz22j7uqRUQtqPbUh/GcvXfCb7gxFIyeL3c8HAKBai3APmwdxYpN6DNnkgTYM1",
  ],
  [
    "'bcrypt', 'abcdefghijklmnopqrstuu', rounds=4",
    "$2b$04$abcdefghijklmnopqrstuuuaSIWOJFcGiXOkB2tIrM5ZV6VTYxVfe",
  ],
])("password_hash(%s) is what the C library's crypt gives", ([args, hash]) => {
  expect(evaluateExpression(`password | password_hash(${args})`, scope)).toBe(hash);
});

test("without a salt, each hash has its own", () => {
  const hash = () => evaluateExpression("password | password_hash('md5')", scope);
  expect(hash()).toMatch(/^\$1\$[\w./]{8}\$[\w./]{22}$/);
  expect(hash()).not.toBe(hash());
});
