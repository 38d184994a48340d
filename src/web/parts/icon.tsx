import type { JSX } from "preact";

const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2";

const PATHS = {
  check: "M3.5 8.5l3 3 6-7",
  cross: "M4 4l8 8M12 4l-8 8",
  spinner: "M8 2.5A5.5 5.5 0 1 1 2.5 8",
  clock: `${RING}M8 5v3l2 1.5`,
  hourglass: "M4 2.5h8M4 13.5h8M5 2.5C5 8 11 8 11 13.5M11 2.5C11 8 5 8 5 13.5",
  warning: "M8 2.2l6.3 11H1.7zM8 6.5v3M8 11.4v.1",
  pause: "M5.5 4v8M10.5 4v8",
  stop: "M4.5 4.5h7v7h-7z",
  skip: "M3.5 4.5L7 8l-3.5 3.5M9 4.5L12.5 8 9 11.5",
  dash: "M4.5 8h7",
  play: "M5 3.2v9.6L12.5 8z",
  again: "M13 8a5 5 0 1 1-1.8-3.8M12 1.8v3h-3",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5l3 3",
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  file: "M4 2h5l3 3v9H4zM6.5 8.5h3M6.5 11h3",
  graph: "M2 6h4v4H2zM10 2h4v4h-4zM10 10h4v4h-4zM6 8h2M10 4H8v8h2",
  theme: `${RING}v12M8 5h3M8 8h5M8 11h3`,
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
