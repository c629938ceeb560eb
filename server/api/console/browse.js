// The folders of the sources, and what is in each.

import { address, get } from "./api.js";
import { h } from "./dom.js";
import { checkbox, field, input, liveForm, select } from "./forms.js";
import { hasDownloads } from "./health.js";
import { longList } from "./long-list.js";
import { hasPages, thumbnail } from "./pictures.js";
import { loaded } from "./region.js";
import { stateBadge } from "./sources.js";
import { aside, empty, link, list, meta, nameOf, trail } from "./widgets.js";
import { counted, day, language, size, t } from "./words.js";

const REQUEST_ENTRIES = 10_000;
const MAX_ENTRIES = 100_000;
const ROW = { height: 44 };
const TILE = { height: 190, width: 150 };

/** @typedef {{name: string, path: string, isFolder: boolean, size: number, time: number}} Entry */

/** The whole folder is fetched, so that sorting and narrowing need no server.
 * @type {(folder: Place, signal: AbortSignal) => Promise<{entries: Entry[], isCut: boolean, source: Source}>} */
async function fetchFolder(folder, signal) {
  /** @type {Entry[]} */
  const entries = [];
  for (let offset = 0; ;) {
    const { folders, files, next_offset, sources } = await get(
      "sources",
      { ...folder, offset, limit: REQUEST_ENTRIES },
      signal,
    );
    folders.forEach((path) => entries.push({ name: nameOf(path), path, isFolder: true, size: 0, time: 0 }));
    files.forEach(({ path, size, updated_at }) =>
      entries.push({ name: nameOf(path), path, isFolder: false, size, time: Date.parse(updated_at) }),
    );
    if (!next_offset || entries.length >= MAX_ENTRIES)
      return { entries, isCut: Boolean(next_offset), source: sources[0] };
    offset = next_offset;
  }
}

/** `entries` are in the order of their names. Folders stay first. @type {(entries: Entry[], order: string) => Entry[]} */
function sorted(entries, order) {
  /** @type {Record<string, ((one: Entry, other: Entry) => number) | undefined>} */
  const orders = {
    newest: (one, other) => other.time - one.time,
    oldest: (one, other) => one.time - other.time,
    largest: (one, other) => other.size - one.size,
    type: (one, other) => Number(extension(one) > extension(other)) - Number(extension(one) < extension(other)),
  };
  const byName = order === "reverse" ? entries.toReversed() : entries;
  return byName.toSorted(
    (one, other) => Number(other.isFolder) - Number(one.isFolder) || (orders[order]?.(one, other) ?? 0),
  );
}

/** @param {Entry} entry */
const extension = ({ name, isFolder }) => (isFolder ? "" : (/\.([^.]+)$/.exec(name)?.[1].toLowerCase() ?? ""));

/** @type {(source: string, entry: Entry, isTile: boolean) => HTMLElement} */
function item(source, entry, isTile) {
  const { name, path, isFolder } = entry;
  const sign = h(
    "span",
    { class: isFolder ? "sign folder" : "sign", "aria-hidden": "true" },
    extension(entry).slice(0, 4),
  );
  const picture = isTile && !isFolder && hasPages(source, path) ? thumbnail(source, path) : sign;
  // The sign stays until a picture takes its place.
  if (picture !== sign) picture.append(sign);
  const facts = isFolder
    ? h("span", { class: "unseen" }, t("Folder", "文件夹"))
    : [h("span", { class: "quiet" }, day(entry.time)), h("span", { class: "quiet" }, size(entry.size))];
  return h(
    "a",
    { class: isTile ? "tile" : "entry", href: address(isFolder ? "browse" : "read", { source, path }), title: name },
    picture,
    h("span", { class: "name" }, name),
    facts,
  );
}

/** @type {(params: URLSearchParams, folder: Place, signal: AbortSignal) => Promise<Child>} */
async function contents(params, folder, signal) {
  const { entries, isCut, source } = await fetchFolder(folder, signal);
  const collator = new Intl.Collator(language(), { numeric: true });
  entries.sort((one, other) => collator.compare(one.name, other.name));
  const orders = [
    ["", t("Name, A to Z", "名称升序")],
    ["reverse", t("Name, Z to A", "名称降序")],
    ["newest", t("Newest first", "最新")],
    ["oldest", t("Oldest first", "最早")],
    ["largest", t("Largest first", "最大")],
    ["type", t("Type", "类型")],
  ];
  const controls = [
    field(t("Name has", "名称包含"), input(params, "has", { type: "search" })),
    field(t("Order", "排序"), select(params, "sort", orders)),
    hasDownloads(folder.source) && checkbox(params, "tiles", t("Thumbnails", "缩略图")),
  ];
  const form = liveForm("browse", folder, h("div", { class: "fields" }, controls), async ({ has, sort, tiles }) => {
    const part = has.trim().toLowerCase();
    const shown = sorted(
      entries.filter(({ name }) => name.toLowerCase().includes(part)),
      sort,
    );
    if (!shown.length)
      return empty(
        t("Nothing is here", "这里没有内容"),
        t("Hidden and excluded files are not listed.", "隐藏和被排除的文件不会列出。"),
      );
    const folders = shown.filter(({ isFolder }) => isFolder).length;
    const count = aside(
      counted(folders, "folder", "个文件夹"),
      t(", ", "，"),
      counted(shown.length - folders, "file", "个文件"),
    );
    return [
      count,
      h(
        "div",
        { class: "card" },
        longList(shown.length, tiles ? TILE : ROW, (index) => item(folder.source, shown[index], Boolean(tiles))),
      ),
    ];
  });
  const away = t(
    "This source is away, so this is the folder as it was last seen.",
    "此来源暂时不可用，这里显示的是最后一次看到的内容。",
  );
  const cut = t(
    `Only the first ${entries.length} entries are listed. Search by name for the others.`,
    `只列出了前 ${entries.length} 项，其余请按文件名搜索。`,
  );
  return [
    source.state === "offline" && h("p", { class: "notice passing" }, away),
    source.indexing &&
      h(
        "p",
        { class: "notice" },
        t("This source is still being indexed, so files may be missing.", "此来源仍在索引，可能缺少部分文件。"),
      ),
    isCut && h("p", { class: "notice" }, cut),
    form,
  ];
}

/** @type {View} */
export function browseView(params, { health }) {
  const source = params.get("source");
  if (!source) {
    const row = (/** @type {Source} */ own) => [
      h(
        "div",
        { class: "spread" },
        h("h2", {}, link("browse", { source: own.name }, own.name)),
        own.state !== "online" && stateBadge(own),
      ),
      meta(own.description, counted(own.file_count, "file", "个文件")),
    ];
    const none = empty(
      t("No folders yet", "还没有文件夹"),
      t("An admin adds one with `ymem-config source add`.", "请管理员运行 `ymem-config source add` 添加。"),
    );
    return [
      h("h1", {}, t("Browse", "浏览")),
      health.sources.length ? list("rows card", health.sources.map(row)) : none,
    ];
  }
  const path = params.get("path") ?? "";
  const heading = h("h1", {}, nameOf(path).replace(/!$/, "") || source);
  const search = link("search", { source, folder: path }, t("Search in here", "在此处搜索"));
  return [
    trail(source, path),
    h("div", { class: "spread" }, heading, search),
    loaded((signal) => contents(params, { source, path }, signal)),
  ];
}
