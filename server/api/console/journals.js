// What agents have logged: their tasks, and the timeline.

import { get } from "./api.js";
import { h } from "./dom.js";
import { privateMark } from "./record.js";
import { loaded } from "./region.js";
import { aside, badge, empty, folded, link, list, meta, notices, when } from "./widgets.js";
import { counted, t, term } from "./words.js";

const TASK_CHARS = 40_000;

/** @type {(at: string, text: string, ...about: Child[]) => HTMLElement} */
const event = (at, text, ...about) => h("li", {}, meta(when(at), ...about), h("p", { class: "statement" }, text));

/** @param {Step[]} steps */
const entries = (steps) =>
  h(
    "ol",
    { class: "events" },
    steps.map(({ at, agent, role, content }) => event(at, content, agent, badge(term(role)))),
  );

/** A task's start, its decisions and its newest entries. @type {(source: string, task: Task) => HTMLElement} */
const course = (source, { id, owner }) =>
  loaded(async (signal) => {
    const which = owner ? { owner } : { private: "false" };
    const task = await get("memory/task", { source, action: "window", id, ...which, max_chars: TASK_CHARS }, signal);
    const { start, decisions, decision_count, entry_count } = task;
    const skipped = entry_count - task.entries.length - (start ? 1 : 0);
    const rest = link("search", { source, folder: task.path }, t("Search the whole task", "搜索整个任务"));
    const cut =
      decisions.length < decision_count &&
      t(` (${decisions.length} of ${decision_count})`, `（${decisions.length} / ${decision_count}）`);
    return [
      start && [h("h3", {}, t("How it began", "起因")), entries([start])],
      decisions.length > 0 && [h("h3", {}, t("Decisions", "决定"), cut), list("decisions", decisions)],
      (start || decisions.length > 0) && h("h3", {}, t("Latest entries", "最近的记录")),
      start &&
        skipped > 0 &&
        aside(t(`${skipped} earlier entries are not shown. `, `更早的 ${skipped} 条未显示。`), rest),
      entries(task.entries),
      notices(task, "only_newest_entries"),
    ];
  });

/** @type {MemoryTab} */
export const tasks = (source) =>
  loaded(async (signal) => {
    const listed = await get("memory/task", { source, action: "list" }, signal);
    const row = (/** @type {Task} */ task) => {
      const { id, title, status, summary, updated, owner, entry_count } = task;
      const tone = { active: "blue", blocked: "yellow", done: "green" }[status];
      return [
        h("div", { class: "spread" }, h("h2", {}, title), badge(term(status), tone)),
        summary && h("p", { class: "statement" }, summary),
        meta(h("code", {}, id), privateMark(owner), when(updated)),
        folded(counted(entry_count, "entry", "条记录"), () => course(source, task)),
      ];
    };
    const advice = t(
      "An agent starts one with the `task` tool, and another can resume it.",
      "智能体用 `task` 工具建立任务后，其他智能体即可接手。",
    );
    return listed.tasks.length
      ? [notices(listed), list("rows card", listed.tasks.map(row))]
      : empty(t("No tasks yet", "还没有任务"), advice);
  });

/** @type {MemoryTab} */
export const timeline = (source) =>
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
