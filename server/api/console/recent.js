// The files that changed last, and who changed each.

import { get } from "./api.js";
import { h } from "./dom.js";
import { aside, badge, documentLink, list, meta, notices, staleMark, when } from "./widgets.js";
import { t } from "./words.js";

/** @param {Edit} edit */
function row({ source, path, updated_at, edited_by, editor, stale }) {
  const by =
    edited_by === "agent" ? badge(`${t("Agent", "智能体")} ${editor ?? ""}`, "blue") : t("A person", "人工编辑");
  return [documentLink(source, path), meta(badge(source), by, when(updated_at), staleMark(stale))];
}

/** @type {(query: Query, signal: AbortSignal) => Promise<HTMLElement>} */
export async function recentEdits(query, signal) {
  const recent = await get("recent", query, signal);
  const none = aside(t("No documents yet. Put a file in a source's folder.", "还没有文档，请把文件放入来源文件夹。"));
  const rows = recent.results.length ? list("rows card", recent.results.map(row)) : none;
  return h(
    "section",
    {},
    h("h2", {}, t("Recent edits", "最近修改")),
    notices(recent, "source_unavailable", "still_indexing"),
    rows,
  );
}
