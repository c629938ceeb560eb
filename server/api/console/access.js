// Why someone can or cannot see a file, for admins.

import { get } from "./api.js";
import { auditTabs } from "./audit.js";
import { h } from "./dom.js";
import { field, input, liveForm, select } from "./forms.js";
import { aside, badge, copyable, empty, list, message, meta, warning } from "./widgets.js";
import { t } from "./words.js";

/** @type {(title: string, isAllowed: boolean, checks: AccessCheck[]) => HTMLElement} */
function verdict(title, isAllowed, checks) {
  const row = (/** @type {AccessCheck} */ { allowed, reason }) => [
    allowed ? badge(t("Passes", "通过"), "green") : badge(t("Stops it", "不通过"), "red"),
    " ",
    message(reason),
  ];
  const answer = isAllowed ? badge(t("Yes", "可以"), "green") : badge(t("No", "不可以"), "red");
  return h(
    "section",
    { class: "card" },
    h("div", { class: "spread" }, h("h2", {}, title), answer),
    list("rows", checks.map(row)),
  );
}

/** @type {(values: Values, signal: AbortSignal) => Promise<Child>} */
async function explained(values, signal) {
  if (!values.agent.trim() || !values.path.trim())
    return aside(t("Name a person or an agent, and a file or a folder.", "请填写人员或智能体，以及文件或文件夹。"));
  const { agent, account, groups, exists, may_read, may_write, reading, writing } = await get("access", values, signal);
  const needsReading = may_read
    ? []
    : [{ allowed: false, reason: t("Writing needs the right to read", "写入的前提是有权读取") }];
  return [
    meta(
      h("b", {}, agent),
      account && t(`account ${account}`, `账户 ${account}`),
      groups.length ? groups.map((group) => badge(`@${group}`)) : t("in no group", "不属于任何组"),
    ),
    !exists &&
      warning(
        t(
          "Nothing is at this path now. This is what would hold for a file there.",
          "此路径下目前没有文件。以下是该位置有文件时的结果。",
        ),
      ),
    h(
      "div",
      { class: "halves" },
      verdict(t("May read", "能否读取"), may_read, reading),
      verdict(t("May write", "能否写入"), may_write, [...needsReading, ...writing]),
    ),
  ];
}

/** @type {View} */
export function accessView(params, { health, identity }) {
  const controls = [
    field(t("Person or agent", "人员或智能体"), input(params, "agent", { autocapitalize: "none", "data-focus": true })),
    field(
      t("Source", "来源"),
      select(
        params,
        "source",
        health.sources.map(({ name }) => [name]),
      ),
    ),
    field(t("Path", "路径"), input(params, "path")),
  ];
  // A server that asks for no token has no admins among its callers.
  const byCommand = () =>
    empty(
      t("This needs an admin's token", "此功能需要管理员令牌"),
      t("Or run this on the server:", "也可以在服务器上运行："),
      copyable("ymem-config access explain AGENT SOURCE PATH"),
    );
  return [
    h("h1", {}, t("Audit", "审计")),
    auditTabs("access"),
    identity.admin ? liveForm("access", {}, h("div", { class: "fields" }, controls), explained) : byCommand(),
  ];
}
