// The small parts that the views share.

import { address } from "./api.js";
import { h } from "./dom.js";
import { translated } from "./messages.js";
import { noticeText } from "./notices.js";
import { ago, language, t } from "./words.js";

/** The notices that end when a source is back. */
const PASSING = ["source_unavailable", "site_missing", "cluster_missing", "cluster_behind", "key_stale"];

/** @type {(text: Child, tone?: string) => HTMLElement} */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** A region that holds anything `passing` is loaded again when a source's state changes. @param {boolean} stale */
export const staleMark = (stale) => stale && badge(t("Stale copy", "离线副本"), "yellow passing");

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

/** @type {(...text: Child[]) => HTMLElement} */
export const warning = (...text) => h("p", { class: "notice" }, text);

/** @type {(...text: Child[]) => HTMLElement} */
export const aside = (...text) => h("p", { class: "quiet" }, text);

/** @type {(english: string, details: Coded) => HTMLElement} */
export const notice = (english, details) =>
  h(
    "p",
    { class: PASSING.includes(details.code) ? "notice passing" : "notice" },
    withCode(noticeText(english, details)),
  );

/** Those with the codes in `shownOtherwise` are left to the view. @type {(reply: Noticed, ...shownOtherwise: string[]) => Child} */
export const notices = (reply, ...shownOtherwise) =>
  reply.notice_details.map(
    (details, index) => !shownOtherwise.includes(details.code) && notice(reply.notices[index], details),
  );

/** @type {(title: string, advice: string, ...more: Child[]) => HTMLElement} */
export const empty = (title, advice, ...more) =>
  h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, message(advice)), more);

/** @type {(...more: Child[]) => HTMLElement} */
export const nothingFound = (...more) =>
  empty(t("Nothing found", "没有找到"), t("Try other words, or fewer filters.", "请换个说法，或减少筛选条件。"), more);

/** @type {(view: string, query: Query, ...text: Child[]) => HTMLAnchorElement} */
export const link = (view, query, ...text) => h("a", { href: address(view, query) }, text);

/** @type {(source: string, path: string, text?: Child) => HTMLElement} */
export const documentLink = (source, path, text = path) => link("read", { source, path }, text);

/** @type {(className: string, items: Child[]) => HTMLElement} */
export const list = (className, items) =>
  h(
    "ul",
    { class: className },
    items.map((item) => item && h("li", {}, item)),
  );

/** Each link is its text, its address and whether it is the present one. @type {(label: string, links: [string, string, boolean][]) => HTMLElement} */
export const pills = (label, links) =>
  h(
    "nav",
    { class: "pills", "aria-label": label },
    links.map(([text, href, isCurrent]) => h("a", { href, "aria-current": isCurrent && "true" }, text)),
  );

/** Something that is folded away. Its content is made when it is first opened. @type {(summary: Child, content: () => Child) => HTMLDetailsElement} */
export function folded(summary, content) {
  const details = h("details", {}, h("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(h("div", {}, content())), { once: true });
  return details;
}

/** The source and each folder above `path`, as links. @type {(source: string, path: string) => HTMLElement} */
export function trail(source, path) {
  const folders = path.split("/").slice(0, -1);
  const steps = folders.map((name, index) =>
    link("browse", { source, path: folders.slice(0, index + 1).join("/") }, name.replace(/!$/, "")),
  );
  const all = [link("browse", {}, t("All sources", "全部来源")), path && link("browse", { source }, source), ...steps];
  return h("nav", { class: "folders", "aria-label": t("Folders above", "上级文件夹") }, list("", all));
}

/** @param {string} path */
export const nameOf = (path) => path.split("/").at(-1) ?? "";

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
