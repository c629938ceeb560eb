// What has changed between two files, or two versions of one.

import { get } from "./api.js";
import { h } from "./dom.js";
import { fileFrame } from "./file-frame.js";
import { extensible, loaded } from "./region.js";
import { documentLink, meta, notices } from "./widgets.js";
import { t } from "./words.js";

/** A line with the part marked in which it differs from `other`. @type {(line: string, other?: string) => Child} */
function changedPart(line, other) {
  const own = [...line];
  const others = [...(other ?? "")];
  const shared = (/** @type {string[]} */ one, /** @type {string[]} */ two) =>
    [...one, null].findIndex((character, at) => character !== two[at]);
  let start = shared(own, others);
  let end = own.length - shared(own.slice(start).reverse(), others.slice(start).reverse());
  if (other === undefined || end - start === own.length) return line;
  // A number or a word is marked whole.
  while (start > 0 && /\w/.test(own[start - 1])) start--;
  while (end < own.length && /\w/.test(own[end])) end++;
  return [own.slice(0, start).join(""), h("mark", {}, own.slice(start, end).join("")), own.slice(end).join("")];
}

/** The rows for some lines of a unified diff. @param {string[]} lines */
function rows(lines) {
  /** The line that has taken this one's place, or given it up, if as many were added as were removed. @param {number} at */
  const partner = (at) => {
    let start = at;
    let end = at;
    while (/^[-+]/.test(lines[start - 1] ?? "")) start--;
    while (/^[-+]/.test(lines[end] ?? "")) end++;
    const half = (end - start) / 2;
    const isEven = lines[start + half - 1]?.startsWith("-") && lines[start + half]?.startsWith("+");
    return isEven ? lines[at < start + half ? at + half : at - half].slice(1) : undefined;
  };
  return lines.map((line, at) => {
    const start = /^@@ -\S+ \+(\d+)/.exec(line)?.[1];
    if (start) return h("div", { class: "hunk" }, t(`From line ${start}`, `从第 ${start} 行起`));
    if (line.startsWith("-")) return h("del", {}, changedPart(line.slice(1), partner(at)));
    if (line.startsWith("+")) return h("ins", {}, changedPart(line.slice(1), partner(at)));
    return h("div", {}, line.slice(1));
  });
}

/** @type {View} */
export const compareView = (params) =>
  loaded(async (signal) => {
    const { source, path, older, version } = Object.fromEntries(params);
    const query = { source, path, version, compare: older };
    let unfinished = "";
    /** The server cuts its pages within a line. @type {(reply: Routes["document"], skipped: number) => Items<number>} */
    const page = (reply, skipped) => {
      const lines = (unfinished + reply.diff).split("\n").slice(skipped);
      unfinished = lines.pop() ?? "";
      const next = reply.notice_details.find(({ code }) => code === "diff_cut")?.next_offset;
      return [rows(lines.filter((line) => !line.startsWith("\\"))), next];
    };
    const first = await get("document", query, signal);
    const holder = h("div", { class: "card diff" });
    const more = extensible(holder, page(first, 2), async (offset) =>
      page(await get("document", { ...query, offset }), 0),
    );
    const legend = [
      meta(
        h("del", {}, t("Before", "之前")),
        version ? t("The version that this change replaced", "被此次修改替换的版本") : documentLink(source, older),
      ),
      meta(h("ins", {}, t("After", "之后")), documentLink(source, path)),
    ];
    return fileFrame(
      first,
      "compare",
      {},
      h("div", { class: "legend" }, legend),
      notices(first, "diff_cut", "kept_version"),
      first.diff && [holder, more],
    );
  });
