// A document, built from the server's list of elements. Only the elements named here can ever be made.

import { get } from "./api.js";
import { h, nodes } from "./dom.js";
import { marked, matcher, squashed } from "./marks.js";
import { hasPages, thumbnail } from "./pictures.js";
import { loaded } from "./region.js";
import { documentLink, folded, link, nameOf, notices } from "./widgets.js";
import { place, t } from "./words.js";

/** @type {(keyof HTMLElementTagNameMap)[]} */
const PLAIN = ["p", "blockquote", "div", "ul", "ol", "li", "th", "td", "em", "strong", "del", "code", "br", "hr"];
/** One level down, below the page's own heading. @type {(keyof HTMLElementTagNameMap)[]} */
const HEADINGS = ["h2", "h3", "h4", "h5", "h6", "h6"];
const MAX_DEPTH = 60;
const EMBEDDED_PIXELS = 1200;

/** The section that a link's `#fragment` names, by its heading or by a slug of that.
 * @type {(file: Place, fragment: string, signal: AbortSignal) => Promise<Section | undefined>} */
export async function sectionOf({ source, path }, fragment, signal) {
  const { outline } = await get("document", { source, path, outline: true }, signal);
  const isNamed = (/** @type {string} */ name) => outline.filter(({ heading }) => squashed(heading) === squashed(name));
  // A slug tells equal headings apart by a number.
  const [, name = "", repeat] = /^(.*)-(\d+)$/.exec(fragment) ?? [];
  return isNamed(fragment)[0] ?? isNamed(name)[Number(repeat)];
}

/** A note or a section of one, inside another. @type {(file: Place, fragment?: string) => HTMLElement} */
const embeddedNote = (file, fragment) =>
  loaded(async (signal) => {
    const section = fragment ? await sectionOf(file, fragment, signal) : undefined;
    const page = await get("view", { ...file, line: section?.line }, signal);
    const article = build(page, []);
    const blocks = [...article.children].filter(
      (block) => Number(block.getAttribute("data-line")) >= (section?.line ?? 0),
    );
    const isNext = (/** @type {Element} */ block, /** @type {number} */ index) =>
      index > 0 && /^H\d$/.test(block.tagName) && block.tagName <= blocks[0].tagName;
    const end = section ? blocks.findIndex(isNext) : -1;
    return [
      notices(page),
      blocks.slice(0, end < 0 ? undefined : end),
      h("p", {}, link("read", { ...file, heading: fragment }, t("Open it", "打开"))),
    ];
  });

/** @type {(opening: Opening, source: string) => HTMLElement[]} */
function embed({ path, url, fragment }, source) {
  const caption = h("span", { class: "caption" });
  if (path && hasPages(source, path)) {
    const picture = thumbnail(source, path, undefined, EMBEDDED_PIXELS);
    return [
      h(
        "span",
        { class: "figure" },
        link("original", { source, path }, picture, h("span", { class: "unseen" }, nameOf(path))),
        caption,
      ),
      caption,
    ];
  }
  if (path && /\.(md|markdown|txt)$/i.test(path)) {
    const details = folded([t("Embedded: ", "嵌入："), caption], () => embeddedNote({ source, path }, fragment));
    details.className = "embed";
    return [details, caption];
  }
  // A picture on the web is never loaded, since that would tell its server who reads the note.
  const holder = path ? documentLink(source, path, "") : url && isWebAddress(url) ? outward(url) : h("span");
  holder.append(t("Image: ", "图片："));
  return [h("span", { class: "image" }, holder), holder];
}

/** @param {string} url */
const isWebAddress = (url) => /^(https?|mailto):/i.test(url);

/** @param {string} url */
const outward = (url) => h("a", { href: url, target: "_blank", rel: "noopener noreferrer" });

/** @type {(opening: Opening, page: Page) => HTMLElement} */
function anchor({ url, path, fragment }, page) {
  if (path || fragment) return link("read", { source: page.source, path: path ?? page.path, heading: fragment });
  if (url && isWebAddress(url)) return outward(url);
  return h("span", {
    class: "unlinked",
    title: t("This link leads to no indexed document", "此链接未指向已索引的文档"),
  });
}

/** A row of a sheet starts with its number. @type {(number: number | undefined, line: number) => HTMLElement} */
const row = (number, line) =>
  h("tr", { "data-line": line }, number !== undefined && h("th", { scope: "row", class: "number" }, String(number)));

/** The element to add, and the one inside it that takes the children. @type {(opening: Opening, page: Page) => HTMLElement[]} */
function element(opening, page) {
  const { tag, start, line } = opening;
  if (tag === "a") return [anchor(opening, page)];
  if (tag === "image") return embed(opening, page.source);
  if (tag === "pre") return [h("pre", { tabindex: 0 })];
  if (tag === "tr") return [row(start, line)];
  if (["line", "header", "html", "place"].includes(tag)) return [h("span", { class: tag })];
  if (tag === "thead" || tag === "table") {
    const inner = tag === "thead" ? row(start, line) : h("table");
    return [tag === "thead" ? h("thead", {}, inner) : h("div", { class: "scroller", tabindex: 0 }, inner), inner];
  }
  return [h(HEADINGS[Number(/^h(\d)$/.exec(tag)?.[1]) - 1] ?? PLAIN.find((name) => name === tag) ?? "span", { start })];
}

/** A row shows its number itself. @type {(marker: HTMLElement, name: string) => void} */
function nameThePlace(marker, name) {
  marker.append(place(name));
  marker.hidden = /^row \d+$/.test(name);
}

/** @type {(page: Page, words: string[]) => HTMLElement} */
export function build(page, words) {
  const find = matcher(words, page.content);
  const article = h("article", { class: "document" });
  /** @type {HTMLElement[]} */
  const open = [article];
  for (const item of page.markup) {
    const parent = open[Math.min(open.length, MAX_DEPTH) - 1];
    if (item === null) open.pop();
    else if (typeof item !== "string") {
      const [outer, inner = outer] = element(item, page);
      outer.dataset.line = String(item.line);
      parent.append(outer);
      open.push(inner);
    } else if (parent.className === "place") nameThePlace(parent, item);
    else parent.append(...nodes(marked(item, find)));
  }
  return article;
}
