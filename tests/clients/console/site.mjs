// A small team's folders and memory, served by the real program. Its state goes in $HOME, which must be a scratch folder.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

const HOSTILE = `# <img src=x onerror="window.hacked=1"> trap

<script>window.hacked = 1</script>
<iframe src="http://outside.test/"></iframe><style>body { display: none }</style>
<base href="http://outside.test/"><meta http-equiv="refresh" content="0;url=http://outside.test/">

trap <svg onload="window.hacked=1"> <a href="javascript:window.hacked=1">raw</a>
[one](javascript:window.hacked=1) [two](JAVASCRIPT&colon;window.hacked=1) [three](data:text/html,x) <javascript:window.hacked=1>
![pixel](http://outside.test/pixel.png) [[<b onmouseover="window.hacked=1">]]
`;

const LEASE = `# Office lease

The landlord lets the third floor to the tenant for five years.

The monthly rent is 4200 euros, and is due on the first working day.

Either side may end the lease with six months of notice, in writing.
`;

const FILES = {
  "docs/运维/数据库备份.md": `---\ntags: [ops]\n---\n# 数据库备份与恢复\n\n## 备份策略\n\n生产数据库每天凌晨两点做全量备份（backup），保留 30 天，并同步到异地机房。😀 恢复演练见 [[restore-drill]]。\n\n| 环境 | 频率 | 保留 |\n|---|---|---|\n| 生产 | 每天 | 30 天 |\n| 测试 | 每周 | 14 天 |\n`,
  "docs/runbooks/restore-drill.md": `# Restore drill\n\nEvery quarter, restore last night's database backup to a spare host and time it. The schedule is in [[数据库备份]].\n\n## Steps\n\n1. Pick the newest **full** backup.\n2. Restore it, and compare the row counts.\n\n\`\`\`sh\npg_restore --jobs 4 --dbname drill latest.dump\n\`\`\`\n\n> A backup counts only once it has been restored.\n`,
  "docs/runbooks/long.md": `# Handbook\n\n${Array.from({ length: 150 }, (_, n) => `## Part ${n}\n\nNothing of note in part ${n}.`).join("\n\n")}\n\n## Far down\n\nThe walrus is here.\n`,
  "docs/broken.pdf": "%PDF-1.4",
  "docs/policy.yaml": "# retention of tapes\nkeep: 30\n",
  "docs/one-line.txt": `A narwhal${", and so on".repeat(3000)}`,
  "docs/orders.csv": `Order,Customer,Amount\n${Array.from({ length: 900 }, (_, n) => `A${1000 + n},${n % 6 ? "Globex" : "Initech"},${n % 7}`).join("\n")}\n`,
  "docs/contracts/lease v1.md": LEASE,
  "docs/contracts/lease v2.md": LEASE.replace("4200", "4650"),
  "docs/code/client.py": "def get_user_ledger(account):\n    return parseLedgerEntry(account)\n",
  "notes/lease for the auditor.md": LEASE.replace("4200", "4650"),
  "notes/links.md":
    "# Links\n\nSee [[guide#Second step]] and [the top](#links).\n\n![[guide#Second step]]\n\n![[sign.png]]\n",
  "notes/guide.md": `# Guide\n\n## First step\n\n${"Filler.\n\n".repeat(60)}## Second step\n\nTurn the **brass** key, as [the maker](https://maker.test/key) says.\n\n## Third step\n\n${"Done.\n\n".repeat(60)}`,
  "notes/edge.md": `${"Plain words fill this line.\n\n".repeat(685)}${"More of them follow. ".repeat(12)}The okapi stands at the edge.\n`,
  "notes/marks.md":
    `${"A heron waits. ".repeat(12)}${"\nnothing".repeat(45)}\nThe heron caught a sturgeon.\n`.replaceAll(
      "\nn",
      "  \nn",
    ),
  "docs/~$lock.docx": "lock",
  "notes/hostile <b>.md": HOSTILE,
  "notes/meetings/2026-08-04.md":
    "# Platform weekly\n\n## Decisions\n\nMove the database backup window to 02:00, after the billing run. Replace the KM8800-24P switch in rack 3.\n",
};

const RECORDS = [
  ["fact", "staging", "Staging listens on port 8443, behind the VPN.", "network,vpn"],
  ["fact", "", "The backup window is 2 hours long.", "backup,postgres"],
  ["fact", "", "The backup window is 3 hours long.", "backup"],
  ["decision", "database", "Billing stays on Postgres until the audit ends.", "postgres,billing"],
  ["lesson", "", "Batch large migrations; the last one locked billing for 40 minutes.", "postgres,billing,migration"],
  ["fact", "周会", "平台组周会在每周三上午十点。", "会议"],
  ["reference", "vpn", "The VPN runbook is in docs, under runbooks.", "network"],
  ["decision", "发布", "周五下午不发布，紧急修复除外。", "staging,migration"],
  ["how-to, old", "", "A type that someone wrote by hand.", ""],
  ["Runbook Step", "", "Another type of one's own.", ""],
  ["procedure", "deploy", "Tag the release, then run the pipeline.", ""],
];

/** `more` are further files, by their paths. */
export async function serve(more = {}) {
  const home = mkdtempSync(join(process.env.HOME, "site-"));
  const write = (path, text, days) => {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
    utimesSync(join(home, path), Date.now() / 1000 - days * 86400, Date.now() / 1000 - days * 86400);
  };
  Object.entries({ ...FILES, ...more }).forEach(([path, text], index) =>
    write(path, text, /hostile|v1/.test(path) ? 90 : (index % 60) + 0.1),
  );
  const copies = {
    "budget.xlsx": "docs/budget.xlsx",
    "report.pdf": "docs/report.pdf",
    "english.png": "notes/sign.png",
  };
  for (const [name, path] of Object.entries(copies)) {
    copyFileSync(new URL(`../../fixtures/documents/${name}`, import.meta.url), join(home, path));
  }
  RECORDS.forEach(([type, subject, statement, tags], n) => {
    const header = `type: ${type}\nsubject: "${subject}"\ntags: [${tags}]\nauthor: ${n % 3 ? "claude" : "codex"}\nscope: ${n > 2 && n < 5 ? "project:billing" : "global"}`;
    write(
      `memory/records/r${n}.md`,
      `---\n${header}\n${n === 6 ? "valid_until: 2020-01-01\n" : ""}---\n${statement}\n`,
      (n * n) % 23,
    );
  });
  const sources = [
    {
      name: "docs",
      dir: "docs",
      writable: false,
      downloads: true,
      description: "Runbooks and reports on the NAS",
      open_as: "\\\\nas\\docs",
    },
    { name: "notes", dir: "notes", downloads: true, description: "Working notes" },
    { name: "memory", dir: "memory", memory: true, description: "What agents remember" },
  ];
  write("config.json", JSON.stringify({ port: 0, poll_interval: 0, sources }), 0);
  const env = { ...process.env, YMEM_CONFIG: join(home, "config.json"), YMEM_AGENT_ID: "claude" };
  const run = (suffix, words) =>
    execFileSync(process.env.YMEM + suffix, words, { env, cwd: home, encoding: "utf8", stdio: "pipe" }).trim();
  const server = spawn(process.env.YMEM, ["serve"], { env, stdio: ["ignore", "pipe", "ignore"] });
  process.on("exit", () => server.kill());
  const [line] = await once(createInterface({ input: server.stdout }), "line");
  const admin = (...words) => run("-config", words);
  admin("reindex", "--wait");
  for (const words of [
    ["remember", "## Role\nRuns the platform team.\n\n## Language\nChinese, with English terms.", "--type", "profile"],
    ["remember", "Never push to main without a review.", "--type", "bound", "--stated-by-user", "--pinned"],
    ["task", "append", "migrate", "Dumped the schema.", "--title", "Move billing to the new cluster"],
    ["task", "commit", "migrate", "--summary", "The schema is in place. Rows are next."],
    ["kv", "set", "release/current", "4.2.0"],
    ["timeline", "append", "Restore drill passed in 18 minutes.", "--tag", "backup"],
    ["timeline", "append", "更换了 3 号机柜的交换机。", "--agent", "codex"],
  ]) {
    run("", words);
  }
  return {
    home,
    url: `${line.split(" ").at(-1)}/`,
    admin,
    write,
    ymem: (...words) => run("", words),
    stop: () => server.kill(),
  };
}
