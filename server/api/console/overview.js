// The memory as a whole: its counts, its entities and its check-up.

import { address, get } from "./api.js";
import { activity, bars } from "./charts.js";
import { h } from "./dom.js";
import { network } from "./graph.js";
import { endMark, recordLink } from "./record.js";
import { isFilter } from "./records.js";
import { loaded } from "./region.js";
import { badge, copyable, empty, link, list, message, meta, notices } from "./widgets.js";
import { author, counted, t, term } from "./words.js";

/** @type {(source: string, action: string, show: (result: Organized) => Child) => HTMLElement} */
const organized = (source, action, show) =>
  loaded(async (signal) => {
    const result = await get("memory/organize", { source, action }, signal);
    return [notices(result), show(result)];
  });

/** @type {MemoryTab} */
export const overview = (source) =>
  organized(source, "stats", ({ stats }) => {
    /** @type {[number, string, string][]} */
    const tiles = [
      [stats.records, t("Records", "记录"), "records"],
      [stats.private, t("Private", "私有"), ""],
      [stats.pinned, t("Pinned", "置顶"), ""],
      [stats.tasks, t("Tasks", "任务"), "tasks"],
      [stats.keys, t("Keys", "键值"), "keys"],
      [stats.archived, t("Archived", "已归档"), "archive"],
    ];
    const filterBy = (/** @type {string} */ filter) => (/** @type {string} */ value) =>
      isFilter(value) ? link("memory", { source, tab: "records", [filter]: value }, term(value)) : value;
    const charts = [
      activity(t("Records changed in the last 30 days", "近 30 天的记录变更"), stats.by_day),
      h(
        "div",
        { class: "cards" },
        bars(t("By type", "按类型"), stats.by_type, filterBy("type")),
        bars(t("By scope", "按范围"), stats.by_scope, filterBy("scope")),
        bars(t("By author", "按作者"), stats.by_author, (name) => author(name) || t("No author", "未署名")),
      ),
    ];
    const none = empty(
      t("Nothing is remembered yet", "还没有任何记忆"),
      t("Ask a connected agent to remember something, or run:", "请让已接入的智能体记住一件事，或运行："),
      copyable('ymem remember "Staging listens on 8443"'),
    );
    return [
      h(
        "ul",
        { class: "tiles" },
        tiles.map(([count, label, tab]) =>
          h("li", { class: "card" }, h("b", {}, count), tab ? link("memory", { source, tab }, label) : label),
        ),
      ),
      stats.records ? charts : none,
    ];
  });

/** @type {MemoryTab} */
export const entities = (source) =>
  organized(source, "graph", ({ graph }) => {
    if (!graph.nodes.length)
      return empty(
        t("No entities yet", "还没有实体"),
        t("They come from records' subjects, tags and `[[links]]`.", "实体来自记录的主题、标签和 `[[链接]]`。"),
      );
    const hint = t(
      "A line joins two things that one record is about. Choose one to see its records.",
      "连线表示两者出现在同一条记录中。点击实体可查看相关记录。",
    );
    return h(
      "div",
      { class: "card" },
      network(graph, (entity) => address("memory", { source, tab: "records", entity })),
      meta(hint),
    );
  });

/** @type {MemoryTab} */
export const checkup = (source) =>
  organized(source, "checkup", ({ findings }) => {
    const grades = {
      red: t("Likely wrong", "可能有误"),
      yellow: t("Needs a look", "需要留意"),
      blue: t("Worth knowing", "供参考"),
    };
    const item = (/** @type {Organized["findings"][number]} */ { grade, message: text, count, records }) =>
      h(
        "li",
        { class: `card finding ${grade}` },
        meta(badge(grades[grade], grade), counted(count, "record", "条记录")),
        h("p", {}, message(text)),
        records.length > 0 &&
          list(
            "",
            records.map((record) => [
              recordLink(source, record.id, record.statement || record.path),
              " ",
              endMark(record),
            ]),
          ),
        records.length > 0 &&
          count > records.length &&
          meta(t(`The first ${records.length}`, `只列出前 ${records.length} 条`)),
      );
    return h("ul", { class: "plain" }, findings.map(item));
  });
