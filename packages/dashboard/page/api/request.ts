import { getAuthorizationHeaders } from "./token.ts";

export class HttpError extends Error {
  readonly status: number;
  /** The ID of an existing run that already fulfils the request. */
  readonly run: string | undefined;

  constructor(status: number, message: string, run?: string) {
    super(message);
    this.run = run;
    this.status = status;
  }
}

/** Appends `query` to `path`, omitting undefined and empty values. */
export function appendQuery(path: string, query: Record<string, string | number | undefined>): string {
  const entries = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const search = new URLSearchParams(entries.map(([name, value]) => [name, String(value)])).toString();
  return search === "" ? path : `${path}?${search}`;
}

export async function fetchApi(path: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetch(`/api/v1${path}`, {
    ...init,
    headers: { ...getAuthorizationHeaders(), ...init.headers },
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const body = await response.json().catch(() => undefined);
  const message: string = body?.error?.message ?? `the server answered ${response.status}.`;
  throw new HttpError(response.status, message.charAt(0).toUpperCase() + message.slice(1), body?.error?.run);
}

export async function postJson<Body>(path: string, body: object = {}): Promise<Body> {
  const headers = { "content-type": "application/json" };
  const response = await fetchApi(path, { method: "POST", headers, body: JSON.stringify(body) });
  return response.json();
}

export async function* readTextChunks(response: Response): AsyncGenerator<string> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk = await reader?.read(); chunk?.done === false; chunk = await reader?.read()) {
    yield chunk.value;
  }
}
