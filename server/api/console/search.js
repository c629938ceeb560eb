// The search form, and its four ways of searching.

import { h } from "./dom.js";
import { checkbox, dayRange, field, input, liveForm, select } from "./forms.js";
import { passages, sheets } from "./hits.js";
import { lines } from "./lines.js";
import { names } from "./names.js";
import { recentEdits } from "./recent.js";
import { aside, empty } from "./widgets.js";
import { counted, kinds, t } from "./words.js";

const FILTERS = ["source", "folder", "type", "tags", "from", "to"];

/** Each way's value, its name, what to type for it, and what searches. @type {() => [string, string, string, Finder][]} */
const ways = () => [
  ["", t("Passages", "段落"), t("Search the team's folders", "搜索团队的文件夹"), passages],
  ["names", t("Names", "文件名"), t("Part of a name, pinyin, or *.dwg", "文件名的一部分、拼音，或 *.dwg"), names],
  ["lines", t("Every line", "逐行"), t("The exact text to find", "要查找的确切文字"), lines],
  ["tables", t("Tables", "表格"), t("Find a sheet to count or sum", "查找要统计的表格"), sheets],
];

/** Each control says for which ways it is, and the others hide it. @type {(params: URLSearchParams, health: Health) => HTMLElement} */
function filters(params, health) {
  const all = ["", t("All", "全部")];
  const orders = [
    ["", t("Best first", "最相关")],
    ["newest", t("Newest first", "最新")],
    ["oldest", t("Oldest first", "最早")],
  ];
  const controls = [
    field(t("Source", "来源"), select(params, "source", [all, ...health.sources.map(({ name }) => [name])])),
    field(t("Folder", "文件夹"), input(params, "folder", { placeholder: t("Name or path", "名称或路径") })),
    field(t("Type", "类型"), select(params, "type", [all, ...kinds()]), { "data-ways": "passages names lines" }),
    field(t("Tag", "标签"), input(params, "tags"), { "data-ways": "passages" }),
    field(t("From", "起始日期"), input(params, "from", { type: "date", max: "9998-12-31" })),
    field(t("To", "截止日期"), input(params, "to", { type: "date", max: "9998-12-31" })),
    field(t("Order", "排序"), select(params, "sort", orders), { "data-ways": "passages names tables" }),
    checkbox(params, "regex", t("Regular expression", "正则表达式"), { "data-ways": "lines" }),
    checkbox(params, "case_sensitive", t("Match case", "区分大小写"), { "data-ways": "lines" }),
  ];
  const open = [...params.keys()].some((name) => !["q", "way"].includes(name));
  return h("details", { open }, h("summary", {}, t("Filters", "筛选")), h("div", { class: "fields" }, controls));
}

/** @type {(health: Health, signal: AbortSignal) => Promise<Child>} */
async function welcome(health, signal) {
  if (!health.sources.length) {
    const advice = t(
      "An admin adds one with `ymem-config source add`.",
      "请管理员运行 `ymem-config source add` 添加。",
    );
    return empty(t("No folders yet", "还没有文件夹"), advice);
  }
  const hint = t(
    ". Ask in Chinese or English, and put an exact phrase in quotes. ",
    "。中英文均可，精确短语请加英文双引号。",
  );
  const keys = h("span", { class: "keys" }, t("Press / to search, and ↓ ↑ to choose.", "按 / 搜索，按 ↓ ↑ 选择。"));
  // What agents write to their memory would crowd out the team's own files.
  const folders = health.sources.filter(({ memory }) => !memory).map(({ name }) => name);
  const source = folders.length < health.sources.length && folders.join(",");
  const recent = await recentEdits({ source, limit: 8 }, signal);
  return [aside(counted(health.doc_count, "document", "份文档"), hint, keys), recent];
}

/** @type {View} */
export function searchView(params, { health }) {
  // Addresses that people have kept may name the first day as `after`.
  if (params.has("after")) params.set("from", params.get("after") ?? "");
  const label = t("Search the team's folders", "搜索团队的文件夹");
  const box = input(params, "q", {
    type: "search",
    class: "query",
    "aria-label": label,
    maxlength: 1000,
    "data-focus": true,
  });
  const chosen = ways().find(([value]) => value === params.get("way"))?.[0] ?? "";
  const choices = ways().map(([value, name]) =>
    h("label", {}, h("input", { type: "radio", name: "way", value, checked: value === chosen }), name),
  );
  const switcher = h("div", { class: "pills", role: "radiogroup", "aria-label": t("Search in", "搜索方式") }, choices);
  const options = filters(params, health);

  /** @type {(values: Values, signal: AbortSignal) => Promise<Child>} */
  const load = (values, signal) => {
    const [way, , placeholder, find] = ways().find(([value]) => value === values.way) ?? ways()[0];
    box.placeholder = placeholder;
    for (const control of options.querySelectorAll("[data-ways]")) {
      control.toggleAttribute("hidden", !control.getAttribute("data-ways")?.includes(way || "passages"));
    }
    if (!way && ["q", "sort", ...FILTERS].every((name) => !values[name].trim())) return welcome(health, signal);
    return find(
      values,
      { source: values.source, path: values.folder.trim(), type: values.type, ...dayRange(values) },
      signal,
    );
  };
  const [form, region] = liveForm("search", {}, [box, switcher, options], load);

  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const stops = [box, ...region.querySelectorAll(".hit h2 a")];
    const at = stops.findIndex((stop) => stop === event.target);
    const next = { ArrowDown: stops[at + 1], ArrowUp: stops[at - 1], Escape: at > 0 && box }[event.key];
    // While composing, the arrows choose among the input method's candidates.
    if (at < 0 || event.isComposing || !(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
  };
  return h("div", { class: "search", onkeydown }, h("h1", { class: "unseen" }, t("Search", "搜索")), form, region);
}
