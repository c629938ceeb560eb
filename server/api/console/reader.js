// A document's text, at the passage that was cited.

import { address, get } from "./api.js";
import { h } from "./dom.js";
import { fileFrame } from "./file-frame.js";
import { blocksOf, nearest } from "./marks.js";
import { build, sectionOf } from "./markup.js";
import { hasPages, thumbnail } from "./pictures.js";
import { Region, loaded } from "./region.js";
import { aside, documentLink, folded, link, list, meta, nameOf, notices, warning, when } from "./widgets.js";
import { pageOf, t, term } from "./words.js";

const VERSION_DIGITS = 12;
const PICTURE_PIXELS = 1200;

/** The changes that were made through ymem's tools, each with its diff. @param {Place} file */
const changes = ({ source, path }) =>
  loaded(async (signal) => {
    const reply = await get("document", { source, path, history: true }, signal);
    const item = (/** @type {Change} */ { at, action, agent, old_version: older, new_version: version }) =>
      meta(
        when(at),
        term(action),
        agent,
        older && version && link("compare", { source, path, older, version }, t("Compare", "对比")),
      );
    return [
      list("plain", reply.history.map(item)),
      !reply.history.length && aside(t("None", "无")),
      notices(reply, "source_unavailable", "not_all_read", "no_text", "holds_files"),
    ];
  });

/** @param {Place} file */
const outline = ({ source, path }) =>
  loaded(async (signal) => {
    const reply = await get("document", { source, path, outline: true }, signal);
    const item = (/** @type {Section} */ { heading, level, line }) =>
      h("li", { class: `level${Math.min(level, 3)}` }, link("read", { source, path, line }, heading));
    const cut = reply.notice_details.find(({ code }) => code === "outline_cut");
    return [
      h("ul", { class: "plain" }, reply.outline.map(item)),
      !reply.outline.length && aside(t("None", "无")),
      cut && aside(`${cut.shown} / ${cut.total}`),
    ];
  });

/** @type {(page: Page, session: Session) => HTMLElement} */
function sidebar(page, session) {
  const { source, path, members = [] } = page;
  /** @type {(title: string, items: Child[]) => Child} */
  const section = (title, items) => items.length > 0 && [h("h2", {}, title), list("plain", items)];
  const inside = members.map((member) => documentLink(source, member, nameOf(member)));
  return h(
    "aside",
    { "aria-label": t("About this file", "关于此文件") },
    folded(t("Outline", "目录"), () => outline(page)),
    folded(t("Changes by agents", "智能体的修改"), () => changes(page)),
    section(
      t("Files inside", "包含的文件"),
      inside.length ? [...inside, link("browse", { source, path: `${path}!` }, t("Browse them all", "浏览全部"))] : [],
    ),
    section(
      t("Linked from", "反向链接"),
      page.backlinks.map((other) => documentLink(source, other.path)),
    ),
    section(
      t("Links to", "链接到"),
      page.links.map((other) => documentLink(source, other.path)),
    ),
    session.identity.admin && h("p", {}, link("access", { source, path }, t("Who can see this?", "谁能查看此文件？"))),
  );
}

/** The text to copy: the file, the place and the version, and an address that leads there. @type {(page: Page, params: URLSearchParams) => string} */
function citation({ source, path, version }, params) {
  const lines = params.has("from") && `lines ${params.get("from")}-${params.get("to") ?? params.get("from")}`;
  const short = version.slice(0, VERSION_DIGITS);
  const link = new URL(address("read", { ...Object.fromEntries(params), version: short }), location.href);
  return `${[`${source}: ${path}`, params.get("location") ?? lines, `version ${short}`].filter(Boolean).join(", ")}\n${link}`;
}

/** @type {View} */
export function readerView(params, session) {
  const file = { source: params.get("source") ?? "", path: params.get("path") ?? "" };
  const region = new Region();
  /** @type {Element | undefined} */
  let target;
  const load = async (/** @type {AbortSignal} */ signal) => {
    const heading = params.get("heading");
    const section = heading ? await sectionOf(file, heading, signal) : undefined;
    const line = section?.line ?? params.get("line");
    const page = await get("view", { ...file, at: params.get("at"), until: params.get("until"), line }, signal);
    const article = build(page, params.get("mark")?.split("\n") ?? []);

    // The lines of another version are other text.
    const hasChanged = params.has("from") && !page.version.startsWith(params.get("version") ?? "");
    if (hasChanged) ["from", "to", "location"].forEach((name) => params.delete(name));
    const from = Number(params.get("from"));
    const cited = from ? blocksOf(article, from, Number(params.get("to") ?? from)) : [];
    cited.forEach((block) => block.classList.add("cited"));
    const marks = (hasChanged ? [] : cited).flatMap((block) => [...block.querySelectorAll("mark")]);
    target =
      nearest(article, marks, params.get("near") ?? "") ??
      cited[0] ??
      (line ? blocksOf(article, Number(line), Number(line))[0] : undefined);

    const again = link(
      "search",
      { q: params.get("near") ?? params.get("mark"), source: page.source, folder: page.path },
      t("Search it for that passage", "在此文件中重新查找"),
    );
    const changed = t(
      "This file has changed since it was cited, so the cited lines are not marked. ",
      "此文件在被引用之后有过改动，因此不再标出所引用的行。",
    );
    const warnings = [
      hasChanged && warning(changed, params.has("mark") && again),
      heading && !section && warning(t(`This file has no heading “${heading}”.`, `此文件中没有标题“${heading}”。`)),
      notices(page, "holds_files"),
    ];
    /** @type {(at: number | null, label: string) => Child} */
    const turn = (at, label) =>
      at !== null && h("p", { class: "turn" }, link("read", { ...file, at, mark: params.get("mark") }, label));
    const text = [
      turn(page.previous_offset, t("← Earlier part", "← 上一部分")),
      article,
      turn(page.next_offset, t("Later part →", "下一部分 →")),
    ];
    const picture =
      hasPages(page.source, page.path) &&
      h("span", { class: "figure" }, thumbnail(page.source, page.path, undefined, PICTURE_PIXELS));
    const body = page.total_chars ? text : picture || aside(t("There is no text to show.", "没有可显示的文字。"));
    const pageNumber = pageOf(params.get("location"));
    const options = {
      kept: { ...Object.fromEntries(params), page: pageNumber },
      hasTables: Boolean(article.querySelector("table")),
      citation: citation(page, params),
    };
    return fileFrame(
      page,
      "read",
      options,
      warnings,
      h("div", { class: "reader" }, h("div", { class: "card sheet" }, body), sidebar(page, session)),
    );
  };
  region
    .show(load)
    .then(() =>
      target?.scrollIntoView({ block: target.matches("h2, h3, h4, h5, h6") ? "start" : "center", inline: "center" }),
    );
  return region.element;
}
