import { expect, test } from "vitest";
import { isKilledAtLogout } from "./logind.ts";

test.each([
  ["ana", "b true\nas 0\nas 0\n", true],
  ["ana", "b false\nas 0\nas 0\n", false],
  ["root", "b true\nas 0\nas 0\n", false],
  ["ana", 'b true\nas 0\nas 2 "bo" "ana"\n', false],
  ["ana", 'b false\nas 1 "ana"\nas 0\n', true],
  ["bo", 'b true\nas 1 "ana"\nas 0\n', false],
])("for %s, logind's answer %j means %s, whatever its files say", (user, busOutput, kills) => {
  expect(isKilledAtLogout(user, busOutput, "KillUserProcesses=yes")).toBe(kills);
});

test.each([
  ["", undefined],
  ["[Login]\n#KillUserProcesses=yes\n", undefined],
  ["[Login]\nKillUserProcesses = yes\n", true],
  ["KillUserProcesses=yes\nKillUserProcesses=no\n", false],
  ["KillUserProcesses=yes\nKillExcludeUsers=ana\nKillExcludeUsers=bo\n", false],
  ["KillUserProcesses=yes\nKillExcludeUsers=ana\nKillExcludeUsers=\n", true],
])("where logind cannot be asked, the files %j mean %s", (config, kills) => {
  expect(isKilledAtLogout("ana", "", config)).toBe(kills);
});
