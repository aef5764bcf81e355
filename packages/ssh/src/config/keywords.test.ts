import { expect, test } from "vitest";
import { requiresOpenssh } from "./keywords.ts";

test.for([
  ["requiredrsasize", "3072", "worker", true],
  ["requiredrsasize", "2048", "system", false],
  ["pubkeyacceptedalgorithms", "ssh-ed25519", "run", true],
  ["pubkeyacceptedalgorithms", "-ssh-rsa", "worker", true],
  ["pubkeyacceptedalgorithms", "+ssh-rsa", "worker", false],
  ["gssapiauthentication", "yes", "system", false],
])("%s %s from the %s configuration requires OpenSSH: %s", ([keyword, text, source, expected]) => {
  expect(requiresOpenssh({ keyword, text, args: [text], source })).toBe(expected);
});
