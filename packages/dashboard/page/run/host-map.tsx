import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { cellKinds } from "../../src/live/cells.ts";
import { formatHostPath, navigateTo } from "../components/navigation.tsx";
import { State } from "../components/states.tsx";
import { theme } from "../state/theme.ts";
import { computeLayout, findHostIndex, getCellOrigin, moveCursor } from "./map-layout.ts";
import { createPainter, type Painter } from "./map-painter.ts";

interface HostMapProps {
  run: string;
  cells: Uint8Array;
  loading: boolean;
  names: string[] | undefined;
  matches: Uint8Array | undefined;
}

export function HostMap({ run, cells, loading, names, matches }: HostMapProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const paint = useRef<Painter>(null);
  const [width, setWidth] = useState(0);
  const [cursor, setCursor] = useState<number>();
  const currentTheme = theme.use();
  const height = cells.length > 10_000 ? 560 : 280;
  const layout = useMemo(() => computeLayout(cells.length, width, height), [cells.length, width]);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setWidth(box.current?.clientWidth ?? 0));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (canvas.current && width > 0) paint.current = createPainter(canvas.current, layout);
  }, [layout, currentTheme]);
  useLayoutEffect(() => paint.current?.(cells, matches), [cells, matches, layout, currentTheme]);

  const findHostUnderPointer = (event: MouseEvent): number | undefined =>
    findHostIndex(layout, event.offsetX, event.offsetY);
  function openHost(index: number | undefined): void {
    const name = names?.[index ?? -1];
    if (name !== undefined) navigateTo(formatHostPath(run, name));
  }
  function handleKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter") openHost(cursor);
    const target = moveCursor(layout, cursor ?? 0, event.key);
    if (target === undefined) return;
    event.preventDefault();
    setCursor(target);
  }

  const [x, y] = getCellOrigin(layout, cursor ?? 0);
  const kind = cellKinds[cells[cursor ?? -1] ?? -1];
  return (
    <>
      <div class="map" ref={box} aria-busy={loading}>
        {/* biome-ignore lint/a11y/noInteractiveElementToNoninteractiveRole: the role passes arrow keys through screen readers */}
        <canvas
          ref={canvas}
          role="application"
          aria-label="Map of hosts. Arrow keys move, Enter opens a host."
          tabIndex={0}
          onPointerMove={(event) => setCursor(findHostUnderPointer(event))}
          onPointerLeave={() => setCursor(undefined)}
          onFocus={() => setCursor(cursor ?? 0)}
          onBlur={() => setCursor(undefined)}
          onClick={(event) => openHost(findHostUnderPointer(event))}
          onKeyDown={handleKeyDown}
        />
        {kind && (
          <span class="cursor" style={{ translate: `${x}px ${y}px`, width: `${layout.pitch * 0.875}px` }} />
        )}
      </div>
      <p class="readout" aria-live="polite">
        {kind ? (
          <>
            <b>{names?.[cursor ?? -1]}</b> <State state={kind} />
          </>
        ) : (
          "One cell for each host. Choose one to see its output."
        )}
      </p>
    </>
  );
}
