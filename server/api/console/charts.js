// Bars and columns. Each also says its figures in text.

import { h } from "./dom.js";
import { folded } from "./widgets.js";
import { counted, t } from "./words.js";

const BARS = 6;
const DAYS = 30;

/** @type {(property: "width" | "height", share: number) => HTMLElement} */
function fill(property, share) {
  const part = h("span", { class: "fill" });
  part.style[property] = `${share * 100}%`;
  return part;
}

/** @type {(title: string, counts: Counts, label: (name: string) => Child) => HTMLElement} */
export function bars(title, counts, label) {
  const rows = Object.entries(counts).sort((one, other) => other[1] - one[1]);
  const row = (/** @type {[string, number]} */ [name, count]) =>
    h(
      "li",
      {},
      h("span", {}, label(name)),
      h("span", { class: "track" }, fill("width", count / rows[0][1])),
      h("b", {}, count),
    );
  const some = (/** @type {[string, number][]} */ own) => h("ul", { class: "bars" }, own.map(row));
  const rest = rows.slice(BARS);
  return h(
    "section",
    { class: "card" },
    h("h2", {}, title),
    some(rows.slice(0, BARS)),
    rest.length > 0 && folded(t(`${rest.length} more`, `另外 ${rest.length} 项`), () => some(rest)),
  );
}

/** @type {(title: string, counts: Counts) => HTMLElement} */
export function activity(title, counts) {
  const day = (/** @type {number} */ back) => new Date(Date.now() - back * 86_400_000).toLocaleDateString("sv");
  // The server's today may be the reader's tomorrow.
  const last = counts[day(-1)] ? -1 : 0;
  const days = Array.from({ length: DAYS }, (_, index) => day(DAYS - 1 - index + last));
  const most = Math.max(1, ...days.map((name) => counts[name] ?? 0));
  const label = (/** @type {string} */ name) => `${name}: ${counted(counts[name] ?? 0, "record", "条记录")}`;
  const summary =
    days
      .filter((name) => counts[name])
      .map(label)
      .join("; ") || t("None", "无");
  const columns = days.map((name) => h("span", { title: label(name) }, fill("height", (counts[name] ?? 0) / most)));
  const axis = h(
    "p",
    { class: "meta spread" },
    h("span", {}, days[0]),
    h("span", {}, t(`At most ${most} a day`, `单日最多 ${most} 条`)),
    h("span", {}, days.at(-1)),
  );
  return h(
    "section",
    { class: "card" },
    h("h2", {}, title),
    h("div", { class: "columns", role: "img", "aria-label": summary }, columns),
    axis,
  );
}
