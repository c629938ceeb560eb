// Files and folders of any kind, by their names.

import { get } from "./api.js";
import { h } from "./dom.js";
import { advice } from "./hits.js";
import { marked, matcher } from "./marks.js";
import { hasPages, thumbnail } from "./pictures.js";
import { paged } from "./region.js";
import {
  announce,
  aside,
  badge,
  documentLink,
  folded,
  link,
  list,
  meta,
  nameOf,
  nothingFound,
  staleMark,
} from "./widgets.js";
import { counted, day, identicalCopies, kinds, size } from "./words.js";

const PAGE = 30;

/** @type {(entry: FileEntry, words: string[]) => HTMLElement} */
function item({ source, path, kind, size: bytes, updated_at, stale, copies, also_at }, words) {
  const name = marked(nameOf(path), matcher(words, nameOf(path)));
  const folder = path.split("/").slice(0, -1).join("/");
  const others = () =>
    list(
      "plain",
      also_at.map((copy) => meta(documentLink(copy.source, copy.path), badge(copy.source))),
    );
  const text = [
    h("h2", {}, kind === "folder" ? link("browse", { source, path }, name, "/") : documentLink(source, path, name)),
    meta(
      badge(source),
      folder && link("browse", { source, path: folder }, folder),
      new Map(kinds()).get(kind),
      size(bytes),
      h("time", { datetime: updated_at }, day(updated_at)),
      staleMark(stale),
    ),
    copies > 0 && folded(identicalCopies(copies), others),
  ];
  return h(
    "li",
    { class: "hit" },
    h("div", {}, text),
    hasPages(source, path) && !stale && h("span", { class: "preview" }, thumbnail(source, path)),
  );
}

/** @type {Finder} */
export async function names(values, scope, signal) {
  const query = { ...scope, name: values.q, sort: values.sort, limit: PAGE };
  const words = values.q.split(/[\s*?]+/);
  /** @type {(files: Files) => Items<number>} */
  const page = ({ results, next_offset }) => [results.map((entry) => item(entry, words)), next_offset];
  const files = await get("find", query, signal);
  const count = counted(files.total, "name", "个文件或文件夹");
  announce(count);
  if (!files.total) return nothingFound(advice(files, values));
  return [
    aside(count),
    advice(files, values),
    paged("hits", page(files), async (offset) => page(await get("find", { ...query, offset }))),
  ];
}
