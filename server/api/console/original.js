// A page of a PDF, or a picture, as it is on its source.

import { address, get, getOriginal } from "./api.js";
import { h } from "./dom.js";
import { fileFrame } from "./file-frame.js";
import { image } from "./pictures.js";
import { loaded } from "./region.js";
import { aside, link, nameOf } from "./widgets.js";
import { t } from "./words.js";

const PIXELS = 1800;
/** Marking a scan needs OCR. If it takes longer than this, the page is first shown without marks. */
const MARKING_MS = 1500;

/** @type {(kept: Query, page: number, pages: number) => HTMLElement} */
function pager(kept, page, pages) {
  const number = h("input", {
    type: "number",
    min: 1,
    max: pages,
    value: page,
    required: true,
    "aria-label": t("Page", "页码"),
  });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = address("original", { ...kept, page: number.value });
  };
  /** @type {(to: number, label: string) => HTMLElement} */
  const step = (to, label) => (to >= 1 && to <= pages ? link("original", { ...kept, page: to }, label) : h("span"));
  return h(
    "form",
    { class: "pager", onsubmit },
    step(page - 1, t("← Previous", "← 上一页")),
    h("span", {}, number, ` / ${pages}`),
    step(page + 1, t("Next →", "下一页 →")),
  );
}

/** @type {(kept: Values, signal: AbortSignal) => Promise<Child>} */
async function drawn(kept, signal) {
  const { source, path } = kept;
  const page = Number(kept.page) || 1;
  const query = { source, path, page, size: PIXELS };
  const description = t(`Page ${page} of ${nameOf(path)}`, `${nameOf(path)} 的第 ${page} 页`);
  const withMarks = getOriginal(
    "page",
    { ...query, mark: kept.mark?.replaceAll(/[,，]/g, "").replaceAll("\n", ",") },
    signal,
  );
  const isSlow = new Promise((resolve) => kept.mark && setTimeout(resolve, MARKING_MS));
  const quick = await Promise.race([withMarks, isSlow.then(() => undefined)]);
  const { bytes, pages } = quick ?? (await getOriginal("page", query, signal));
  const sheet = h("div", { class: "paper" }, image(bytes, description));
  const status = h(
    "div",
    { role: "status" },
    !quick && aside(t("Looking for the words on this page…", "正在页面上查找这些词…")),
  );
  if (!quick) {
    const swap = (/** @type {{bytes: Blob}} */ marked) => sheet.replaceChildren(image(marked.bytes, description));
    const fail = () => aside(t("The words could not be marked.", "未能标出这些词。"));
    withMarks.then(swap, fail).then((problem) => status.replaceChildren(problem ?? ""));
  }
  return [pages > 1 && pager(kept, page, pages), status, sheet];
}

/** @type {View} */
export const originalView = (params) =>
  loaded(async (signal) => {
    const kept = Object.fromEntries(params);
    const file = await get("document", { source: kept.source, path: kept.path, limit: 1 }, signal);
    return fileFrame(
      file,
      "original",
      { kept },
      loaded((signal) => drawn(kept, signal)),
    );
  });
