// Parts of the page that are loaded, and lists that grow.

import { Refusal } from "./api.js";
import { fill, h } from "./dom.js";
import { documentLink, empty, list } from "./widgets.js";
import { t } from "./words.js";

/** @typedef {(signal: AbortSignal) => Promise<Child>} Load */

/** Only the newest load shows, and a failure says what to do. */
export class Region {
  element = h("div", { class: "region" });
  #loading = new AbortController();
  /** @type {Load | undefined} */
  #last;

  constructor() {
    this.element.addEventListener("outdated", () => this.#last && this.show(this.#last));
  }

  /** @param {Load} load */
  async show(load) {
    this.abort();
    this.#last = load;
    const { signal } = this.#loading;
    this.element.setAttribute("aria-busy", "true");
    if (!this.element.hasChildNodes()) this.element.append(h("p", { class: "loading" }, t("Loading…", "正在加载…")));
    const content = await load(signal).catch((error) => failure(error, () => this.show(load)));
    if (!signal.aborted) this.put(content);
  }

  /** @param {Child} content */
  put(content) {
    this.abort();
    fill(this.element, content);
    this.element.removeAttribute("aria-busy");
  }

  abort() {
    this.#loading.abort();
    this.#loading = new AbortController();
  }
}

/** @param {Load} load */
export function loaded(load) {
  const region = new Region();
  region.show(load);
  return region.element;
}

/** Loads again whatever says that a source is away. */
export function reloadOutdated() {
  const regions = new Set([...document.querySelectorAll(".passing")].map((mark) => mark.closest(".region")));
  regions.forEach((region) => region?.dispatchEvent(new Event("outdated")));
}

/** @type {(error: Error, retry: () => void) => HTMLElement} */
function failure(error, retry) {
  const { code = "", suggestions = [] } = error instanceof Refusal ? error : {};
  const isMissing = code === "not_found";
  const isAway = code === "source_unavailable";
  const advice = isMissing
    ? t(
        "It may have been moved or deleted, or it is not for you. Try a search.",
        "它可能已被移动或删除，或者你无权查看。请试试搜索。",
      )
    : error.message;
  const others =
    suggestions.length > 0 &&
    list(
      "plain",
      suggestions.map(({ source, path }) => documentLink(source, path)),
    );
  const usual = isMissing ? t("That is not here", "找不到该内容") : t("That did not work", "操作未成功");
  const title = isAway ? t("The source is away", "来源暂时不可用") : usual;
  const again = h("button", { type: "button", onclick: retry }, t("Try again", "重试"));
  return h("div", { role: "alert", class: isAway && "passing" }, empty(title, advice, others, again));
}

/** Adds a button that makes `holder` longer. `page` gives the items from a place, and the next place if there are more.
 * @type {<At>(holder: HTMLElement, first: Items<At>, page: (at: At) => Promise<Items<At>>) => HTMLElement} */
export function extensible(holder, [items, next], page) {
  const foot = new Region();
  /** @type {(at: typeof next) => Child} */
  const button = (at) => {
    if (at === undefined || at === null) return null;
    const more = async (/** @type {AbortSignal} */ signal) => {
      const [added, after] = await page(at);
      if (signal.aborted) return null;
      holder.append(...added);
      // The button is about to go, so the focus moves to what it has added.
      const first = added[0]?.querySelector("a") ?? added[0];
      if (first?.tabIndex < 0) first.tabIndex = -1;
      first?.focus();
      return button(after);
    };
    return h("button", { type: "button", class: "more", onclick: () => foot.show(more) }, t("Show more", "显示更多"));
  };
  holder.append(...items);
  foot.put(button(next));
  return foot.element;
}

/** @type {<At>(className: string, first: Items<At>, page: (at: At) => Promise<Items<At>>) => Child} */
export function paged(className, first, page) {
  const holder = h("ol", { class: className });
  return [holder, extensible(holder, first, page)];
}
