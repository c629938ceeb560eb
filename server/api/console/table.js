// Counts, sums and filters the rows of one file's tables.

import { get } from "./api.js";
import { h } from "./dom.js";
import { fileFrame } from "./file-frame.js";
import { field, liveForm, select } from "./forms.js";
import { loaded } from "./region.js";
import { aside, notices } from "./widgets.js";
import { counted, language, place, t } from "./words.js";

const ROWS = 1000;

/** @param {string} name */
const identifier = (name) => `"${name.replaceAll('"', '""')}"`;

/** The statement for the choices in the form. @type {(table: Rows, choices: Values) => string} */
function statement({ columns }, { has = "", sum, by }) {
  const text = `'${has.toLowerCase().replaceAll("'", "''")}'`;
  const tests = columns
    .filter((name) => !name.startsWith("_"))
    .map((name) => `instr(lower(${identifier(name)}), ${text})`);
  const from = has ? `FROM t WHERE ${tests.join(" OR ")}` : "FROM t";
  if (!sum && !by) return `SELECT _row, * ${from}`;
  const count = `COUNT(*) AS ${identifier(t("Rows", "行数"))}`;
  const parts = [
    by && identifier(by),
    sum && `SUM(${identifier(sum)}) AS ${identifier(t(`Sum of ${sum}`, `${sum}合计`))}`,
    count,
  ];
  return `SELECT ${parts.filter(Boolean).join(", ")} ${from}${by ? " GROUP BY 1 ORDER BY 2 DESC" : ""}`;
}

/** @param {Queried} result */
function resultTable({ columns, rows, total_rows }) {
  // Codes and years are numbers too, so only fractions and large sums get separators.
  const shown = (/** @type {unknown} */ value, /** @type {number} */ at) =>
    typeof value === "number" && (!Number.isInteger(value) || /^Sum of |合计$|^SUM\(/i.test(columns[at]))
      ? value.toLocaleString(language(), { maximumFractionDigits: 10 })
      : String(value ?? "");
  const cell = (/** @type {unknown} */ value, /** @type {number} */ at) =>
    columns[at] === "_row"
      ? h("th", { scope: "row", class: "number" }, String(value))
      : h("td", { class: typeof value === "number" && "amount" }, shown(value, at));
  const title = (/** @type {string} */ name, /** @type {number} */ at) =>
    h(
      "th",
      { class: name === "_row" ? "number" : typeof rows[0]?.[at] === "number" && "amount" },
      name === "_row" ? t("Row", "行") : name,
    );
  const table = h(
    "table",
    {},
    h("thead", {}, h("tr", {}, columns.map(title))),
    h(
      "tbody",
      {},
      rows.map((row) => h("tr", {}, row.map(cell))),
    ),
  );
  const cut = rows.length < total_rows && t(`The first ${rows.length} of `, `仅显示前 ${rows.length} 行，共 `);
  return [aside(cut, counted(total_rows, "row", "行")), h("div", { class: "card scroller", tabindex: 0 }, table)];
}

/** @type {(params: URLSearchParams, tables: Rows[]) => Child} */
function form(params, tables) {
  const { source, path } = Object.fromEntries(params);
  const chosen =
    tables.find((own) => String(own.table) === params.get("table")) ??
    tables.find((own) => own.sheet === params.get("sheet")) ??
    tables[0];
  const name = (/** @type {Rows} */ { table, sheet, location, heading }) =>
    [sheet ?? heading, location && place(location)].filter(Boolean).join(", ") || t(`Table ${table}`, `表 ${table}`);
  const switcher = select(
    new URLSearchParams({ table: String(chosen.table) }),
    "",
    tables.map((own) => [String(own.table), name(own)]),
  );
  switcher.addEventListener(
    "change",
    () => (location.hash = `#/table?${new URLSearchParams({ source, path, table: switcher.value })}`),
  );
  const columns = chosen.columns.filter((own) => !own.startsWith("_"));
  const numbers = columns.filter((own) => chosen.types[chosen.columns.indexOf(own)] === "number");
  const none = ["", t("None", "无")];
  const choices = [
    tables.length > 1 && field(t("Table", "表格"), switcher),
    field(
      t("Rows that have", "只看包含此文字的行"),
      h("input", { name: "has", value: params.get("has"), autocomplete: "off" }),
    ),
    field(t("Sum of", "求和"), select(params, "sum", [none, ...numbers.map((own) => [own])])),
    field(t("Group by", "分组"), select(params, "by", [none, ...columns.map((own) => [own])])),
  ];
  const sql = h("textarea", { name: "sql", rows: 3, spellcheck: "false" }, params.get("sql"));
  const simple = h("div", { class: "fields", oninput: () => (sql.value = "") }, choices);
  const editor = h(
    "details",
    { open: params.has("sql") },
    h("summary", {}, t("Write SQL", "编写 SQL")),
    field(t("One SELECT over the table t", "一条针对表 t 的 SELECT 语句"), sql),
    h("button", {}, t("Run", "运行")),
  );
  return liveForm("table", { source, path, table: chosen.table }, [simple, editor], async (values, signal) => {
    sql.placeholder = statement(chosen, values);
    const result = await get(
      "query-table",
      { source, path, table: chosen.table, sql: values.sql || sql.placeholder, limit: ROWS },
      signal,
    );
    return [notices(result, "rows_cut", "other_tables"), resultTable(result)];
  });
}

/** @type {View} */
export const tableView = (params) =>
  loaded(async (signal) => {
    const place = { source: params.get("source"), path: params.get("path") };
    const file = await get("document", { ...place, limit: 1 }, signal);
    const tables = loaded(async (signal) => {
      const described = await get("query-table", place, signal);
      const cut = described.notice_details.map(({ code }) => code).filter((code) => code !== "tables_cut");
      return [notices(described, ...cut), form(params, described.sheets)];
    });
    return fileFrame(file, "table", { hasTables: true }, tables);
  });
