// What agents have remembered.

import { address, get } from "./api.js";
import { activity, bars, network } from "./charts.js";
import { badge, copyable, documentLink, empty, h, loaded, message, meta, notices, when } from "./dom.js";
import { inspector, privateMark, profile, records } from "./records.js";
import { counted, t, term } from "./words.js";

/** @type {(source: string, action: string, show: (result: Organized) => Child) => HTMLElement} */
const organized = (source, action, show) =>
  loaded(async (signal) => {
    const result = await get("memory/organize", { source, action }, signal);
    return [notices(result), show(result)];
  });

/** @param {string} source */
const overview = (source) =>
  organized(source, "stats", ({ stats }) => {
    const tiles = [
      [stats.records, t("Records", "记录")],
      [stats.private, t("Private", "私有")],
      [stats.pinned, t("Pinned", "置顶")],
      [stats.tasks, t("Tasks", "任务")],
      [stats.keys, t("Keys", "键值")],
      [stats.archived, t("Archived", "已归档")],
    ];
    const charts = [
      activity(t("Records changed in the last 30 days", "近 30 天的记录变更"), stats.by_day),
      h(
        "div",
        { class: "cards" },
        bars(t("By type", "按类型"), stats.by_type, term),
        bars(t("By scope", "按范围"), stats.by_scope, term),
        bars(t("By author", "按作者"), stats.by_author, (name) => name || t("No author", "未署名")),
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
        tiles.map(([count, label]) => h("li", { class: "card" }, h("b", {}, count), label)),
      ),
      stats.records ? charts : none,
    ];
  });

/** @type {(at: string, text: string, ...about: Child[]) => HTMLElement} */
const event = (at, text, ...about) => h("li", {}, meta(when(at), ...about), h("p", { class: "statement" }, text));

/** @param {string} source */
const tasks = (source) =>
  loaded(async (signal) => {
    const { tasks } = await get("memory/task", { source, action: "list" }, signal);
    const item = (/** @type {Task} */ { id, title, status, summary, updated, owner }) => {
      const entries = async () => {
        const which = owner ? { owner } : { private: "false" };
        const task = await get("memory/task", { source, action: "window", id, ...which, max_chars: 20_000 });
        return h(
          "ol",
          { class: "events" },
          task.entries.map(({ at, agent, role, content }) => event(at, content, agent, badge(term(role)))),
        );
      };
      const details = h("details", {}, h("summary", {}, t("Entries", "过程记录")));
      details.addEventListener("toggle", () => details.append(loaded(entries)), { once: true });
      const tone = { active: "blue", blocked: "yellow", done: "green" }[status];
      return h(
        "li",
        {},
        h("div", { class: "spread" }, h("h2", {}, title), badge(term(status), tone)),
        summary && h("p", { class: "statement" }, summary),
        meta(h("code", {}, id), privateMark(owner), when(updated)),
        details,
      );
    };
    const advice = t(
      "An agent starts one with the `task` tool, and another can resume it.",
      "智能体用 `task` 工具建立任务后，其他智能体即可接手。",
    );
    return tasks.length
      ? h("ul", { class: "rows card" }, tasks.map(item))
      : empty(t("No tasks yet", "还没有任务"), advice);
  });

/** @param {string} source */
const timeline = (source) =>
  loaded(async (signal) => {
    const { entries, has_more } = await get("memory/timeline", { source, limit: 200 }, signal);
    if (!entries.length)
      return empty(
        t("Nothing has happened yet", "还没有任何事件"),
        t("Agents add to it with the `timeline` tool.", "智能体可用 `timeline` 工具添加事件。"),
      );
    const list = h(
      "ol",
      { class: "events" },
      entries
        .toReversed()
        .map(({ at, agent, tag, note, owner }) => event(at, note, agent, tag && badge(tag), privateMark(owner))),
    );
    return h(
      "div",
      { class: "card" },
      list,
      has_more && meta(t("Search finds the earlier entries.", "更早的事件可通过搜索找到。")),
    );
  });

/** @param {string} source */
const entities = (source) =>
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
      network(graph, (q) => address("memory", { source, tab: "records", q })),
      meta(hint),
    );
  });

/** @param {string} source */
const checkup = (source) =>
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
          h(
            "ul",
            {},
            records.map(({ path, statement }) => h("li", {}, documentLink(source, path, statement || path))),
          ),
      );
    return h("ul", { class: "plain" }, findings.map(item));
  });

/** @type {(params: URLSearchParams, session: Session) => Child} */
export function memoryView(params, session) {
  const sources = session.identity.memory_sources;
  const source = sources.find((name) => name === params.get("source")) ?? sources[0];
  const heading = h("h1", {}, t("Memory", "记忆"));
  if (!source) {
    const command = copyable("ymem-config source add memory --dir /mnt/nas/memory --writable --memory");
    return [
      heading,
      empty(
        t("No memory source", "还没有记忆来源"),
        t("On the server, give agents a folder to remember in:", "请在服务器上为智能体指定存放记忆的文件夹："),
        command,
      ),
    ];
  }
  /** @type {[string, string, (source: string, params: URLSearchParams, session: Session) => Child][]} */
  const tabs = [
    ["overview", t("Overview", "概览"), overview],
    ["records", t("Records", "记录"), records],
    ["profile", t("Profile", "画像"), profile],
    ["tasks", t("Tasks", "任务"), tasks],
    ["timeline", t("Timeline", "时间线"), timeline],
    ["entities", t("Entities", "实体图"), entities],
    ["checkup", t("Check-up", "体检"), checkup],
    ["recall", t("Recall inspector", "召回检查"), inspector],
  ];
  const [tab, , show] = tabs.find(([name]) => name === params.get("tab")) ?? tabs[0];
  /** @type {(label: string, links: [string, Query, boolean][]) => HTMLElement} */
  const pills = (label, links) =>
    h(
      "nav",
      { class: "pills", "aria-label": label },
      links.map(([text, query, is]) => h("a", { href: address("memory", query), "aria-current": is && "true" }, text)),
    );
  return [
    h(
      "div",
      { class: "spread" },
      heading,
      sources.length > 1 &&
        pills(
          t("Memory sources", "记忆来源"),
          sources.map((name) => [name, { source: name, tab }, name === source]),
        ),
    ),
    pills(
      t("Views of memory", "记忆视图"),
      tabs.map(([name, title]) => [title, { source, tab: name }, name === tab]),
    ),
    show(source, params, session),
  ];
}
