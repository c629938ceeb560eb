// Lists of records: all, the archived ones, and the profile.

import { get } from "./api.js";
import { h } from "./dom.js";
import { field, input, liveForm, select } from "./forms.js";
import { recordList, recordRow } from "./record.js";
import { loaded, paged } from "./region.js";
import { aside, empty, notices } from "./widgets.js";
import { counted, t, term } from "./words.js";

const PAGE = 20;
/** Matches for words come in one page. */
const MOST_MATCHES = 100;

/** @type {(source: string, filters: Query, signal: AbortSignal) => Promise<Child>} */
async function matching(source, filters, signal) {
  const list = !filters.q;
  const query = { ...filters, source, list, limit: list ? PAGE : MOST_MATCHES, peek: true };
  /** @type {(recalled: Recalled) => Items<number>} */
  const page = ({ results, next_offset }) => [results.map((record) => recordRow(source, record)), next_offset];
  const found = await get("memory/recall", query, signal);
  if (!found.results.length && filters.archived) {
    return empty(
      t("Nothing is archived", "没有已归档的记录"),
      t("Agents archive a record with the `revise` tool.", "智能体可用 `revise` 工具归档记录。"),
    );
  }
  if (!found.results.length)
    return empty(
      t("No such records", "没有符合条件的记录"),
      t("Try other words, or fewer filters.", "请换个说法，或减少筛选条件。"),
    );
  const cut = found.results.length === MOST_MATCHES && t("The best ", "最相关的 ");
  return [
    aside(cut, counted(found.total ?? found.results.length, "record", "条记录")),
    notices(found, "unresolved_conflict"),
    paged("rows card", page(found), async (offset) => page(await get("memory/recall", { ...query, offset }))),
  ];
}

/** @type {MemoryTab} */
export const records = (source, params) =>
  loaded(async (signal) => {
    const entity = params.get("entity");
    if (entity)
      return [h("h2", {}, t(`About “${entity}”`, `关于“${entity}”`)), await matching(source, { entity }, signal)];
    const { stats } = await get("memory/organize", { source, action: "stats" }, signal);
    const choices = (/** @type {Counts} */ counts) => [
      ["", t("All", "全部")],
      ...Object.keys(counts)
        .filter(isFilter)
        .map((name) => [name, term(name)]),
    ];
    const controls = [
      field(t("Words", "关键词"), input(params, "q", { type: "search" })),
      field(t("Type", "类型"), select(params, "type", choices(stats.by_type))),
      field(t("Scope, with global", "范围（含全局）"), select(params, "scope", choices(stats.by_scope))),
      field(t("Tag", "标签"), input(params, "tags")),
    ];
    const load = (/** @type {Values} */ values, /** @type {AbortSignal} */ signal) =>
      matching(source, { ...values, q: values.q.trim() }, signal);
    return liveForm("memory", { source, tab: "records" }, h("div", { class: "fields" }, controls), load);
  });

/** A value with a comma would be read as two. @param {string} value */
export const isFilter = (value) => !/[,，]|^$/.test(value);

/** @type {MemoryTab} */
export const archive = (source) => loaded((signal) => matching(source, { archived: true }, signal));

/** @type {MemoryTab} */
export function profile(source) {
  return loaded(async (signal) => {
    const kinds = [
      ["profile", t("Profile", "用户画像")],
      ["context", t("Current context", "当前情境")],
      ["bound", t("Boundaries", "边界")],
      ["pref", t("Preferences", "偏好")],
      ["commit", t("Commitments", "承诺")],
      ["experience", t("Experience", "经验")],
    ];
    const section = async (/** @type {string[]} */ [type, title]) => {
      const { results, total = 0 } = await get(
        "memory/recall",
        { source, type, list: true, limit: MOST_MATCHES },
        signal,
      );
      const cut =
        total > results.length &&
        aside(t(`The newest ${results.length} of ${total}`, `共 ${total} 条，只显示最新的 ${results.length} 条`));
      return results.length > 0 && h("section", {}, h("h2", {}, title), recordList(source, results), cut);
    };
    const sections = await Promise.all(kinds.map(section));
    const advice = t(
      "A profile is private to its agent. Take that agent's identity at the top of the page, or ask an admin for a grant.",
      "画像属于各智能体私有。请在页面顶部切换为该智能体的身份，或请管理员授权。",
    );
    return sections.some(Boolean) ? sections : empty(t("No profile that you may read", "没有你可查看的画像"), advice);
  });
}
