import { expect, test } from "vitest";
import { buildDaemonEnvironment, captureOrigin, parseIdleSeconds } from "./environment.ts";

const env = { PATH: "/bin", SSH_AUTH_SOCK: "/agent", AWS_PROFILE: "prod", NPM_TOKEN: "t", CORP_SITE: "ams" };

test("a run captures only the login variables and those in HOSTWAVE_PASS_ENV", () => {
  const forLogins = { PATH: "/bin", SSH_AUTH_SOCK: "/agent", AWS_PROFILE: "prod" };
  expect(captureOrigin("/here", env)).toEqual({ cwd: "/here", env: forLogins });
  expect(captureOrigin("/here", { ...env, HOSTWAVE_PASS_ENV: "OTHER, CORP_*" }).env).toEqual({
    ...forLogins,
    CORP_SITE: "ams",
  });
});

test("the background worker keeps none of the first command's credentials", () => {
  expect(buildDaemonEnvironment(env)).toEqual({ PATH: "/bin" });
});

test.each(["0", "-1", "soon", "Infinity"])("an idle time of %s is refused", (HOSTWAVE_IDLE) => {
  expect(() => parseIdleSeconds({ HOSTWAVE_IDLE })).toThrow(/HOSTWAVE_IDLE must be a number of seconds/);
});
