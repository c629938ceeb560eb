// How far a source's indexing has got. The bar never moves back, although a scan finds more files as it goes.

import { fill, h } from "./dom.js";
import { counted, t } from "./words.js";

/** With no `share`, its end is not known. @type {(label: string, share?: number) => HTMLElement} */
const bar = (label, share) => h("label", { class: "bar" }, h("span", {}, label), h("progress", { value: share }));

export class Progress {
  element = h("div");
  /** The most files that this refresh has had to read, and the greatest share of them that was done. */
  #total = 0;
  #share = 0;

  /** @param {Source} source */
  update({ progress, doc_count, ocr_pending, embedded }) {
    const { files_to_read = 0, files_read = 0, files_to_index = 0, files_to_extract = 0 } = progress ?? {};
    const left = Math.max(files_to_read - files_read, 0) + files_to_index + files_to_extract;
    const total = progress ? Math.max(this.#total, files_to_read, left) : 0;
    // While the total still grows, a share would be too high.
    const isCounting = total > this.#total;
    this.#total = total;
    this.#share = total ? Math.max(this.#share, isCounting ? 0 : 1 - left / total) : 0;
    const soFar = counted(doc_count, "document", "份文档");
    fill(
      this.element,
      total > 0 && bar(t(`Indexing: ${soFar} so far`, `正在索引，已有 ${soFar}`), this.#share || undefined),
      ocr_pending > 0 && bar(t(`OCR, ${ocr_pending} to go`, `正在识别文字，还剩 ${ocr_pending} 个`)),
      embedded !== undefined &&
        embedded < 1 &&
        bar(`${t("Embedding", "正在生成向量")} ${Math.floor(embedded * 100)}%`, embedded),
    );
  }
}
