// What every view of one file has: its name and place, the ways to look at it, and what can be done with it.

import { address, getOriginal } from "./api.js";
import { h } from "./dom.js";
import { hasDownloads } from "./health.js";
import { hasPages } from "./pictures.js";
import { announce, copyButton, message, meta, nameOf, pills, staleMark, trail, when } from "./widgets.js";
import { t } from "./words.js";

/** Gives the browser time to take the download over. */
const SAVING_MS = 60_000;

/** @type {(file: Place, problems: HTMLElement) => HTMLElement} */
function downloadButton({ source, path }, problems) {
  const label = t("Download", "下载");
  const button = h("button", { type: "button" }, label);
  button.addEventListener("click", async () => {
    if (button.textContent !== label) return;
    button.textContent = t("Downloading…", "正在下载…");
    problems.replaceChildren();
    try {
      const { bytes } = await getOriginal("file", { source, path });
      // Its address is of this page's origin, so it must never have a type that a browser would show.
      const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
      h("a", { href, download: nameOf(path) }).click();
      setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
      announce(t("Downloaded", "已下载"));
    } catch (error) {
      problems.append(h("p", { class: "notice red" }, message(error instanceof Error ? error.message : String(error))));
    }
    button.textContent = label;
  });
  return button;
}

/** `kept` is what the other ways of looking need to show the same place.
 * @type {(file: DocumentHead, view: string, options: {kept?: Query, hasTables?: boolean, citation?: string}, ...content: Child[]) => HTMLElement} */
export function fileFrame(file, view, { kept = {}, hasTables, citation }, ...content) {
  const { source, path } = file;
  document.title = `${nameOf(path)} · ymem`;
  const ways = [
    ["read", t("Text", "文字")],
    ...(hasPages(source, path) ? [["original", t("Original", "原件")]] : []),
    ...(hasTables ? [["table", t("Query its tables", "查询表格")]] : []),
  ];
  /** @type {[string, string, boolean][]} */
  const links = ways.map(([name, label]) => [
    label,
    address(name, { ...(name === "table" ? {} : kept), source, path }),
    name === view,
  ]);
  const problems = h("div", { role: "alert" });
  const buttons = [
    citation && copyButton(t("Copy citation", "复制引用"), citation),
    copyButton(t("Copy path", "复制路径"), file.open_path ?? path),
    hasDownloads(source) && downloadButton(file, problems),
  ];
  return h(
    "div",
    { class: "file" },
    trail(source, path),
    h("h1", {}, nameOf(path)),
    meta(file.open_path, when(file.updated_at), staleMark(file.stale)),
    h(
      "div",
      { class: "toolbar" },
      (links.length > 1 || view !== "read") && pills(t("Views of the file", "查看方式"), links),
      h("div", { class: "actions" }, buttons),
      problems,
    ),
    content,
  );
}
