import { expect, test } from "vitest";
import { parseRedisUrl } from "./address.ts";

test.for([
  ["redis://db1", { host: "db1", port: 6379, db: 0 }],
  ["redis://[::1]:7000/2", { host: "::1", port: 7000, db: 2 }],
  ["redis://ops:p%2Fa:s@s@db1", { username: "ops", password: "p/a:s@s", host: "db1" }],
  ["rediss://db1?servername=redis", { tls: { servername: "redis" } }],
  ["rediss://db1", { tls: { servername: "db1" } }],
  ["rediss://10.0.0.1", { tls: { servername: undefined } }],
  ["valkeys://db1:6380\n", { host: "db1", port: 6380, tls: {} }],
  ["redis+unix:///run/a%20b.sock?db=3", { path: "/run/a b.sock", db: 3 }],
  [
    "redis+sentinel://:pw@s1,s2:5000/main/1?sentinelPassword=x",
    {
      sentinels: [
        { host: "s1", port: 26379 },
        { host: "s2", port: 5000 },
      ],
      name: "main",
      db: 1,
      password: "pw",
      sentinelPassword: "x",
    },
  ],
])("%s is parsed", ([url, options]) => {
  expect(parseRedisUrl(url).options).toMatchObject(options);
});

test.for([
  ["http://:hunter2@db1", "scheme"],
  ["redis://:hunter2/x@db1", "%2F"],
  ["redis://:hunter2%@db1", "%25"],
  ["redis://:hunter2@db1:70000", "port"],
  ["redis://:hunter2@db1/first", "database"],
  ["redis://db1?password=hunter2", "parameters"],
  ["redis+sentinel://:hunter2@s1", "name of the primary"],
])("%s is refused without being quoted", ([url, problem]) => {
  expect(() => parseRedisUrl(url)).toThrow(problem);
  expect(() => parseRedisUrl(url)).not.toThrow("hunter2");
});
