// The document of a report, as src/export/html writes it. An unknown is null.

export interface Summary {
  command: string;
  selection: string;
  started_s: number;
  wall_s: number | null;
  cpu_s: number | null;
  has_ended: boolean;
  sampled_cpu_s: number;
  peak_bytes: number | null;
  is_peak_exact: boolean;
  processes: number;
  is_too_brief: boolean;
  threads: number;
  exit: string | null;
  is_folded: boolean;
  has_waits: boolean;
}

export interface Finding {
  kind: string;
  subject: string;
  place: string | null;
  gain_s: number;
  text: string;
  next: string | null;
  next_gives: string | null;
}

export interface Flames {
  symbols: [name: string, place: string, kind: string][];
  graphs: { kind: string; frames: [symbol: number, depth: number, ns: number][] }[];
}

export interface Table {
  section: string;
  title: string;
  columns: string;
  rows: (string | number | null)[][];
  left_out: number;
}

export interface HeatRow {
  name: string;
  values: number[];
}

/** Its values are percentages. */
export interface Activity {
  group_size: number;
  rows: HeatRow[];
}

export interface Counter {
  name: string;
  unit: string;
  is_own: boolean;
  is_formula?: boolean;
  holders: number;
  values: (number | null)[];
}

export interface Timeline {
  from_s: number;
  span_s: number;
  cpu: { name: string | null; values: number[] }[];
  threads: Activity;
  gpus: Activity;
  ranks: Activity;
  counters: Counter[];
  counters_left_out: number;
}

export interface Ranks {
  count: number;
  efficiency: number | null;
  load_balance: number | null;
  communication: number | null;
  times: { name: string; rank: number; computing_s: number; waiting_s: number }[];
  traffic: HeatRow[];
}

export interface Gain {
  gain: number | null;
  low: number | null;
  high: number | null;
  experiments: number;
}

export interface Candidate extends Gain {
  name: string;
  slope: number | null;
  knee: number | null;
  curve: (Gain & { speedup: number })[];
}

export interface ProgressPoint {
  name: string;
  kind: string;
  verdict: string;
  more_s: number | null;
  experiments: number;
  baseline_s: number | null;
  sample_s: number | null;
  speedup: number | null;
  candidates: Candidate[];
  left_out: number;
}

export interface Causal {
  paused_s: number;
  points: ProgressPoint[];
  left_out: number;
}

export interface Health {
  is_complete: boolean;
  notes: { what: string; why: string; fix: string; is_loss: boolean }[];
  left_out: number;
  overhead: number | null;
  samples: number;
  events_lost: number;
  stacks_truncated: number;
  regions_cut: number;
}

export interface Report {
  summary: Summary;
  findings: Finding[];
  finding_count: number;
  flames: Flames;
  tables: Table[];
  timeline: Timeline | null;
  ranks: Ranks | null;
  causal: Causal | null;
  health: Health;
}
