// How many of the matching files each source, type, folder, year and tag has, as links that narrow the search.

import { address } from "./api.js";
import { h } from "./dom.js";
import { aside, folded, list } from "./widgets.js";
import { kinds, t } from "./words.js";

const SHOWN = 5;

/** Each facet's name, its title, the filters that one of its values sets, and that value's label.
 * @type {() => [keyof Facets, string, (value: string) => Values, (value: string) => string][]} */
const facets = () => [
  ["source", t("Source", "来源"), (source) => ({ source }), (source) => source],
  ["type", t("Type", "类型"), (type) => ({ type }), (type) => new Map(kinds()).get(type) ?? type],
  [
    "folder",
    t("Folder", "文件夹"),
    (folder) => ({ folder }),
    (folder) => folder.split("/").at(-1)?.replace(/!$/, "") ?? "",
  ],
  ["year", t("Year", "年份"), (year) => ({ from: `${year}-01-01`, to: `${year}-12-31` }), (year) => year],
  ["tag", t("Tag", "标签"), (tags) => ({ tags }), (tag) => `#${tag}`],
];

/** @type {(found: Found, values: Values) => HTMLElement} */
export function facetList(found, values) {
  const sections = facets().map(([name, title, filtersFor, label]) => {
    const all = found.facets?.[name] ?? [];
    const item = (/** @type {Facet} */ { value, count }) => {
      const filters = Object.entries(filtersFor(value));
      const isChosen = filters.every(([filter, own]) => values[filter] === own);
      // Choosing it again takes the filter away.
      const href = address("search", {
        ...values,
        ...Object.fromEntries(filters.map(([filter, own]) => [filter, isChosen ? "" : own])),
      });
      return h("a", { href, "aria-current": isChosen && "true" }, h("span", {}, label(value)), " ", h("b", {}, count));
    };
    const cut = found.notice_details.find(({ code, facet }) => code === "facet_cut" && facet === name);
    const rest = () => [
      list("plain", all.slice(SHOWN).map(item)),
      cut && aside(t(`The commonest ${cut.shown} of ${cut.total}`, `共 ${cut.total} 项，只列出最多的 ${cut.shown} 项`)),
    ];
    return (
      all.length > 0 &&
      h(
        "div",
        {},
        h("h2", {}, title),
        list("plain", all.slice(0, SHOWN).map(item)),
        all.length > SHOWN && folded(t("More", "更多"), rest),
      )
    );
  });
  const open = matchMedia("(min-width: 761px)").matches;
  return h(
    "details",
    { class: "facets", open },
    h("summary", {}, t("Matching files", "匹配的文件")),
    h("div", {}, sections),
  );
}
