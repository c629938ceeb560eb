// A document, built from the server's list of elements. Only the elements named here can ever be made.

import { address, get } from "./api.js";
import { Region, badge, copyButton, documentLink, h, meta, nodes, notices, staleMark, when } from "./dom.js";
import { literally, place, t } from "./words.js";

/** @type {(keyof HTMLElementTagNameMap)[]} */
const PLAIN = [
  "p",
  "blockquote",
  "div",
  "ul",
  "ol",
  "li",
  "table",
  "thead",
  "tr",
  "th",
  "td",
  "em",
  "strong",
  "del",
  "code",
  "br",
  "hr",
];
/** One level down, below the page's own heading. @type {(keyof HTMLElementTagNameMap)[]} */
const HEADINGS = ["h2", "h3", "h4", "h5", "h6", "h6"];
const BLOCKS = "p, li, tr, h2, h3, h4, h5, h6, .line, .header";
const MAX_DEPTH = 60;

/** The element to add, and the one inside it that takes the children. @type {(opening: Opening, source: string) => HTMLElement[]} */
function element({ tag, start, url, path }, source) {
  if (tag === "a" && path) return [documentLink(source, path, "")];
  if (tag === "a" && url && /^(https?|mailto):/i.test(url))
    return [h("a", { href: url, target: "_blank", rel: "noopener noreferrer" })];
  if (tag === "a")
    return [
      h("span", { class: "unlinked", title: t("This link leads to no indexed document", "此链接未指向已索引的文档") }),
    ];
  if (tag === "image") return [h("span", { class: "image" }, t("Image: ", "图片："))];
  if (tag === "pre") return [h("pre", { tabindex: 0 })];
  if (["line", "header", "html", "place"].includes(tag)) return [h("span", { class: tag })];
  const own = h(HEADINGS[Number(/^h(\d)$/.exec(tag)?.[1]) - 1] ?? PLAIN.find((name) => name === tag) ?? "span", {
    start,
  });
  if (tag === "thead") return [own, own.appendChild(h("tr"))];
  return tag === "table" ? [h("div", { class: "scroller", tabindex: 0 }, own), own] : [own];
}

/** @type {(page: Page, words: string[]) => HTMLElement} */
function build(page, words) {
  const escaped = words.toSorted((a, b) => b.length - a.length).map(literally);
  const pattern = new RegExp(
    `(${escaped.map((word) => word.replace(/^\w/, "\\b$&").replace(/\w$/, "$&\\b")).join("|") || "(?!)"})`,
    "i",
  );
  const article = h("article", { class: "document" });
  const open = [article];
  for (const item of page.markup) {
    const parent = open[Math.min(open.length, MAX_DEPTH) - 1];
    if (item === null) open.pop();
    else if (typeof item !== "string") {
      const [outer, inner = outer] = element(item, page.source);
      inner.dataset.line = String(item.line);
      parent.append(outer);
      open.push(inner);
    } else if (parent.className === "place") parent.append(place(item));
    else parent.append(...nodes(item.split(pattern).map((part, index) => (index % 2 ? h("mark", {}, part) : part))));
  }
  return article;
}

/** Marks the blocks that have these lines, and gives the first match in them, or else the first. @type {(article: HTMLElement, from: number, to: number) => Element | undefined} */
function cite(article, from, to) {
  const lineOf = (/** @type {Element} */ block) => Number(block.getAttribute("data-line"));
  const blocks = [...article.querySelectorAll(BLOCKS)].filter((block) => !block.querySelector("p"));
  const start = Math.max(
    blocks.findLastIndex((block) => lineOf(block) <= from),
    0,
  );
  const cited = blocks.slice(start).filter((block) => lineOf(block) <= to);
  cited.forEach((block) => block.classList.add("cited"));
  return cited.map((block) => block.querySelector("mark")).find(Boolean) ?? cited[0];
}

/** @param {URLSearchParams} params */
export function readerView(params) {
  const [from, to] = [Number(params.get("from")), Number(params.get("to") ?? params.get("from"))];
  const region = new Region();
  /** @type {Element | undefined} */
  let target;
  const load = async (/** @type {AbortSignal} */ signal) => {
    const page = await get(
      "view",
      { source: params.get("source"), path: params.get("path"), at: params.get("at") },
      signal,
    );
    const { source, path } = page;
    const article = build(page, params.get("mark")?.split("\n").filter(Boolean) ?? []);
    target = from ? cite(article, from, to) : undefined;
    const name = path.split("/").at(-1);
    document.title = `${name} · ymem`;
    const where = params.get("location") ?? (from ? `lines ${from}-${to}` : "");
    const citation = [`${source}: ${path}`, where, `version ${page.version.slice(0, 12)}`].filter(Boolean).join(", ");
    /** @type {(at: number | null, label: string) => Child} */
    const turn = (at, label) =>
      at !== null && h("p", { class: "turn" }, h("a", { href: address("read", { source, path, at }) }, label));
    /** @type {(title: string, links: {path: string}[]) => Child} */
    const list = (title, links) => [
      h("h2", {}, title),
      links.length
        ? h(
            "ul",
            { class: "plain" },
            links.map((link) => h("li", {}, documentLink(source, link.path))),
          )
        : h("p", { class: "quiet" }, t("None", "无")),
    ];
    const actions = [
      copyButton(t("Copy citation", "复制引用"), `${citation}\n${location.href}`),
      copyButton(t("Copy path", "复制路径"), page.open_path ?? path),
    ];
    return h(
      "div",
      { class: "reader" },
      h(
        "div",
        { class: "heading" },
        h("h1", {}, name),
        meta(badge(source), page.open_path ?? path, when(page.updated_at), staleMark(page.stale)),
        notices(page),
      ),
      h(
        "div",
        { class: "card sheet" },
        turn(page.previous_offset, t("← Earlier part", "← 上一部分")),
        article,
        turn(page.next_offset, t("Later part →", "下一部分 →")),
      ),
      h(
        "aside",
        {},
        h("div", { class: "actions" }, actions),
        list(t("Linked from", "反向链接"), page.backlinks),
        list(t("Links to", "链接到"), page.links),
      ),
    );
  };
  region.show(load).then(() => target?.scrollIntoView({ block: "center" }));
  return region.element;
}
