// The audit log, for admins.

import { address, get } from "./api.js";
import { h } from "./dom.js";
import { dayRange, field, input, liveForm, select } from "./forms.js";
import { extensible } from "./region.js";
import { badge, empty, message, pills, when } from "./widgets.js";
import { actions, t, term } from "./words.js";

const PAGE = 100;

/** @param {string} view */
export const auditTabs = (view) =>
  pills(t("For admins", "管理"), [
    [t("Audit log", "审计日志"), address("audit"), view === "audit"],
    [t("Check access", "检查权限"), address("access"), view === "access"],
  ]);

/** @param {AuditEntry} entry */
function row({ at, agent, peer, action, source, path, detail, outcome, count }) {
  const isSave = ["save", "restore"].includes(action) && outcome === "ok" && detail;
  const note = isSave
    ? badge(term(detail), detail === "overwritten" ? "yellow" : "")
    : detail && h("span", { class: "quiet" }, outcome === "unauthorized" ? message(detail) : detail);
  const cells = [
    when(at),
    [agent, " ", h("span", { class: "quiet" }, peer === "local" ? t("local", "本机") : peer)],
    action.startsWith("/") ? h("code", {}, action) : term(action),
    [[source, path].filter(Boolean).join(": "), " ", note],
    [
      badge(outcome === "ok" ? t("Done", "成功") : term(outcome), outcome === "ok" ? "green" : "red"),
      count > 1 && ` ×${count}`,
    ],
  ];
  return h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );
}

/** @type {(values: Values, signal: AbortSignal) => Promise<Child>} */
async function entries({ from, to, ...filters }, signal) {
  const query = { ...filters, ...dayRange({ from, to }), limit: PAGE };
  const first = await get("audit", query, signal);
  if (!first.entries.length)
    return empty(
      t("No entries", "没有记录"),
      t("Writes, refusals and token changes appear here.", "写入、被拒绝的请求和令牌变更会显示在这里。"),
    );
  // Entries that come later would shift the pages.
  const before = new Date(Date.parse(first.entries[0].at) + 1000).toISOString();
  /** @type {(log: Routes["audit"]) => Items<number>} */
  const page = (log) => [log.entries.map(row), log.next_offset];
  const body = h("tbody");
  const more = extensible(body, page(first), async (offset) => page(await get("audit", { ...query, before, offset })));
  const heads = [t("When", "时间"), t("Who", "操作者"), t("Action", "操作"), t("What", "对象"), t("Outcome", "结果")];
  return [
    h(
      "div",
      { class: "card" },
      h(
        "table",
        { class: "log" },
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            heads.map((head) => h("th", {}, head)),
          ),
        ),
        body,
      ),
    ),
    more,
  ];
}

/** @type {View} */
export function auditView(params) {
  const all = ["", t("All", "全部")];
  const controls = [
    field(t("Agent", "智能体"), input(params, "agent")),
    field(t("Action", "操作"), select(params, "action", [all, ...actions()])),
    field(t("Path has", "路径包含"), input(params, "path")),
    field(t("From", "起始日期"), input(params, "from", { type: "date", max: "9998-12-31" })),
    field(t("To", "截止日期"), input(params, "to", { type: "date", max: "9998-12-31" })),
    field(t("Outcome", "结果"), select(params, "refused", [all, ["1", t("Refused", "被拒绝")]])),
  ];
  return [
    h("h1", {}, t("Audit", "审计")),
    auditTabs("audit"),
    liveForm("audit", {}, h("div", { class: "fields" }, controls), entries),
  ];
}
