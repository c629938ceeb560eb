// Passages that match, and sheets to query.

import { address, get } from "./api.js";
import { h } from "./dom.js";
import { facetList } from "./facets.js";
import { hasPages, thumbnail } from "./pictures.js";
import { paged } from "./region.js";
import { why } from "./score.js";
import { snippet } from "./snippet.js";
import {
  announce,
  aside,
  badge,
  documentLink,
  folded,
  link,
  list,
  meta,
  nothingFound,
  notices,
  staleMark,
  when,
} from "./widgets.js";
import { counted, day, identicalCopies, literally, pageOf, place, t } from "./words.js";

const PAGE = 10;
const SNIPPET_CHARS = 300;

/** The server's notices, with a spelling to try as a link. @type {(found: Noticed, values: Values) => Child} */
export function advice(found, values) {
  const spellings = found.notice_details.filter(({ code }) => code === "did_you_mean");
  const suggest = (/** @type {Coded} */ { typed, spelling }) => {
    const other = link("search", { ...values, q: values.q.replace(typed, () => spelling) }, spelling);
    return h("p", {}, t("Did you mean ", "你要找的是不是 "), other, t("?", "？"));
  };
  return [notices(found, "did_you_mean", "facet_cut"), spellings.map(suggest)];
}

/** The day that the filters go by: the note's own, or else that of its last change, where the reader is. @param {Hit} hit */
function date({ date, updated_at }) {
  const isOwn = date && !updated_at.startsWith(date);
  const time = isOwn ? `${date}T00:00` : updated_at;
  const changed = `${t("Changed", "修改于")} ${new Date(updated_at).toLocaleString()}`;
  return h("time", { datetime: time, title: changed }, day(time));
}

/** The file's copies, versions and other formats. @param {Hit} hit */
function relatives({ source, path, copies, also_at, other_versions, related, updated_at }) {
  const parts = [
    also_at.length > 0 && identicalCopies(copies),
    other_versions.length > 0 && counted(other_versions.length, "other version", "个其他版本"),
    related.length > 0 && counted(related.length, "related file", "个相关文件"),
  ].filter(Boolean);
  const version = (/** @type {Relative} */ other) => {
    const isOlder = Date.parse(other.updated_at) <= Date.parse(updated_at);
    const pair = isOlder ? { path, older: other.path } : { path: other.path, older: path };
    const newer = !isOlder && badge(t("Newer", "更新的版本"), "blue");
    return meta(
      documentLink(other.source, other.path),
      when(other.updated_at),
      newer,
      link("compare", { source, ...pair }, t("Compare", "对比")),
    );
  };
  const rest = copies - also_at.length;
  const content = () =>
    list("plain", [
      ...also_at.map((copy) => meta(documentLink(copy.source, copy.path), badge(copy.source), t("Copy", "副本"))),
      also_at.length > 0 && rest > 0 && meta(t(`and ${rest} more copies`, `另有 ${rest} 个副本`)),
      ...other_versions.map(version),
      ...related.map((other) => meta(documentLink(other.source, other.path), when(other.updated_at))),
    ]);
  return parts.length > 0 && folded(parts.join(t(", ", "，")), content);
}

/** Says that the file has more matches than are shown, and leads to all of them. @type {(hit: Hit, words: string[]) => Child} */
function more(hit, words) {
  const { source, path, more_in_document: count } = hit;
  const hasCutRows = hit.snippet_truncated && /^\|/m.test(hit.snippet);
  if (!words.length || !(count > 0 || hasCutRows)) return null;
  const pattern = words.length === 1 ? { q: words[0] } : { q: words.map(literally).join("|"), regex: 1 };
  const lead =
    count > 0
      ? t(`${counted(count, "more passage", "")} here. `, `此文件另有 ${count} 段命中。`)
      : t("More rows may match. ", "可能还有其他行命中。");
  return aside(
    lead,
    link(
      "search",
      { ...pattern, way: "lines", source, folder: path },
      t("See every matching line", "查看所有匹配的行"),
    ),
  );
}

/** @type {(hit: Hit, isForQuery: boolean) => HTMLElement} */
function hitItem(hit, isForQuery) {
  const { source, path, location, line_start: first, line_end: last } = hit;
  const { content, words, near } = snippet(hit);
  const marks = { location, mark: words.join("\n") };
  const cited = words.length
    ? { at: hit.char_start, until: hit.char_end, from: first, to: last, near, ...marks }
    : { at: hit.char_start };
  const href = isForQuery
    ? address("table", { source, path, sheet: /^sheet (.*?)(, rows? [\d-]+)?$/.exec(location ?? "")?.[1] })
    : address("read", { source, path, ...cited, version: hit.version.slice(0, 12) });
  const headings = hit.heading.split(" > ").filter((heading, index) => heading && (index > 0 || heading !== hit.title));
  const lines = first === last ? `${first}` : `${first}–${last}`;
  const where = location ? place(location) : t(`line${first === last ? "" : "s"} ${lines}`, `第 ${lines} 行`);
  const isOutdated = hit.expired || hit.superseded_by;
  const page = pageOf(location);
  const picture =
    hasPages(source, path) &&
    !hit.stale &&
    h(
      "a",
      {
        class: "preview",
        href: address("original", { source, path, page, mark: marks.mark }),
        "aria-label": t("See the original", "查看原件"),
      },
      thumbnail(source, path, page),
    );
  const text = [
    h(
      "h2",
      {},
      h(
        "a",
        { href },
        hit.title,
        headings.map((heading) => h("span", { class: "trail" }, ` › ${heading}`)),
      ),
    ),
    meta(
      badge(source),
      h("span", { class: "path" }, path),
      hit.snippet_available && where,
      date(hit),
      staleMark(hit.stale),
      isOutdated && badge(hit.expired ? t("Expired", "已过期") : t("Superseded", "已被取代"), "yellow"),
      hit.unread &&
        hit.snippet_available &&
        h("span", { class: "badge yellow", title: hit.unread }, t("Not all read", "有未读取的部分")),
    ),
    h(
      "p",
      { class: "snippet" },
      hit.snippet_available ? content : t("Only its name is known; no text was read.", "只收录了名称，没有读到文字。"),
    ),
    more(hit, words),
    h("div", { class: "extras" }, relatives(hit), hit.score > 0 && why(hit)),
  ];
  return h("li", { class: "hit" }, h("div", {}, text), picture);
}

/** @type {(values: Values, query: Query, isForQuery: boolean, signal: AbortSignal) => Promise<Child>} */
async function results(values, query, isForQuery, signal) {
  const asked = {
    ...query,
    q: values.q,
    sort: values.sort,
    limit: PAGE,
    max_chars: PAGE * SNIPPET_CHARS,
    explain: true,
  };
  /** Copies come after all other hits, and are shown under those instead. @type {(found: Found) => Items<number>} */
  const page = ({ results, next_offset }) => {
    const distinct = results.filter((hit) => !hit.copy_of);
    return [
      distinct.map((hit) => hitItem(hit, isForQuery)),
      distinct.length === results.length ? next_offset : undefined,
    ];
  };
  const found = await get("search", { ...asked, facets: true }, signal);
  const count = (found.total_exact ? "" : t("At least ", "至少 ")) + counted(found.total_matched, "hit", "条结果");
  announce(count);
  if (!found.results.length) return nothingFound(advice(found, values));
  const hasCopies = found.results.some((hit) => hit.copies > 0);
  const hits = [
    aside(count, hasCopies && t(", counting identical copies", "（含相同副本）")),
    advice(found, values),
    paged("hits", page(found), async (offset) => page(await get("search", { ...asked, offset }))),
  ];
  return h("div", { class: "faceted" }, facetList(found, values), h("div", {}, hits));
}

/** @type {Finder} */
export const passages = (values, scope, signal) => results(values, { ...scope, tags: values.tags }, false, signal);

/** @type {Finder} */
export const sheets = (values, scope, signal) =>
  results(values, { ...scope, type: "sheet", per_document: 1 }, true, signal);
