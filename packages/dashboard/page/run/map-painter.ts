import { type CellKind, cellKinds } from "../../src/live/cells.ts";
import { iconPaths } from "../components/icons.tsx";
import { getCellOrigin, type Layout } from "./map-layout.ts";

/** Cells with a smaller pitch are drawn without an icon. */
const ICON_PITCH = 11;
const FILTERED_OUT_ALPHA = 0.14;

export type Painter = (cells: Uint8Array, matches: Uint8Array | undefined) => void;

/** Sizes and clears the canvas. Each call of the result draws only the cells that differ from the last call's. */
export function createPainter(canvas: HTMLCanvasElement, layout: Layout): Painter {
  const scale = Math.ceil(devicePixelRatio);
  const pitch = layout.pitch * scale;
  canvas.width = layout.columns * pitch;
  canvas.height = layout.rows * pitch;
  canvas.style.width = `${layout.columns * layout.pitch}px`;
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  const colours = cellKinds.map((kind) => resolveColour(canvas, kind));
  const iconColour = resolveColour(canvas, "on-state");
  const size = pitch - (layout.pitch < 4 ? 0 : Math.max(1, Math.round(layout.pitch / 8))) * scale;
  const tiles =
    layout.pitch < ICON_PITCH
      ? []
      : cellKinds.map((kind, cell) => createTile(kind, size, colours[cell] ?? "", iconColour));
  const scaled = { ...layout, pitch };
  const drawn = new Int8Array(layout.hosts).fill(-1);

  return (cells, matches) => {
    cells.forEach((cell, index) => {
      const faded = matches?.[index] === 0;
      const appearance = faded ? cell + cellKinds.length : cell;
      if (drawn[index] === appearance) return;
      const [x, y] = getCellOrigin(scaled, index);
      if (drawn[index] !== -1) context.clearRect(x, y, pitch, pitch);
      drawn[index] = appearance;
      context.globalAlpha = faded ? FILTERED_OUT_ALPHA : 1;
      const tile = tiles[cell];
      context.fillStyle = colours[cell] ?? "";
      if (tile) context.drawImage(tile, x, y);
      else context.fillRect(x, y, size, size);
    });
  };
}

/** A canvas cannot read the theme's variables, but an element's computed style resolves them. */
function resolveColour(element: HTMLElement, variable: string): string {
  element.style.color = `var(--${variable})`;
  return getComputedStyle(element).color;
}

function createTile(kind: CellKind, size: number, colour: string, iconColour: string): OffscreenCanvas {
  const tile = new OffscreenCanvas(size, size);
  const context = tile.getContext("2d") as OffscreenCanvasRenderingContext2D;
  context.scale(size / 16, size / 16);
  context.fillStyle = colour;
  context.roundRect(0, 0, 16, 16, 3.5);
  context.fill();
  if (kind === "pending") return tile;
  // Ok is the usual case, and is drawn lightly so that the others stand out.
  Object.assign(context, { strokeStyle: iconColour, lineWidth: 1.7, lineCap: "round", lineJoin: "round" });
  context.globalAlpha = kind === "ok" ? 0.55 : 1;
  context.stroke(new Path2D(iconPaths[kind]));
  return tile;
}
