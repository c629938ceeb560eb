// Each source's state, and what changed lately.

import { get } from "./api.js";
import {
  Region,
  badge,
  copyable,
  documentLink,
  empty,
  h,
  loaded,
  message,
  meta,
  staleMark,
  when,
  withCode,
} from "./dom.js";
import { problemText } from "./notices.js";
import { counted, t } from "./words.js";

const POLL_MS = 2000;

/** @param {number} limit */
export async function recentEdits(limit) {
  const { results } = await get("recent", { limit });
  const item = (/** @type {Edit} */ { source, path, updated_at, edited_by, editor, stale }) => {
    const by =
      edited_by === "agent" ? badge(`${t("Agent", "智能体")} ${editor ?? ""}`, "blue") : t("A person", "人工编辑");
    return h("li", {}, documentLink(source, path), meta(badge(source), by, when(updated_at), staleMark(stale)));
  };
  const list = results.length
    ? h("ul", { class: "rows card" }, results.map(item))
    : h(
        "p",
        { class: "quiet" },
        t("No documents yet. Put a file in a source's folder.", "还没有文档，请把文件放入来源文件夹。"),
      );
  return h("section", {}, h("h2", {}, t("Recent edits", "最近修改")), list);
}

/** The cause of an outage or a hold, and the command that mends it. @param {Source} source */
function trouble({ state, unavailable_reason, error }) {
  const cause = unavailable_reason ?? error;
  if (!cause) return null;
  const advice = {
    offline: t(
      "Its last copy can still be searched. Mount the share again and it recovers by itself. To find the fault, run this on the server:",
      "仍可搜索它的最后一份副本。重新挂载后会自动恢复。如需排查，请在服务器上运行：",
    ),
    held: t(
      "Many files vanished at once, so nothing was removed. If that was meant, run this on the server:",
      "大量文件同时消失，因此暂未删除。如确属有意删除，请在服务器上运行：",
    ),
  }[String(state)];
  const command = /`(ymem[^`]*)`/.exec(cause)?.[1] ?? "ymem-config doctor";
  return h(
    "div",
    { class: `notice ${state === "held" ? "" : "red"}` },
    h("p", {}, h("strong", {}, t("Cause: ", "原因：")), message(cause)),
    advice && h("p", {}, advice),
    copyable(command),
  );
}

/** With no `share`, its end is not known. @type {(label: string, share?: number) => HTMLElement} */
const bar = (label, share) => h("label", { class: "bar" }, h("span", {}, label), h("progress", { value: share }));

/** @param {Source} source */
function card(source) {
  const { progress, embedded, skipped, skipped_count } = source;
  const [state, tone] = {
    online: [t("Online", "在线"), "green"],
    offline: [t("Offline", "离线"), "red"],
    held: [t("On hold", "待确认"), "yellow"],
    unverified: [t("Checking", "检查中"), "blue"],
  }[source.state];
  const left = progress
    ? Math.max(progress.files_to_read - progress.files_read, 0) + progress.files_to_index + progress.files_to_extract
    : 0;
  const skips = h(
    "ul",
    { class: "rows" },
    skipped.map(({ path, reason, problem }) =>
      h("li", {}, path, meta(h("span", {}, withCode(problemText(reason, problem))))),
    ),
  );
  return h(
    "li",
    { class: "card" },
    h("div", { class: "spread" }, h("h2", {}, source.name), badge(state, tone)),
    source.description && h("p", {}, source.description),
    meta(
      counted(source.doc_count, "document", "份文档"),
      source.writable ? t("Writable", "可写") : t("Read-only", "只读"),
      source.checked_at && h("span", {}, t("Checked ", "检查于 "), when(source.checked_at)),
      source.memory && badge(t("Memory", "记忆")),
      embedded === 1 && badge(t("Semantic", "语义搜索")),
    ),
    source.dir && meta(h("code", {}, source.dir)),
    trouble(source),
    left > 0 &&
      bar(
        t(`Indexing, ${left} to go`, `正在索引，还剩 ${left} 个`),
        Math.max(1 - left / Math.max(progress?.files_to_read ?? 0, left), 0) || undefined,
      ),
    source.ocr_pending > 0 && bar(t(`OCR, ${source.ocr_pending} to go`, `正在识别文字，还剩 ${source.ocr_pending} 个`)),
    embedded !== undefined &&
      embedded < 1 &&
      bar(`${t("Embedding", "正在生成向量")} ${Math.floor(embedded * 100)}%`, embedded),
    skipped_count > 0 &&
      h("details", {}, h("summary", {}, counted(skipped_count, "skipped file", "个文件被跳过")), skips),
  );
}

/** @param {Health} health */
function overview({ sources, warnings, config_error, model_activity }) {
  const reports = [
    config_error ?? [],
    warnings,
    model_activity ? `The semantic model is ${model_activity}.` : [],
  ].flat();
  const none = empty(
    t("No folders yet", "还没有文件夹"),
    t("On the server, add one:", "请在服务器上添加："),
    copyable("ymem-config source add docs --dir /mnt/nas/docs --readonly"),
  );
  const shown = reports.map((text) => h("p", { class: "notice" }, message(text)));
  return [shown, sources.length ? h("ul", { class: "cards" }, sources.map(card)) : none];
}

/** @type {(params: URLSearchParams, session: Session) => Child} */
export function sourcesView(_, { health }) {
  const region = new Region();
  let [shown, shownStates] = ["", ""];
  /** Drawn again when it differs, and under the reader's hands only if a source's state does. @param {Health} now */
  const draw = (now) => {
    if (!now.sources) return dispatchEvent(new CustomEvent("signedout"));
    const next = JSON.stringify([now.warnings, now.config_error, now.model_activity, now.sources], (key, value) =>
      key === "waiting_ms" ? 0 : value,
    );
    const states = JSON.stringify(now.sources.map((source) => [source.state, source.unavailable_reason]));
    if (next === shown || (states === shownStates && region.element.querySelector("details[open], :focus"))) return;
    [shown, shownStates] = [next, states];
    region.show(async () => overview(now));
  };
  const poll = async () => {
    if (!region.element.isConnected) return;
    const fail = (/** @type {Error} */ error) => {
      [shown, shownStates] = ["", ""];
      region.show(() => Promise.reject(error));
    };
    if (!document.hidden) await get("health").then(draw, fail);
    setTimeout(poll, POLL_MS);
  };
  draw(health);
  setTimeout(poll, POLL_MS);
  return [h("h1", {}, t("Sources", "来源")), region.element, loaded(() => recentEdits(15))];
}
