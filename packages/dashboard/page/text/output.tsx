import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { parseAnsi } from "./ansi.ts";

/** Limits on the displayed part of one text, because layout of more is slow. */
const MAX_DISPLAYED_CHARACTERS = 200_000;
const MAX_DISPLAYED_LINES = 3000;

export function takeTail(fullText: string): { text: string; isTruncated: boolean } {
  const text = fullText.slice(-MAX_DISPLAYED_CHARACTERS).split("\n").slice(-MAX_DISPLAYED_LINES).join("\n");
  return { text, isTruncated: text.length < fullText.length };
}

export function Coloured({ text }: { text: string }): VNode {
  return useMemo(
    () => (
      <>
        {parseAnsi(text).map(({ text, colour, bold, italic, underline }) => (
          <span data-colour={colour} data-bold={bold} data-italic={italic} data-underline={underline}>
            {text}
          </span>
        ))}
      </>
    ),
    [text],
  );
}

interface OutputProps {
  /** Shown above the text. */
  label?: string;
  /** Keep the end in view as text arrives, unless the reader has scrolled away from it. */
  follow?: boolean;
  children: ComponentChildren;
}

export function Output({ label, follow, children }: OutputProps): VNode {
  const box = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (follow && atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  function handleScroll(): void {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    atEnd.current = scrollHeight - scrollTop - clientHeight < 20;
  }
  return (
    <div class="output">
      {label && <div class="output-label">{label}</div>}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      <pre ref={box} tabIndex={0} onScroll={handleScroll}>
        {children}
      </pre>
    </div>
  );
}

/** Renders a job's stdout, stderr and message, omitting the empty ones. */
export function Streams(streams: { stdout?: string; stderr?: string; message?: string }): VNode {
  return (
    <>
      {Object.entries(streams)
        .filter(([, text]) => text)
        .map(([name, fullText]) => {
          // A user's own module can return anything under these keys.
          const { text, isTruncated } = takeTail(
            typeof fullText === "string" ? fullText : JSON.stringify(fullText),
          );
          return (
            <Output
              key={name}
              label={isTruncated ? `${name}, the end only` : name === "stdout" ? undefined : name}
              follow={isTruncated}
            >
              <Coloured text={text} />
            </Output>
          );
        })}
    </>
  );
}

const DIFF_KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "gap" };

/** A unified diff. */
export function Diff({ text: fullText }: { text: string }): VNode {
  const { text, isTruncated } = takeTail(fullText);
  return (
    <Output label={isTruncated ? "diff, the end only" : "diff"}>
      {text.split("\n").map((line) => (
        <span class="difference" data-kind={DIFF_KINDS[line.charAt(0)]}>
          {line || " "}
        </span>
      ))}
    </Output>
  );
}
