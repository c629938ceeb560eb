// Every line that has a text, file by file.

import { get } from "./api.js";
import { h } from "./dom.js";
import { marked } from "./marks.js";
import { paged } from "./region.js";
import {
  announce,
  aside,
  badge,
  documentLink,
  link,
  meta,
  nameOf,
  nothingFound,
  notices,
  staleMark,
} from "./widgets.js";
import { counted, literally, place, t } from "./words.js";

const PAGE = 100;

/** Finds the matches in a line again. JavaScript does not read every regex that the server does, and then marks nothing.
 * @type {(values: Values) => Matcher} */
function matcherFor({ q, regex, case_sensitive }) {
  try {
    const pattern = new RegExp(regex ? q : literally(q), case_sensitive ? "g" : "gi");
    return (text) =>
      [...text.matchAll(pattern)].filter(([own]) => own).map((match) => [match.index, match.index + match[0].length]);
  } catch {
    return () => [];
  }
}

/** @param {string} row */
const cellsOf = (row) =>
  row
    .replace(/^\| | \|$/g, "")
    .split(" | ")
    .map((cell) => cell.replaceAll("\\|", "|"));

/** Adjacent lines of one file and one table. @type {(group: Line[], find: Matcher) => HTMLElement} */
function item(group, find) {
  const [{ source, path, table_header: header, stale }] = group;
  const row = (/** @type {Line} */ { line, text, location, truncated }) => {
    const words = find(text).map(([start, end]) => text.slice(start, end));
    const cited = { source, path, line, from: line, location, mark: [...new Set(words)].join("\n") };
    const label = location
      ? place(location.replace(/^sheet .*, (?=row \d+$)/, ""))
      : t(`line ${line}`, `第 ${line} 行`);
    const cells = header && !truncated ? cellsOf(text) : [truncated ? `…${text}…` : text];
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, link("read", cited, label)),
      cells.map((cell) => h("td", {}, marked(cell, find))),
    );
  };
  const head =
    header &&
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        h("td"),
        cellsOf(header).map((cell) => h("th", {}, cell)),
      ),
    );
  const sheet = /^sheet .*(?=, row \d+$)/.exec(group[0].location ?? "")?.[0];
  const text = [
    h("h2", {}, documentLink(source, path, nameOf(path))),
    meta(badge(source), h("span", { class: "path" }, path), sheet && place(sheet), staleMark(stale)),
    h(
      "div",
      { class: "scroller", tabindex: 0 },
      h("table", { class: header ? "" : "lines" }, head, h("tbody", {}, group.map(row))),
    ),
  ];
  return h("li", { class: "hit" }, h("div", {}, text));
}

/** @type {Finder} */
export async function lines(values, scope, signal) {
  const { q: pattern, regex, case_sensitive } = values;
  if (!pattern)
    return aside(
      t(
        "This lists and counts every line that has a text, in PDF and Office files too.",
        "列出并统计包含某段文字的每一行，PDF 和 Office 文件也不例外。",
      ),
    );
  const query = { ...scope, pattern, regex, case_sensitive, limit: PAGE };
  const find = matcherFor(values);
  /** @type {(found: Lines) => Items<string>} */
  const page = ({ results, next_cursor }) => {
    const key = (/** @type {Line} */ line) =>
      JSON.stringify([line.source, line.path, line.table_header, /^sheet .*,/.exec(line.location ?? "")?.[0]]);
    return [[...Map.groupBy(results, key).values()].map((group) => item(group, find)), next_cursor];
  };
  const found = await get("grep", query, signal);
  const [lineCount, fileCount] = [
    counted(found.total_lines, "line", "行"),
    counted(found.total_files, "file", "个文件"),
  ];
  const count =
    (found.complete ? "" : t("At least ", "至少 ")) +
    t(`${lineCount} in ${fileCount}`, `${lineCount}，分布在 ${fileCount}中`);
  announce(count);
  if (!found.results.length) return nothingFound(notices(found));
  return [
    aside(count),
    notices(found),
    paged("hits", page(found), async (cursor) => page(await get("grep", { ...query, cursor }))),
  ];
}
