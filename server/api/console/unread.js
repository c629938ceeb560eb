// What of a source was not read: the files that could not be, and the names that are passed over on purpose.

import { get } from "./api.js";
import { h } from "./dom.js";
import { problemText } from "./notices.js";
import { loaded, paged } from "./region.js";
import { documentLink, folded, list, message, meta, withCode } from "./widgets.js";
import { counted, t } from "./words.js";

/** @param {string} source */
const skippedList = (source) =>
  loaded(async (signal) => {
    const item = (/** @type {Skipped} */ { path, reason, problem }) =>
      h("li", {}, documentLink(source, path), meta(h("span", {}, withCode(problemText(reason, problem)))));
    /** @type {(files: Routes["skipped"]) => Items<number>} */
    const page = ({ results, next_offset }) => [results.map(item), next_offset];
    return paged("rows", page(await get("skipped", { source }, signal)), async (offset) =>
      page(await get("skipped", { source, offset })),
    );
  });

/** @param {Source} source */
export function unread({ name, skipped_count, ignored }) {
  const ignoredCount = ignored.reduce((sum, { count }) => sum + count, 0);
  const reasons = () =>
    list(
      "rows",
      ignored.map(({ reason, count }) =>
        h("div", { class: "spread" }, h("span", {}, message(reason)), h("b", {}, count)),
      ),
    );
  return [
    skipped_count > 0 &&
      folded(
        t(`${counted(skipped_count, "file", "")} not read, or not in full`, `${skipped_count} 个文件未读取或未读全`),
        () => skippedList(name),
      ),
    ignoredCount > 0 &&
      folded(
        t(`${counted(ignoredCount, "name", "")} ignored on purpose`, `${ignoredCount} 个文件或文件夹按规则忽略`),
        reasons,
      ),
  ];
}
