// The bar at the top of the page.

import { address } from "./api.js";
import { fill, h } from "./dom.js";
import { isUnwell } from "./health.js";
import { language, t } from "./words.js";

export const header = h("header", { class: "top" });

const isDark = () =>
  (localStorage.getItem("ymem.theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";

/** @param {Session} session */
const mayAdminister = ({ health, identity }) => health.auth.mode !== "token" || identity.admin;

/** @param {Session} session */
const tabs = (session) => [
  ["search", t("Search", "搜索")],
  ["browse", t("Browse", "浏览")],
  ["sources", t("Sources", "来源")],
  ["memory", t("Memory", "记忆")],
  ...(mayAdminister(session) ? [["audit", t("Audit", "审计")]] : []),
  ["connect", t("Connect", "接入")],
];

/** @param {Health} health */
export function markUnwell(health) {
  header.querySelector(".dot")?.toggleAttribute("hidden", !health.sources.some(isUnwell));
}

/** @type {(tab: string, session: Session | undefined, actions: {redraw: () => void, signOut: () => void}) => void} */
export function drawHeader(tab, session, { redraw, signOut }) {
  document.documentElement.lang = language() === "zh" ? "zh-CN" : "en";
  document.documentElement.dataset.theme = localStorage.getItem("ymem.theme") ?? "";
  const needsToken = session?.health.auth.mode === "token";
  const switchLanguage = () => {
    localStorage.setItem("ymem.language", t("zh", "en"));
    redraw();
  };
  const theme = h("button", {}, isDark() ? t("Light", "浅色") : t("Dark", "深色"));
  theme.addEventListener("click", () => {
    document.documentElement.dataset.theme = isDark() ? "light" : "dark";
    localStorage.setItem("ymem.theme", document.documentElement.dataset.theme);
    theme.textContent = isDark() ? t("Light", "浅色") : t("Dark", "深色");
  });
  const dot = h("span", { class: "dot", role: "img", "aria-label": t("needs attention", "需要处理") });
  const tabLink = (/** @type {string[]} */ [name, title]) =>
    h("a", { href: address(name), "aria-current": name === tab && "page" }, title, name === "sources" && dot);
  const tools = [
    h("button", { lang: t("zh-CN", "en"), onclick: switchLanguage }, t("中文", "English")),
    theme,
    session && needsToken && h("button", { onclick: signOut }, t("Sign out", "退出"), " ", session.identity.agent),
    session && !needsToken && h("a", { href: address("identity") }, session.identity.agent ?? t("Guest", "访客")),
  ];
  const logo = h("img", { src: "console/icon.svg", alt: "", width: 26, height: 26 });
  fill(
    header,
    h(
      "button",
      { class: "skip", onclick: () => document.querySelector("main")?.focus() },
      t("Skip to content", "跳到正文"),
    ),
    h("a", { class: "brand", href: address("search") }, logo, "ymem"),
    session && h("nav", { class: "tabs", "aria-label": t("Main", "主导航") }, tabs(session).map(tabLink)),
    h("div", { class: "tools" }, tools),
  );
  if (session) markUnwell(session.health);
}
