import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Me } from "../src/api/response-schemas.ts";
import { outages, useApiQuery } from "./api/feed.ts";
import { HttpError } from "./api/request.ts";
import { signOut, signOutChannel } from "./api/token.ts";
import { NotFound, useTitle } from "./components/common.tsx";
import { ConfirmationOutlet } from "./components/confirm.tsx";
import { Icon } from "./components/icons.tsx";
import { currentUrl, Link } from "./components/navigation.tsx";
import { AuditView } from "./history/audit-view.tsx";
import { HostHistoryView } from "./history/host-history-view.tsx";
import { HostView } from "./host/host-view.tsx";
import { JobView } from "./jobs/job-view.tsx";
import { JobsView } from "./jobs/jobs-view.tsx";
import logo from "./logo.svg";
import { RunView } from "./run/run-view.tsx";
import { RunsView } from "./run-list/runs-view.tsx";
import { theme, toggleTheme } from "./state/theme.ts";
import { WorkersView } from "./workers/workers-view.tsx";

/** `/me` is cheap, so it serves as a heartbeat that detects an unresponsive server. */
const HEARTBEAT_SECONDS = 3;
const HEARTBEAT_TIMEOUT_MILLIS = 4000;

export function App(): VNode {
  const [signedOut, setSignedOut] = useState(false);
  useLayoutEffect(() => signOutChannel.addEventListener("message", () => setSignedOut(true)), []);
  async function handleSignOut(): Promise<void> {
    setSignedOut(true);
    if (await signOut()) location.assign("/sign-in");
  }
  return signedOut ? <SignedOut /> : <SignedIn onSignOut={handleSignOut} />;
}

function SignedOut(): VNode {
  useTitle("Signed out");
  return (
    <main>
      <div class="empty card">
        <h1>Signed out</h1>
        <a href="/sign-in">Sign in again</a>
      </div>
    </main>
  );
}

function SignedIn({ onSignOut }: { onSignOut(): void }): VNode {
  const { pathname } = currentUrl.use();
  const me = useApiQuery<Me>("/me", HEARTBEAT_SECONDS, undefined, HEARTBEAT_TIMEOUT_MILLIS).value;
  const dark = theme.use() === "dark";
  return (
    <>
      <a class="skip" href="#main">
        Skip to content
      </a>
      <header class="top">
        <Link to="/" class="brand">
          <img src={logo} alt="" width={20} height={20} />
          <span>hostwave</span>
        </Link>
        <nav aria-label="Main">
          <Link to="/" current={!/^\/(jobs|audit|workers)/.test(pathname)}>
            Runs
          </Link>
          <Link to="/jobs" current={pathname.startsWith("/jobs")}>
            Jobs
          </Link>
          <Link to="/audit" current={pathname === "/audit"}>
            Audit
          </Link>
          <Link to="/workers" current={pathname === "/workers"}>
            Workers
          </Link>
          <a href="/queues">Queues</a>
        </nav>
        {me && (
          <span class="who detail clip" title={`${me.name}, ${me.role}`}>
            {me.name}
          </span>
        )}
        {me?.role === "viewer" && <span class="tag">Read-only</span>}
        <button
          type="button"
          class="plain"
          aria-label={dark ? "Light theme" : "Dark theme"}
          onClick={toggleTheme}
        >
          <Icon name={dark ? "sun" : "moon"} />
        </button>
        <button type="button" class="plain" aria-label="Sign out" title="Sign out" onClick={onSignOut}>
          <Icon name="leave" />
        </button>
      </header>
      <OutageBanner />
      <main id="main" tabIndex={-1}>
        {renderView(pathname)}
      </main>
      <ConfirmationOutlet />
    </>
  );
}

function renderView(pathname: string): VNode {
  if (pathname === "/" || pathname === "/runs") return <RunsView />;
  if (pathname === "/workers") return <WorkersView />;
  if (pathname === "/jobs") return <JobsView />;
  if (pathname === "/audit") return <AuditView />;
  const [, kind, name = ""] = /^\/(jobs|hosts)\/([^/]+)$/.exec(pathname) ?? [];
  if (kind === "jobs") return <JobView key={name} name={decodeURIComponent(name)} />;
  if (kind === "hosts") return <HostHistoryView key={name} host={decodeURIComponent(name)} />;
  const [, run, host] = /^\/runs\/([^/]+)(?:\/hosts\/([^/]+))?$/.exec(pathname) ?? [];
  if (run === undefined) return <NotFound>There is no page at this address.</NotFound>;
  if (host === undefined) return <RunView key={run} id={run} />;
  return <HostView key={pathname} run={run} name={decodeURIComponent(host)} />;
}

function OutageBanner(): VNode {
  const [outage] = outages.use().values();
  return <div role="status">{outage && <p class="outage">{describeOutage(outage)}</p>}</div>;
}

function describeOutage(outage: Error): VNode | string {
  const stale = "What you see may be out of date; it will catch up by itself.";
  if (!(outage instanceof HttpError)) return `Connection lost. ${stale}`;
  if (outage.status !== 401) return `${outage.message} ${stale}`;
  const next = encodeURIComponent(location.pathname + location.search);
  return (
    <>
      The server no longer accepts your token. <a href={`/sign-in?next=${next}`}>Sign in again</a>
    </>
  );
}
