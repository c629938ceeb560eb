// The memory's records: as a list, as the profile, and as an agent would get them.

import { get } from "./api.js";
import {
  badge,
  copyButton,
  documentLink,
  empty,
  field,
  h,
  input,
  liveForm,
  loaded,
  meta,
  notices,
  paged,
  select,
  staleMark,
  when,
} from "./dom.js";
import { counted, t, term } from "./words.js";

const PAGE = 20;
/** Matches for words come in one page. */
const MOST_MATCHES = 100;

/** @type {(owner: string | null | undefined) => Child} */
export const privateMark = (owner) => owner && badge(t(`Private to ${owner}`, `${owner} 私有`), "blue");

/** @type {(source: string, record: MemoryRecord) => HTMLElement} */
function item(source, record) {
  const { explain, owner, scope } = record;
  const sections = record.statement
    .split(/^## +(.*)\n?/m)
    .map((part, index) => (index % 2 ? h("strong", {}, part) : part.trim() && h("span", {}, part.trim())));
  const factors = explain && [
    [explain.text, t("match", "匹配")],
    [explain.importance, t("importance", "重要度")],
    [explain.recency, t("recency", "新近度")],
    [explain.entities, t("entities", "实体")],
  ];
  return h(
    "li",
    {},
    h("p", { class: "statement" }, record.subject && h("strong", {}, record.subject), sections),
    meta(
      badge(term(record.type)),
      scope !== "global" && badge(scope),
      privateMark(owner),
      record.pinned && badge(t("Pinned", "已置顶"), "green"),
      record.stated_by_user && badge(t("Stated by the user", "用户明示"), "green"),
      record.expired && badge(t("Expired", "已过期"), "yellow"),
      record.conflicts_with && badge(t("In conflict", "有冲突"), "red"),
      record.origin_state && badge(t("May be out of date", "可能已过时"), "yellow"),
      ...record.tags.map((tag) => `#${tag}`),
      record.revised_by ?? record.author,
      when(record.updated),
      staleMark(record.stale),
      documentLink(source, record.path, t("Open file", "打开文件")),
    ),
    factors &&
      meta(
        `${record.score.toFixed(2)} = ${factors.map(([value, name]) => `${Number(value).toFixed(2)} ${name}`).join(" × ")}`,
      ),
  );
}

/** @type {(source: string, params: URLSearchParams) => Child} */
export function records(source, params) {
  return loaded(async (signal) => {
    const { stats } = await get("memory/organize", { source, action: "stats" }, signal);
    const choices = (/** @type {Counts} */ counts) => [
      ["", t("All", "全部")],
      ...Object.keys(counts).map((name) => [name, term(name)]),
    ];
    const controls = [
      field(t("Words", "关键词"), input(params, "q", { type: "search" })),
      field(t("Type", "类型"), select(params, "type", choices(stats.by_type))),
      field(t("Scope, with global", "范围（含全局）"), select(params, "scope", choices(stats.by_scope))),
      field(t("Tag", "标签"), input(params, "tags")),
    ];
    return liveForm(
      "memory",
      { source, tab: "records" },
      h("div", { class: "fields" }, controls),
      async (values, signal) => {
        const list = !values.q.trim();
        const query = { ...values, source, list, limit: list ? PAGE : MOST_MATCHES, peek: true };
        /** @type {(recalled: Recalled) => [HTMLElement[], number | undefined]} */
        const page = ({ results, next_offset }) => [results.map((record) => item(source, record)), next_offset];
        const found = await get("memory/recall", query, signal);
        if (!found.results.length)
          return empty(
            t("No such records", "没有符合条件的记录"),
            t("Try other words, or fewer filters.", "请换个说法，或减少筛选条件。"),
          );
        const cut = found.results.length === MOST_MATCHES && t("The best ", "最相关的 ");
        const count = h("p", { class: "quiet" }, cut, counted(found.total ?? found.results.length, "record", "条记录"));
        return [
          count,
          notices(found),
          paged("rows card", page(found), async (offset) => page(await get("memory/recall", { ...query, offset }))),
        ];
      },
    );
  });
}

/** @param {string} source */
export function profile(source) {
  return loaded(async (signal) => {
    const kinds = [
      ["profile", t("Profile", "用户画像")],
      ["context", t("Current context", "当前情境")],
      ["bound", t("Boundaries", "边界")],
      ["pref", t("Preferences", "偏好")],
      ["commit", t("Commitments", "承诺")],
      ["experience", t("Experience", "经验")],
    ];
    const section = async (/** @type {string[]} */ [type, title]) => {
      const { results } = await get("memory/recall", { source, type, list: true, limit: 100 }, signal);
      return (
        results.length > 0 &&
        h(
          "section",
          {},
          h("h2", {}, title),
          h(
            "ul",
            { class: "rows card" },
            results.map((record) => item(source, record)),
          ),
        )
      );
    };
    const sections = await Promise.all(kinds.map(section));
    const advice = t(
      "A profile is private to its agent. Take that agent's identity at the top of the page, or ask an admin for a grant.",
      "画像属于各智能体私有。请在页面顶部切换为该智能体的身份，或请管理员授权。",
    );
    return sections.some(Boolean) ? sections : empty(t("No profile that you may read", "没有你可查看的画像"), advice);
  });
}

/** @type {(source: string, params: URLSearchParams, session: Session) => Child} */
export function inspector(source, params, { identity }) {
  const controls = [
    field(
      t("Query", "查询"),
      input(params, "q", { type: "search", placeholder: t("None: start of work", "留空即开始工作时") }),
    ),
    field(t("Scope", "范围"), input(params, "scope", { placeholder: "project:alpha" })),
    field(t("Task", "任务"), input(params, "task")),
    field(
      t("Budget in characters", "字数预算"),
      input(params, "max_chars", { type: "number", min: 0, placeholder: "4000" }),
    ),
    identity.admin && field(t("As agent", "智能体"), input(params, "as", { placeholder: identity.agent })),
  ];
  return liveForm(
    "memory",
    { source, tab: "recall" },
    h("div", { class: "fields" }, controls),
    async (values, signal) => {
      const recalled = await get("memory/recall", { ...values, source, explain: true, peek: true }, signal);
      const { context, results } = recalled;
      if (!context && !results.length)
        return empty(
          t("The agent would get nothing", "智能体不会得到任何内容"),
          t("Try other words, or another scope.", "请换个说法或范围。"),
          notices(recalled),
        );
      const who = values.as || identity.agent || t("a guest", "访客");
      const heading = h(
        "div",
        { class: "spread" },
        h("h2", {}, t(`What ${who} would get`, `${who} 将得到的内容`)),
        copyButton(t("Copy", "复制"), context),
      );
      const given = h(
        "section",
        {},
        heading,
        h("pre", { class: "card context" }, context),
        meta(counted([...context].length, "character", "个字符")),
      );
      const ranked = h(
        "section",
        {},
        h("div", { class: "spread" }, h("h2", {}, t("How the records ranked", "记录的排序依据"))),
        h(
          "ol",
          { class: "rows card" },
          results.map((record) => item(source, record)),
        ),
      );
      return [notices(recalled), h("div", { class: "halves" }, given, results.length > 0 && ranked)];
    },
  );
}
