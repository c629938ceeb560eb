// Building blocks. Every string becomes a text node or an attribute's value, and never HTML.

import { Refusal, address } from "./api.js";
import { translated } from "./messages.js";
import { noticeText } from "./notices.js";
import { ago, language, t } from "./words.js";

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

/** @type {(children: Child[]) => (Node | string)[]} */
export const nodes = (children) =>
  children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    if (typeof child === "number") return [child.toLocaleString(language())];
    return child ? [child] : [];
  });

/** @type {<E extends Element>(element: E, attributes: Attributes, children: Child[]) => E} */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value || value === 0 || value === "") element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, attributes?: Attributes, ...children: Child[]) => HTMLElementTagNameMap[Tag]} */
export const h = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(text: Child, tone?: string) => HTMLElement} */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** @param {boolean} stale */
export const staleMark = (stale) => stale && badge(t("Stale copy", "离线副本"), "yellow");

/** @param {string} time */
export const when = (time) =>
  h("time", { datetime: time, title: new Date(time).toLocaleString(language()) }, ago(time));

/** @type {(...parts: Child[]) => HTMLElement} */
export const meta = (...parts) =>
  h(
    "p",
    { class: "meta" },
    parts.map((part) => (typeof part === "string" && part ? h("span", {}, part) : part)),
  );

/** A text with what it has between backticks as code. @param {string} text */
export const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** A sentence of the server in the reader's language. @param {string} text */
export const message = (text) => withCode(translated(text));

/** @type {(english: string, details: Coded) => HTMLElement} */
export const notice = (english, details) => h("p", { class: "notice" }, withCode(noticeText(english, details)));

/** @param {Noticed} reply */
export const notices = (reply) => reply.notices.map((english, index) => notice(english, reply.notice_details[index]));

/** @type {(title: string, advice: string, ...more: Child[]) => HTMLElement} */
export const empty = (title, advice, ...more) =>
  h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, message(advice)), more);

/** @type {(source: string, path: string, text?: Child) => HTMLElement} */
export const documentLink = (source, path, text = path) => h("a", { href: address("read", { source, path }) }, text);

/** Says something to a screen reader. @param {string} text */
export function announce(text) {
  document.getElementById("announcer")?.replaceChildren(text);
}

/** @type {(label: string, text: string) => HTMLElement} */
export function copyButton(label, text) {
  const button = h("button", { type: "button" }, label);
  button.addEventListener("click", async () => {
    // A page on plain http has no clipboard object.
    const fallBack = () => {
      const area = document.body.appendChild(h("textarea", { class: "unseen" }, text));
      area.select();
      const copied = document.execCommand("copy");
      area.remove();
      button.focus();
      return copied;
    };
    const copied = await (navigator.clipboard?.writeText(text).then(() => true, fallBack) ?? fallBack());
    button.textContent = copied ? t("Copied", "已复制") : t("Copying was refused", "复制被拒绝");
    announce(button.textContent);
    setTimeout(() => (button.textContent = label), 1500);
  });
  return button;
}

/** @param {string} text */
export const copyable = (text) =>
  h("div", { class: "copyable" }, h("pre", {}, text), copyButton(t("Copy", "复制"), text));

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** @type {(params: URLSearchParams, name: string, attributes?: Attributes) => HTMLInputElement} */
export const input = (params, name, attributes = {}) =>
  h("input", { name, value: params.get(name), autocomplete: "off", ...attributes });

/** Each choice is a value and its label. @type {(params: URLSearchParams, name: string, choices: string[][]) => HTMLElement} */
export const select = (params, name, choices) =>
  h(
    "select",
    { name },
    choices.map(([value, label]) => h("option", { value, selected: value === params.get(name) }, label ?? value)),
  );

/** A part of the page that is loaded. Only the newest load shows, and a failure says what to do. */
export class Region {
  element = h("div", { class: "region" });
  #loading = new AbortController();

  /** @param {(signal: AbortSignal) => Promise<Child>} load */
  async show(load) {
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    this.element.setAttribute("aria-busy", "true");
    if (!this.element.hasChildNodes()) this.element.append(h("p", { class: "loading" }, t("Loading…", "正在加载…")));
    const content = await load(signal).catch((error) => failure(error, () => this.show(load)));
    if (signal.aborted) return;
    this.element.replaceChildren(...nodes([content]));
    this.element.removeAttribute("aria-busy");
  }
}

/** @param {(signal: AbortSignal) => Promise<Child>} load */
export function loaded(load) {
  const region = new Region();
  region.show(load);
  return region.element;
}

/** @type {(error: Error, retry: () => void) => HTMLElement} */
function failure(error, retry) {
  const suggestions = error instanceof Refusal ? error.suggestions : [];
  const isMissing = error instanceof Refusal && error.code === "not_found";
  const advice = isMissing
    ? t("It may have been moved or deleted. Try a search.", "它可能已被移动或删除，请试试搜索。")
    : error.message;
  const list =
    suggestions.length > 0 &&
    h(
      "ul",
      { class: "plain" },
      suggestions.map(({ source, path }) => h("li", {}, documentLink(source, path))),
    );
  const title = isMissing ? t("That is not here", "找不到该内容") : t("That did not work", "操作未成功");
  return h(
    "div",
    { role: "alert" },
    empty(title, advice, list, h("button", { type: "button", onclick: retry }, t("Try again", "重试"))),
  );
}

/** A form whose results follow it as one types, and whose values are in the page's address.
 * @type {(view: string, fixed: Query, controls: Child, load: (values: Record<string, string>, signal: AbortSignal) => Promise<Child>) => [HTMLFormElement, HTMLElement]} */
export function liveForm(view, fixed, controls, load) {
  const [form, region] = [h("form", { role: "search" }, controls), new Region()];
  let [timer, shown] = [0, ""];
  /** @param {boolean} always */
  const update = (always) => {
    const values = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));
    const next = address(view, { ...fixed, ...values });
    if (form.isConnected) history.replaceState(null, "", next);
    if (always || next !== shown) region.show((signal) => load(values, signal));
    shown = next;
  };
  // An input method's unfinished letters are not the query.
  for (const name of ["input", "compositionend"]) {
    form.addEventListener(name, (event) => {
      clearTimeout(timer);
      if (!(event instanceof InputEvent && event.isComposing)) timer = setTimeout(update, 120, false);
    });
  }
  // The form stays until the next view has loaded, and must not take the address back meanwhile.
  addEventListener("hashchange", () => clearTimeout(timer), { once: true });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    update(true);
  });
  form.append(h("button", { hidden: true }));
  update(true);
  return [form, region.element];
}

/** A list that can be made longer. `page` gives the items from an offset, and the next offset if there are more.
 * @type {(className: string, first: [HTMLElement[], number | undefined], page: (offset: number) => Promise<[HTMLElement[], number | undefined]>) => Child} */
export function paged(className, [items, next], page) {
  const [list, foot] = [h("ol", { class: className }, items), new Region()];
  /** @type {(offset: number | undefined) => Child} */
  const button = (offset) => {
    const more = async (/** @type {AbortSignal} */ signal) => {
      const [added, after] = await page(offset ?? 0);
      if (signal.aborted) return null;
      list.append(...added);
      added[0]?.querySelector("a")?.focus();
      return button(after);
    };
    return (
      offset !== undefined &&
      h("button", { type: "button", class: "more", onclick: () => foot.show(more) }, t("Show more", "显示更多"))
    );
  };
  foot.element.append(...nodes([button(next)]));
  return [list, foot.element];
}
