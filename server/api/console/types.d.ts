// The parts of the REST results that the console uses. /openapi.json has them all.

type Child = Node | string | number | false | null | undefined | Child[];
type Query = Record<string, string | number | boolean | null | undefined>;
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: any) => void)>;
/** The values of a form. */
type Values = Record<string, string>;
/** Some items of a list, and where the next begin. */
type Items<At> = [HTMLElement[], At | null | undefined];
/** Gives the ranges of a text that match, in order. */
type Matcher = (text: string) => number[][];
type View = (params: URLSearchParams, session: Session) => Child;
type MemoryTab = (source: string, params: URLSearchParams, session: Session) => Child;
/** One way of searching. `scope` has the filters that all ways share. */
type Finder = (values: Values, scope: Query, signal: AbortSignal) => Promise<Child>;
type Place = { source: string; path: string };
type Counts = Record<string, number>;

interface Session {
  health: Health;
  identity: Identity;
}

interface Identity {
  agent: string | null;
  person?: boolean;
  admin: boolean;
  memory_sources: string[];
  grants?: { source: string; owner: string }[];
}

interface Issued {
  token: string;
  expires_at: string;
}

interface Health {
  version: string;
  doc_count: number;
  auth: { mode: "none" | "token" };
  config_error: string | null;
  model_activity: string | null;
  warnings: string[];
  sources: Source[];
}

interface Source {
  name: string;
  description: string;
  writable: boolean;
  memory: boolean;
  state: "unverified" | "online" | "offline" | "held";
  unavailable_reason: string | null;
  error: string | null;
  dir?: string;
  doc_count: number;
  checked_at: string | null;
  file_count: number;
  downloads: boolean;
  indexing: boolean;
  cluster?: { behind: number; fault: string | null };
  ignored: { reason: string; count: number }[];
  skipped_count: number;
  embedded?: number;
  ocr_pending: number;
  progress: { files_to_read: number; files_read: number; files_to_index: number; files_to_extract: number } | null;
}

interface Skipped {
  path: string;
  reason: string;
  problem: Coded;
}

interface Relative extends Place {
  updated_at: string;
}

interface Hit extends Place {
  version: string;
  date: string;
  char_end: number;
  snippet_truncated: boolean;
  table_header?: string;
  more_in_document: number;
  copies: number;
  also_at: Place[];
  copy_of?: Place;
  other_versions: Relative[];
  related: Relative[];
  expired?: boolean;
  superseded_by?: string;
  title: string;
  heading: string;
  location?: string;
  snippet: string;
  snippet_available: boolean;
  unread?: string;
  highlights: [number, number][];
  char_start: number;
  line_start: number;
  line_end: number;
  updated_at: string;
  stale: boolean;
  score: number;
  explain: Partial<Counts> & { matched: string[]; site?: { statistics: string } };
}

/** A notice or a problem: its code, and that code's fields. */
interface Coded {
  code: string;
  [field: string]: any;
}

interface Noticed {
  notices: string[];
  notice_details: Coded[];
}

interface Found extends Noticed {
  total_matched: number;
  total_exact: boolean;
  next_offset: number | null;
  results: Hit[];
  facets?: Facets;
}

type Facet = { value: string; count: number };
type Facets = Record<"source" | "type" | "folder" | "year" | "tag", Facet[]>;

interface FileEntry extends Place {
  kind: string;
  size: number;
  updated_at: string;
  stale: boolean;
  copies: number;
  also_at: Place[];
}

interface Files extends Noticed {
  total: number;
  next_offset: number | null;
  results: FileEntry[];
}

interface Line extends Place {
  line: number;
  text: string;
  truncated?: boolean;
  location?: string;
  table_header?: string;
  stale: boolean;
}

interface Lines extends Noticed {
  total_lines: number;
  total_files: number;
  complete: boolean;
  next_cursor: string | null;
  results: Line[];
}

interface Rows {
  table: number;
  sheet?: string | null;
  location?: string;
  heading?: string;
  columns: string[];
  types: string[];
  rows: unknown[][];
  total_rows: number;
}

interface Queried extends Rows, Noticed {
  sheets: Rows[];
}

interface Edit {
  source: string;
  path: string;
  updated_at: string;
  edited_by: "agent" | "scan";
  editor: string | null;
  stale: boolean;
}

interface Opening {
  tag: string;
  line: number;
  start?: number;
  url?: string;
  path?: string;
  fragment?: string;
}

interface DocumentHead extends Place, Noticed {
  open_path?: string;
  updated_at: string;
  version: string;
  stale: boolean;
}

interface Section {
  level: number;
  heading: string;
  line: number;
}

interface Change {
  at: string;
  action: string;
  agent: string | null;
  old_version: string | null;
  new_version: string | null;
}

interface Page extends DocumentHead {
  content: string;
  total_chars: number;
  members?: string[];
  previous_offset: number | null;
  next_offset: number | null;
  links: { path: string }[];
  backlinks: { path: string }[];
  markup: (Opening | string | null)[];
}

interface Brief {
  id: string;
  path: string;
  statement: string;
  expired?: boolean;
  superseded_by?: string | null;
}

interface Earlier {
  statement: string;
  by: string | null;
  stated_at: string;
  held_until: string;
}

interface MemoryRecord extends Brief {
  type: string;
  subject: string | null;
  scope: string;
  owner: string | null;
  author: string | null;
  revised_by: string | null;
  created: string;
  valid_until: string | null;
  archived: boolean;
  origin: string | null;
  confidence: number;
  importance: number;
  conflicts_with?: string[];
  origin_state?: "changed" | "gone";
  stated_by_user: boolean;
  pinned: boolean;
  stale: boolean;
  tags: string[];
  updated: string;
  score: number;
  explain?: { text: number; importance: number; recency: number; entities: number };
}

interface Recalled extends Noticed {
  total?: number;
  next_offset?: number;
  results: MemoryRecord[];
  history?: Earlier[];
  context: string;
}

interface Graph {
  nodes: { name: string; records: number }[];
  edges: { from: string; to: string; records: number }[];
}

interface Organized extends Noticed {
  stats: Record<"records" | "private" | "pinned" | "archived" | "keys" | "tasks", number> &
    Record<"by_type" | "by_scope" | "by_author" | "by_day", Counts>;
  findings: { grade: "red" | "yellow" | "blue"; kind: string; message: string; count: number; records: Brief[] }[];
  graph: Graph;
}

interface Task {
  id: string;
  title: string;
  status: string;
  summary: string | null;
  owner: string | null;
  updated: string;
  entry_count: number;
}

type Step = { at: string; agent: string | null; role: string; content: string };

interface TaskWindow extends Task {
  path: string;
  start: Step | null;
  decisions: string[];
  decision_count: number;
  entries: Step[];
}

type KeyEntry = { key: string; preview: string; updated: string };
type AccessCheck = { allowed: boolean; reason: string };

interface AccessExplained {
  agent: string;
  account: string | null;
  groups: string[];
  exists: boolean;
  may_read: boolean;
  may_write: boolean;
  reading: AccessCheck[];
  writing: AccessCheck[];
}

interface AuditEntry {
  at: string;
  agent: string | null;
  peer: string;
  action: string;
  source: string | null;
  path: string | null;
  detail: string | null;
  outcome: string;
  count: number;
}

interface Routes {
  health: Health;
  whoami: Identity;
  "login/methods": { password: boolean };
  search: Found;
  view: Page;
  find: Files;
  grep: Lines;
  "query-table": Queried;
  document: DocumentHead & { outline: Section[]; history: Change[]; diff: string };
  sources: {
    sources: Source[];
    folders: string[];
    files: { path: string; size: number; updated_at: string }[];
    next_offset: number | null;
  };
  skipped: { results: Skipped[]; next_offset: number | null };
  recent: Noticed & { results: Edit[] };
  audit: { entries: AuditEntry[]; next_offset: number | null };
  access: AccessExplained;
  "memory/kv": Noticed & { total: number; next_offset: number | null; entries: KeyEntry[]; value: string | null };
  clients: { url: string; clients: { name: string; snippet: string }[] };
  "memory/recall": Recalled;
  "memory/organize": Organized;
  "memory/task": TaskWindow & Noticed & { tasks: Task[] };
  "memory/timeline": {
    has_more: boolean;
    entries: { at: string; agent: string | null; tag: string | null; note: string; owner?: string }[];
  };
}
