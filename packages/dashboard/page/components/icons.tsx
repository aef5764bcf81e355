import type { VNode } from "preact";

/**
 * SVG paths on a 16 by 16 grid. Each state has its own icon, so that no state is identified by colour alone.
 */
export const iconPaths = {
  pending: "M8 7.5v1",
  waiting: "M4.5 8h.01M8 8h.01M11.5 8h.01",
  queued: "M4.5 5h7M4.5 8h7M4.5 11h4",
  launching: "M8 12V4M4.5 7.5 8 4l3.5 3.5",
  running: "M6 4.5v7L11.5 8z",
  out_of_contact: "M3.5 9c1.5-4 3-2.5 4.5-1s3 3 4.5-1",
  ok: "M4.2 8.4l2.6 2.6 5-5.6",
  failed: "M5 5l6 6M11 5l-6 6",
  timed_out: "M7.5 4v4.5H11.5",
  cancelled: "M5.2 5.2h5.6v5.6H5.2z",
  skipped: "M4.5 5l3 3-3 3M9 5l3 3-3 3",
  unreachable: "M4.5 8h7",
  lost: "M8 4v4.8M8 11.7v.01",
  unknown: "M5.8 6.2a2.2 2.2 0 1 1 3.3 1.9C8.4 8.5 8 8.8 8 9.4M8 12v.01",
  paused: "M6 5v6M10 5v6",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3",
  sun: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7 .7M11.9 11.9l.7 .7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  moon: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
  leave: "M6.5 2.5h-3v11h3M7 8h7M11.5 5.5 14 8l-2.5 2.5",
};

export function Icon({ name }: { name: keyof typeof iconPaths }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={iconPaths[name]} />
    </svg>
  );
}
