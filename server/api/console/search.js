// Search as you type.

import { address, get } from "./api.js";
import {
  announce,
  badge,
  empty,
  field,
  h,
  input,
  liveForm,
  meta,
  notice,
  paged,
  select,
  staleMark,
  when,
} from "./dom.js";
import { recentEdits } from "./sources.js";
import { counted, place, t } from "./words.js";

const PAGE = 10;
const SNIPPET_CHARS = 300;

/** Extensions, and what to call them. */
const types = () => [
  ["md,markdown,mdx,txt,text,rst,org,adoc", t("Notes", "笔记")],
  ["pdf", "PDF"],
  ["docx,docm,doc,odt,rtf,wps,wpt,dot,dotx,dotm,ott,fodt,ofd", t("Text documents", "文字文档")],
  ["xlsx,xlsm,xls,ods,csv,tsv,et,ett,xlsb,xlt,xltx,xltm,ots,fods", t("Spreadsheets", "表格")],
  ["pptx,pptm,ppsx,ppt,pps,odp,dps,dpt,pot,potx,potm,ppsm,otp,fodp", t("Slides", "幻灯片")],
  ["eml,msg", t("Mail", "邮件")],
  ["html,htm,xhtml,mht,mhtml,epub", t("Web pages and books", "网页和电子书")],
  ["json,yaml,yml,toml,log", t("Data and logs", "数据和日志")],
  ["vsdx,drawio,odg,xmind,canvas", t("Diagrams", "图表和导图")],
  [
    "ipynb,c,h,cc,cpp,cxx,hh,hpp,cs,go,rs,java,kt,kts,scala,swift,m,mm,py,r,jl,rb,php,pl,pm,lua,dart,js,jsx,mjs,cjs,ts,tsx," +
      "vue,svelte,css,scss,less,sql,proto,graphql,sh,bash,zsh,ps1,bat,cmd,vb,vbs,bas,pas,f90,asm,v,sv,vhd,hs,ml,ex,exs,erl,clj,groovy,tex,cmake",
    t("Code", "代码"),
  ],
  ["srt,vtt,ass,ssa", t("Subtitles", "字幕")],
  ["zip,tar,tgz,gz,7z,rar", t("Archives", "压缩包")],
];

/** The one `path` filter that stands for a folder and a type. @type {(folder: string, type: string) => string} */
function pathFilter(folder, type) {
  const trimmed = folder
    .trim()
    .replaceAll("\\", "/")
    .replace(/^\/+|\/+$/g, "");
  const literal = trimmed.replace(/[*?[\]{}]/g, "[$&]");
  return type ? `${literal && `${literal}/**/`}*.{${type}}` : trimmed;
}

/** The snippet with its matches marked, and those matches. Ranges count code points. The headings that the trail
 * already shows are left out, and so are a table's rules. @param {Hit} hit */
function marked(hit) {
  const characters = [...hit.snippet];
  // Where there is no trail, as in a script, such a line is a comment.
  const first = hit.heading ? [...(/^(#+ .*\n+)+(?=\S)/.exec(hit.snippet)?.[0] ?? "")].length : 0;
  const cut = (/** @type {number} */ from, /** @type {number} */ to) => characters.slice(from, to).join("");
  const between = (/** @type {number} */ from, /** @type {number} */ to) =>
    cut(from, to)
      .replace(/^\|[-|: ]+\|$|^<!--.*-->$/gm, "")
      .replace(/\|\s*\n\s*\|/g, "|");
  const shown = hit.highlights.filter(([start]) => start >= first);
  const parts = shown.map(([start, end], index) => [
    between(shown[index - 1]?.[1] ?? first, start),
    h("mark", {}, cut(start, end)),
  ]);
  const words = new Set(hit.highlights.map(([start, end]) => cut(start, end)));
  return { parts: [parts, between(shown.at(-1)?.[1] ?? first, characters.length)], words: [...words] };
}

/** The server's notices, with a spelling to try as a link. @type {(found: Found, values: Record<string, string>) => Child} */
const advice = (found, values) =>
  found.notice_details.map((details, index) => {
    if (details.code !== "did_you_mean") return notice(found.notices[index], details);
    const { typed, spelling } = details;
    const href = address("search", { ...values, q: values.q.replace(typed, spelling) });
    return h("p", {}, t("Did you mean ", "你要找的是不是 "), h("a", { href }, spelling), t("?", "？"));
  });

/** @param {Hit} hit */
function why({ explain, score }) {
  const sums =
    explain.meaning === undefined
      ? [
          ["passage", t("Words in the passage", "段落中的词")],
          ["document", t("Words in the document", "整篇文档中的词")],
          ["proximity", t("Words close together", "词语相邻")],
        ]
      : [
          ["keywords", t("Keywords", "关键词")],
          ["meaning", t("Meaning", "语义")],
          ["exact", t("Exact identifier", "编号完全一致")],
        ];
  const factors = [
    ["phrase", t("Phrase", "短语")],
    ["recency", t("Recently changed", "近期修改")],
    ["path_match", t("Words in the path", "路径匹配")],
    ["penalty", t("Marked as old", "标记为旧文档")],
  ];
  /** @type {(sign: string, neutral: number) => (part: string[]) => Child} */
  const row =
    (sign, neutral) =>
    ([key, label]) =>
      explain[key] !== neutral && [h("dt", {}, label), h("dd", {}, `${sign} ${explain[key]?.toFixed(2)}`)];
  const rows = [
    sums.map(row("+", 0)),
    factors.map(row("×", 1)),
    h("dt", {}, t("Score", "得分")),
    h("dd", {}, score.toFixed(2)),
  ];
  const matched =
    explain.matched.length > 0 &&
    meta(
      t("Matched", "命中"),
      explain.matched.map((word) => badge(word)),
    );
  const reranked = explain.rerank !== undefined && meta(t("The reranker chose its place.", "其位置由重排模型决定。"));
  const rescaled =
    explain.site?.statistics === "rescaled" &&
    meta(t("Its server has another version, so this score is an estimate.", "其服务器版本不同，此得分为估算值。"));
  return h(
    "details",
    { class: "why" },
    h("summary", {}, t("Why this hit", "为何命中")),
    h("dl", {}, rows),
    matched,
    reranked,
    rescaled,
  );
}

/** @param {Hit} hit */
function hitItem(hit) {
  const { source, path, location, line_start: first, line_end: last } = hit;
  const { parts, words } = marked(hit);
  const href = address("read", {
    source,
    path,
    at: hit.char_start,
    from: first,
    to: last,
    location,
    mark: words.slice(0, 12).join("\n"),
  });
  const trail = hit.heading.split(" > ").filter((heading, index) => heading && (index > 0 || heading !== hit.title));
  const lines = first === last ? `${first}` : `${first}–${last}`;
  return h(
    "li",
    { class: "hit" },
    h(
      "h2",
      {},
      h(
        "a",
        { href },
        hit.title,
        trail.map((heading) => h("span", { class: "trail" }, ` › ${heading}`)),
      ),
    ),
    meta(
      badge(source),
      path,
      location ? place(location) : t(`line${first === last ? "" : "s"} ${lines}`, `第 ${lines} 行`),
      when(hit.updated_at),
      staleMark(hit.stale),
      hit.unread && hit.snippet_available && t(`not read: ${hit.unread}`, "有未读取的部分"),
    ),
    h(
      "p",
      { class: "snippet" },
      hit.snippet_available ? parts : t("This file has no text; its name matched.", "此文件没有文字，命中的是文件名。"),
    ),
    why(hit),
  );
}

/** @type {(values: Record<string, string>, signal: AbortSignal) => Promise<Child>} */
async function results(values, signal) {
  const { q, source, folder, type, tags, after, before } = values;
  const query = {
    q,
    source,
    tags,
    after,
    before,
    path: pathFilter(folder, type),
    limit: PAGE,
    max_chars: PAGE * SNIPPET_CHARS,
    explain: true,
  };
  /** @type {(found: Found, offset: number) => [HTMLElement[], number | undefined]} */
  const page = ({ results, total_matched }, offset) => [
    results.map(hitItem),
    results.length && offset + results.length < total_matched ? offset + results.length : undefined,
  ];
  const found = await get("search", query, signal);
  const count = (found.total_exact ? "" : t("At least ", "至少 ")) + counted(found.total_matched, "hit", "条结果");
  announce(count);
  if (!found.results.length) {
    return empty(
      t("Nothing found", "没有找到"),
      t("Try other words, or fewer filters.", "请换个说法，或减少筛选条件。"),
      advice(found, values),
    );
  }
  return [
    h("p", { class: "quiet" }, count),
    advice(found, values),
    paged("hits", page(found, 0), async (offset) => page(await get("search", { ...query, offset }), offset)),
  ];
}

/** @type {(params: URLSearchParams, session: Session) => Child} */
export function searchView(params, { health }) {
  const label = t("Search the team's folders", "搜索团队的文件夹");
  const box = input(params, "q", {
    type: "search",
    class: "query",
    placeholder: label,
    "aria-label": label,
    maxlength: 1000,
    "data-focus": true,
  });
  const filters = [
    field(
      t("Source", "来源"),
      select(params, "source", [["", t("All", "全部")], ...health.sources.map(({ name }) => [name])]),
    ),
    field(t("Folder", "文件夹"), input(params, "folder")),
    field(t("Type", "类型"), select(params, "type", [["", t("All", "全部")], ...types()])),
    field(t("Tag", "标签"), input(params, "tags")),
    field(t("From", "起始日期"), input(params, "after", { type: "date" })),
    field(t("Before", "早于"), input(params, "before", { type: "date" })),
  ];
  const open = [...params.keys()].some((name) => name !== "q");
  const controls = [
    box,
    h("details", { open }, h("summary", {}, t("Filters", "筛选")), h("div", { class: "fields" }, filters)),
  ];
  const welcome = async () => {
    if (!health.sources.length)
      return empty(
        t("No folders yet", "还没有文件夹"),
        t("An admin adds one with `ymem-config source add`.", "请管理员运行 `ymem-config source add` 添加。"),
      );
    const hint = t(
      "Ask in Chinese or English, and put an exact phrase in quotes. ",
      "中英文均可，精确短语请加英文双引号。",
    );
    return [
      h(
        "p",
        { class: "quiet" },
        counted(health.doc_count, "document", "份文档"),
        t(". ", "。"),
        hint,
        h("span", { class: "keys" }, t("Press / to search, and ↓ ↑ to choose.", "按 / 搜索，按 ↓ ↑ 选择。")),
      ),
      await recentEdits(8),
    ];
  };
  const [form, region] = liveForm("search", {}, controls, (values, signal) =>
    values.q.trim() ? results(values, signal) : welcome(),
  );
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const stops = [box, ...region.querySelectorAll(".hit h2 a")];
    const at = stops.findIndex((stop) => stop === event.target);
    const next = { ArrowDown: stops[at + 1], ArrowUp: stops[at - 1], Escape: at > 0 && box }[event.key];
    // While composing, the arrows choose among the input method's candidates.
    if (at < 0 || event.isComposing || !(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
  };
  return h("div", { class: "column", onkeydown }, h("h1", { class: "unseen" }, t("Search", "搜索")), form, region);
}
