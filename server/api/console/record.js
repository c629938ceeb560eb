// One record: as a row of a list, and whole, with its conflicts and its earlier statements.

import { get } from "./api.js";
import { h } from "./dom.js";
import { loaded } from "./region.js";
import { aside, badge, documentLink, link, meta, notices, staleMark, when } from "./widgets.js";
import { author, day, t, term } from "./words.js";

const QUERY_CHARS = 300;

/** @type {(owner: string | null | undefined) => Child} */
export const privateMark = (owner) => owner && badge(t(`Private to ${owner}`, `${owner} 私有`), "blue");

/** @type {(source: string, id: string, text: Child) => HTMLElement} */
export const recordLink = (source, id, text) => link("memory", { source, tab: "record", id }, text);

/** Why a record no longer holds, if it does not. @param {Brief & {archived?: boolean, valid_until?: string | null}} record */
export function endMark({ expired, superseded_by, archived, valid_until }) {
  const since = valid_until ? ` ${day(valid_until.length > 10 ? valid_until : `${valid_until}T00:00`)}` : "";
  const label =
    (expired && t("Expired", "已过期") + since) ||
    (superseded_by && t("Superseded", "已被取代")) ||
    (archived && t("Archived", "已归档"));
  return label && badge(label, "yellow");
}

/** @type {(source: string, record: MemoryRecord) => HTMLElement} */
export function recordRow(source, record) {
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
  const ended = endMark(record);
  return h(
    "li",
    { class: ended && "ended" },
    h("p", { class: "statement" }, record.subject && h("strong", {}, record.subject), sections),
    meta(
      ended,
      badge(term(record.type)),
      scope !== "global" && badge(scope),
      privateMark(owner),
      record.pinned && badge(t("Pinned", "已置顶"), "green"),
      record.stated_by_user && badge(t("Stated by the user", "用户明示"), "green"),
      record.conflicts_with && badge(t("In conflict", "有冲突"), "red"),
      record.origin_state && badge(t("May be out of date", "可能已过时"), "yellow"),
      ...record.tags.map((tag) => link("memory", { source, tab: "records", tags: tag }, `#${tag}`)),
      author(record.revised_by ?? record.author),
      when(record.updated),
      staleMark(record.stale),
      recordLink(source, record.id, t("Details", "详情")),
    ),
    factors &&
      meta(
        `${record.score.toFixed(2)} = ${factors.map(([value, name]) => `${Number(value).toFixed(2)} ${name}`).join(" × ")}`,
      ),
  );
}

/** @type {(source: string, records: MemoryRecord[]) => HTMLElement} */
export const recordList = (source, records) =>
  h(
    "ul",
    { class: "rows card" },
    records.map((record) => recordRow(source, record)),
  );

/** @type {(source: string, record: MemoryRecord) => HTMLElement} */
function fields(
  source,
  { id, path, author: creator, created, valid_until, origin, confidence, importance, superseded_by },
) {
  /** @type {[string, Child][]} */
  const rows = [
    ["ID", h("code", {}, id)],
    [t("Made", "创建"), [when(created), " ", author(creator)]],
    [t("Holds until", "有效期至"), valid_until],
    [t("Superseded by", "取代它的记录"), superseded_by && recordLink(source, superseded_by, superseded_by)],
    [t("Origin", "出处"), origin],
    [t("Confidence", "置信度"), String(confidence)],
    [t("Importance", "重要度"), String(importance)],
    [t("File", "文件"), documentLink(source, path)],
  ];
  return h(
    "dl",
    { class: "card facts" },
    rows.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/** @param {Earlier} earlier */
const earlierRow = ({ statement, by, stated_at, held_until }) =>
  h("li", {}, meta(`${day(stated_at)} – ${day(held_until)}`, author(by)), h("p", { class: "statement" }, statement));

/** @type {MemoryTab} */
export const wholeRecord = (source, params) =>
  loaded(async (signal) => {
    const id = params.get("id");
    const recalled = await get("memory/recall", { source, id, history: true, peek: true }, signal);
    const { results, history = [] } = recalled;
    const record = results.find((own) => own.id === id) ?? results[0];
    // A record names only the conflicts that were found when it was written. The others show beside it in a recall.
    const q = record.statement.slice(0, QUERY_CHARS).toWellFormed();
    const alike = await get("memory/recall", { source, q, peek: true }, signal);
    const conflicting = [...results, ...alike.results.filter((own) => own.conflicts_with?.includes(record.id))];
    const others = [...new Map(conflicting.map((own) => [own.id, own])).values()].filter((own) => own.id !== record.id);
    const earlier = history.length
      ? h("div", { class: "card" }, h("ol", { class: "events" }, history.map(earlierRow)))
      : aside(t("It has never said anything else.", "此记录没有改动过。"));
    return [
      notices(recalled, "unresolved_conflict"),
      h("div", { class: "halves" }, recordList(source, [record]), fields(source, record)),
      others.length > 0 &&
        h(
          "section",
          {},
          h("h2", {}, t("Records that seem to say otherwise", "说法似乎不同的记录")),
          recordList(source, others),
        ),
      h("section", {}, h("h2", {}, t("Earlier statements", "以前的说法")), earlier),
    ];
  });
