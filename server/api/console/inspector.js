// Exactly what `recall` would give an agent.

import { get } from "./api.js";
import { h } from "./dom.js";
import { field, input, liveForm } from "./forms.js";
import { recordList } from "./record.js";
import { copyButton, empty, meta, notices } from "./widgets.js";
import { counted, t } from "./words.js";

/** @type {MemoryTab} */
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
        recordList(source, results),
      );
      return [notices(recalled), h("div", { class: "halves" }, given, results.length > 0 && ranked)];
    },
  );
}
