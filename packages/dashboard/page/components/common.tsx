import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { HttpError } from "../api/request.ts";
import { formatAge } from "../text/format.ts";
import { Icon } from "./icons.tsx";
import { buildUrlWithParameters, Link, replaceParameters, useParameter } from "./navigation.tsx";

const DEBOUNCE_MILLIS = 250;

interface Titled {
  title: string;
  children?: ComponentChildren;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · hostwave`;
  }, [title]);
}

export function Card({
  title,
  headerContent,
  children,
}: Titled & { headerContent?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      <div class="card-head">
        <h2>{title}</h2>
        {headerContent}
      </div>
      {children}
    </section>
  );
}

export function Empty({ title, command, children }: Titled & { command?: string }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
      {command && <code class="command">{command}</code>}
    </div>
  );
}

export function NotFound({ children }: { children: ComponentChildren }): VNode {
  useTitle("Not found");
  return (
    <div class="empty card">
      <h1>Not found</h1>
      <p>{children}</p>
      <Link to="/">See all runs</Link>
    </div>
  );
}

/** Displays the error of a failed write request. */
export function RequestError({ error }: { error: Error }): VNode {
  const httpError = error instanceof HttpError ? error : undefined;
  return (
    <p class="notice" role="alert">
      {httpError?.message ?? "The server's answer did not arrive. It is safe to try again."}{" "}
      {httpError?.run && <Link to={`/runs/${httpError.run}`}>Open {httpError.run}</Link>}
    </p>
  );
}

export function Loading(): VNode {
  return <p class="loading">Loading…</p>;
}

export function PropertyList({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value !== undefined)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** On a narrow screen each row becomes a block, and a cell's `data-label` replaces the column header. */
export function Table({ columns, children }: { columns: string[]; children: ComponentChildren }): VNode {
  return (
    <table>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column} scope="col">
              {column}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

export function RelativeTime({ time }: { time: string }): VNode {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {formatAge((Date.now() - Date.parse(time)) / 1000)}
    </time>
  );
}

export function AbsoluteTime({ time }: { time: string }): VNode {
  return (
    <time dateTime={time} title={time}>
      {new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}
    </time>
  );
}

/** Pagination links for a list that is sorted newest first. */
export function Pagination({ next, of }: { next: string | undefined; of: string }): VNode {
  return (
    <div class="pages">
      {useParameter("from") && <Link to={buildUrlWithParameters({ from: "" })}>Newest {of}</Link>}
      {next && <Link to={buildUrlWithParameters({ from: next })}>Older {of}</Link>}
    </div>
  );
}

/** A search box for a parameter of the URL. A new search goes back to the first page. */
export function Search({ parameter, label }: { parameter: string; label: string }): VNode {
  const current = useParameter(parameter);
  const [typed, setTyped] = useState(current);
  useLayoutEffect(() => setTyped(current), [current]);
  useEffect(() => {
    if (typed === current) return;
    const timer = setTimeout(() => replaceParameters({ [parameter]: typed, from: "" }), DEBOUNCE_MILLIS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={200}
        spellcheck={false}
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
    </label>
  );
}
