import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";

export const CLIENT = { id: "hostwave", secret: "a-secret-of-the-test" };

export interface TestProvider extends AsyncDisposable {
  issuer: string;
  /** Registers the dashboard as a client, and starts to serve requests. */
  registerClient(dashboard: string): void;
}

/** A real OpenID provider on loopback. Any login works, and has the groups that are given for it. */
export async function startProvider(groups: Record<string, string[]>): Promise<TestProvider> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  function registerClient(dashboard: string): void {
    const provider = new Provider(issuer, {
      clients: [
        {
          client_id: CLIENT.id,
          client_secret: CLIENT.secret,
          redirect_uris: [`${dashboard}/sign-in/oidc/callback`],
        },
      ],
      claims: { email: ["email", "email_verified"], profile: ["groups"] },
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: groups[sub] ?? [] }),
      }),
    });
    server.on("request", provider.callback());
  }
  return {
    issuer,
    registerClient,
    [Symbol.asyncDispose]: async () => void server.close().closeAllConnections(),
  };
}

/**
 * Signs in like a browser: follows redirects and submits the provider's two forms. Returns the last response.
 */
export async function signInAs(dashboard: string, login: string): Promise<Response> {
  const cookies = new Map<string, string>();
  let [url, body] = [`${dashboard}/sign-in/oidc?next=/workers`, undefined as URLSearchParams | undefined];
  for (;;) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { redirect: "manual", method: body ? "POST" : "GET", body, headers });
    for (const [pair = ""] of response.headers.getSetCookie().map((cookie) => cookie.split(";")))
      cookies.set(pair.slice(0, pair.indexOf("=")), pair);
    if (url.startsWith(`${dashboard}/sign-in/oidc/callback`) || response.status >= 400) return response;
    const location = response.headers.get("location");
    const [, prompt = ""] = /name="prompt" value="(\w+)"/.exec(await response.text()) ?? [];
    body = location ? undefined : new URLSearchParams({ prompt, login, password: "any" });
    url = new URL(location ?? url, url).href;
  }
}
