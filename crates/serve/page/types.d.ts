// The shapes of the API's JSON, and of a view. Only the type checker reads this file.

export type Side = "head" | "tail";
export type Fact = { head: string; relation: string; tail: string };
export type Decision = "accepted" | "rejected";

export type Row = Fact & {
  head_name?: string | null;
  relation_name?: string | null;
  tail_name?: string | null;
  head_type?: string | null;
  tail_type?: string | null;
  known?: string | null;
  mark?: string | null;
};
export type Answer = Row & {
  rank: number;
  score: number;
  probability?: number | null;
  better_head?: string | null;
  better_tail?: string | null;
  better_head_name?: string | null;
  better_tail_name?: string | null;
};
export type Decided = Row & { decision: Decision };

export type Entity = { key: string; id: string; name: string | null; types: string[]; facts?: number };
export type Group = { relation: string; side: Side; count: number; entities: Entity[] };
export type EntityPage = Entity & { description: string | null; groups: Group[] };

export type Edge = Row & { toward: Side };
export type Path = { score_without: number; edges: Edge[] };
export type Explanation = Row & {
  score: number;
  paths: Path[];
  against: Path[];
  hidden: Row[];
  members: { member: string; role: string; lead: number }[];
  entities: Entity[];
  notes: string[];
};

export type Link = { head_type: string | null; tail_type: string | null; triples: number };
export type Relation = { id: string; name: string | null; triples: number; can_predict: boolean; links: Link[] };
export type Overview = {
  data: string;
  edits_file: string;
  entities: number;
  triples: number;
  type_count: number;
  types: { name: string; entities: number }[];
  relations: Relation[];
  model: { model: string; parameters: number; has_probabilities: boolean };
  can_explain: boolean;
  notes: string[];
};

export type Figures = { "hits@1": number; "hits@3": number; "hits@10": number; queries: number };
export type Evaluation = Figures & {
  split: string;
  baseline: Figures;
  best_simple?: (Figures & { name: string }) | null;
  calibration_error?: number | null;
  fixed_negatives?: number | null;
};

export type FactEdit = Fact & { op: "add_fact" | "remove_fact" | "accept" | "reject" | "undecide" };
export type Edit =
  | FactEdit
  | { op: "add_entity"; id: string; name?: string; type?: string; description?: string }
  | { op: "remove_entity"; id: string };
export type Difference = { entity_count: number; fact_count: number; entities: Entity[]; facts: Row[] };

export type Supposition = Row & { op: "add_fact" | "remove_fact" };
export type Question = { fact: Fact; side: Side; supposed: Supposition[] };

export type Query = Record<string, string | number | boolean | null | undefined>;
export type Child = Node | string | false | null | undefined | Child[];

export type Context = {
  query: URLSearchParams;
  overview: Overview;
  /** Aborted when the user leaves the view. */
  signal: AbortSignal;
};
/** A view with the title of the last one replaces it in place, without scrolling. */
export type View = (context: Context) => Promise<{ title: string; content: Child }>;
