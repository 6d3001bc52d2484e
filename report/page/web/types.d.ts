// SPDX-License-Identifier: GPL-2.0-or-later
// What report/page/*.c writes. docs/profile.schema.json explains the members that it shares.

interface Tables {
  version: string;
  functions: { name: string; image: string; kernel: boolean; hidden?: boolean; cause?: string }[];
  options: string[];
  listings: Listing[];
  listing_warnings: string[];
  calls?: Calls;
  sides: Recording[];
}

/** As opreport --calls --format=json has it. */
/** "count", "time" or both, where those figures are lower bounds. */
interface Bounded {
  at_least?: string;
}

interface Calls {
  clock: string;
  unit: string | null;
  overflowed_calls: number;
  lost_calls: number;
  lost_intervals: number;
  processes: { name: string }[];
  groups: { name: string }[];
  functions: (Bounded & {
    name: string; group: number; calls: number; total: number; self: number; hidden?: boolean;
  })[];
  arcs: { caller: number | null; callee: number; calls: number; total: number }[];
  timers: (Bounded & Record<"mean" | "p50" | "p99" | "max", number | null> & {
    name: string; group: number; count: number; total: number;
    stray_stops: number; slowest: { length: number; session_ms?: number }[];
  })[];
  changes?: ({ name: string; kind: string; thread: string } &
    Record<"old" | "new", Bounded & { calls: number; self: number }>)[];
}

interface Listing {
  function: number;
  file: string | null;
  lines: [place: string, text: string][];
}

interface Axis {
  title: string;
  tags: string[];
  of_task?: boolean;
  is_optional?: boolean;
}

interface Span {
  from: number;
  to: number;
}

interface Recording {
  sessions: {
    directory: string; command: string; host: string; kernel: string; machine: string;
    cpus: number; governor: string; source: string; zero_unix_ms: number | null; utc_offset_s: number;
  }[];
  core_types: string[];
  events: { name: string; kind: string; description: string; unit: string; count: number }[];
  health: {
    duration_ms: number; samples_taken: number; samples_kept: number; samples_lost: number;
    stacks_complete: number; stacks_limited: number; stacks_truncated: number;
    weight_event?: string; weight_sampled: number; weight_complete: number;
    truncations: { image: string; stacks: number; reason: string; remedy: string }[];
  };
  warnings: string[];
  marks: { time_ms: number; text: string }[];
  losses: { time_ms: number; samples?: number; throttled_ms?: number; unsampled_ms?: number }[];
  threads: {
    name: string; tid: number; process: string; pid: number; kind: string;
    label: string;
  }[];
  dimensions: (Axis & { series: import("./dimensions.js").Series[] })[];
  images: { label: string; glob: string }[];
  function_images: number[];
  bucket_ms: number;
  from_ms: number;
  to_ms: number;
  ranges: Span[];
  spec: string[];
  waits_recorded: number;
}

declare const Dygraph: typeof import("dygraphs").default;

/** Times are in milliseconds. Threads are indexes; -1 is none. */
interface Wait {
  start: number;
  length: number;
  insteadLength: number;
  thread: number;
  waker: number;
  instead: number;
  place: number;
  cause: string;
  isOpen: boolean;
  isUnsure: boolean;
  node: number;
}
