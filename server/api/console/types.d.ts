// The parts of the REST results that the console uses. /openapi.json has them all.

type Child = Node | string | number | false | null | undefined | Child[];
type Query = Record<string, string | number | boolean | null | undefined>;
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
  skipped: { path: string; reason: string; problem: Coded }[];
  skipped_count: number;
  embedded?: number;
  ocr_pending: number;
  progress: { files_to_read: number; files_read: number; files_to_index: number; files_to_extract: number } | null;
}

interface Hit {
  source: string;
  path: string;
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
  results: Hit[];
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
}

interface Page extends Noticed {
  source: string;
  path: string;
  open_path?: string;
  updated_at: string;
  version: string;
  stale: boolean;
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
}

interface MemoryRecord extends Brief {
  type: string;
  subject: string | null;
  scope: string;
  owner: string | null;
  author: string | null;
  revised_by: string | null;
  expired: boolean;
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
  entries: { at: string; agent: string | null; role: string; content: string }[];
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
  recent: { results: Edit[] };
  audit: { entries: AuditEntry[] };
  clients: { url: string; clients: { name: string; snippet: string }[] };
  "memory/recall": Recalled;
  "memory/organize": Organized;
  "memory/task": Task & { tasks: Task[] };
  "memory/timeline": {
    has_more: boolean;
    entries: { at: string; agent: string | null; tag: string | null; note: string; owner?: string }[];
  };
}
