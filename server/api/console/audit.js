// The audit log, for admins.

import { get } from "./api.js";
import { badge, empty, field, h, input, liveForm, select, when } from "./dom.js";
import { t, term } from "./words.js";

const LIMIT = 200;

/** @param {AuditEntry} entry */
function row({ at, agent, peer, action, source, path, detail, outcome, count }) {
  const what = [[source, path].filter(Boolean).join(": "), detail].filter(Boolean).join(" · ");
  const result = [
    badge(outcome === "ok" ? t("Done", "成功") : term(outcome), outcome === "ok" ? "green" : "red"),
    count > 1 && ` ×${count}`,
  ];
  return h(
    "tr",
    {},
    [when(at), [agent, " ", h("span", { class: "quiet" }, peer)], h("code", {}, action), what, result].map((cell) =>
      h("td", {}, cell),
    ),
  );
}

/** @param {URLSearchParams} params */
export function auditView(params) {
  const controls = [
    field(t("Agent", "智能体"), input(params, "agent")),
    field(t("Action", "操作"), input(params, "action", { placeholder: "save" })),
    field(t("From", "起始日期"), input(params, "after", { type: "date" })),
    field(
      t("Outcome", "结果"),
      select(params, "refused", [
        ["", t("All", "全部")],
        ["1", t("Refused", "被拒绝")],
      ]),
    ),
  ];
  const form = liveForm("audit", {}, h("div", { class: "fields" }, controls), async (values, signal) => {
    const { entries } = await get("audit", { ...values, limit: LIMIT }, signal);
    if (!entries.length)
      return empty(
        t("No entries", "没有记录"),
        t("Writes, refusals and token changes appear here.", "写入、被拒绝的请求和令牌变更会显示在这里。"),
      );
    const heads = [t("When", "时间"), t("Who", "操作者"), t("Action", "操作"), t("What", "对象"), t("Outcome", "结果")];
    const table = h(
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
      h("tbody", {}, entries.map(row)),
    );
    const rest =
      entries.length === LIMIT &&
      h(
        "p",
        { class: "quiet" },
        t(`The newest ${LIMIT}. Use the filters for others.`, `仅显示最新 ${LIMIT} 条，可通过筛选查看其余记录。`),
      );
    return [h("div", { class: "card" }, table), rest];
  });
  return [h("h1", {}, t("Audit log", "审计日志")), form];
}
