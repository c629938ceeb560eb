// The frame of the page, and which view it shows.

import { address, get, keep } from "./api.js";
import { auditView } from "./audit.js";
import { connectView } from "./connect.js";
import { Region, h, nodes } from "./dom.js";
import { memoryView } from "./memory.js";
import { readerView } from "./reader.js";
import { searchView } from "./search.js";
import { identityView, passwordView, signInView } from "./signin.js";
import { sourcesView } from "./sources.js";
import { language, t } from "./words.js";

/** @type {() => Map<string, {title: string, show: (params: URLSearchParams, session: Session) => Child, listed?: boolean}>} */
const views = () =>
  new Map([
    ["search", { title: t("Search", "搜索"), show: searchView, listed: true }],
    ["sources", { title: t("Sources", "来源"), show: sourcesView, listed: true }],
    ["memory", { title: t("Memory", "记忆"), show: memoryView, listed: true }],
    ["audit", { title: t("Audit", "审计"), show: auditView, listed: true }],
    ["connect", { title: t("Connect", "接入"), show: connectView, listed: true }],
    ["read", { title: t("Reader", "阅读"), show: readerView }],
    ["identity", { title: t("Identity", "身份"), show: identityView }],
  ]);

const [header, region] = [h("header", { class: "top" }), new Region()];
const main = h("main", { tabindex: -1 }, region.element);
document.body.append(header, main, h("div", { id: "announcer", class: "unseen", role: "status" }));

const isDark = () =>
  (localStorage.getItem("ymem.theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";

/** @type {(current: string, session?: Session) => void} */
function drawHeader(current, session) {
  document.documentElement.lang = language() === "zh" ? "zh-CN" : "en";
  document.documentElement.dataset.theme = localStorage.getItem("ymem.theme") ?? "";
  const needsToken = session?.health.auth.mode === "token";
  const offered = [...views()].filter(
    ([name, view]) => view.listed && (name !== "audit" || !needsToken || session?.identity.admin),
  );
  const isUnwell = session?.health.sources.some((source) => source.unavailable_reason);
  /** @type {(key: string, value: string) => () => void} */
  const choose = (key, value) => () => {
    localStorage.setItem(key, value);
    show();
  };
  const signOut = () => {
    keep("token");
    show();
  };
  const link = (/** @type {string} */ name, /** @type {string} */ title) =>
    h(
      "a",
      { href: address(name), "aria-current": name === current && "page" },
      title,
      name === "sources" &&
        isUnwell &&
        h("span", { class: "dot", role: "img", "aria-label": t("needs attention", "需要处理") }),
    );
  const parts = [
    h("button", { class: "skip", onclick: () => main.focus() }, t("Skip to content", "跳到正文")),
    h(
      "a",
      { class: "brand", href: address("search") },
      h("img", { src: "console/icon.svg", alt: "", width: 26, height: 26 }),
      "ymem",
    ),
    session &&
      h(
        "nav",
        { class: "tabs", "aria-label": t("Main", "主导航") },
        offered.map(([name, { title }]) => link(name, title)),
      ),
    h(
      "div",
      { class: "tools" },
      h("button", { lang: t("zh-CN", "en"), onclick: choose("ymem.language", t("zh", "en")) }, t("中文", "English")),
      h(
        "button",
        { onclick: choose("ymem.theme", isDark() ? "light" : "dark") },
        isDark() ? t("Light", "浅色") : t("Dark", "深色"),
      ),
      session && needsToken && h("button", { onclick: signOut }, t("Sign out", "退出"), " ", session.identity.agent),
      session && !needsToken && h("a", { href: address("identity") }, session.identity.agent ?? t("Guest", "访客")),
    ),
  ];
  header.replaceChildren(...nodes(parts));
}

/** @param {string} [problem] Why the last token was refused. */
async function show(problem) {
  const [, asked = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const name = views().has(asked) ? asked : "search";
  if (!header.hasChildNodes()) drawHeader(name);
  await region.show(async (signal) => {
    const health = await get("health", {}, signal);
    // Before signing in, it has no sources.
    const session = health.sources ? { health, identity: await get("whoami", {}, signal) } : undefined;
    const methods = session ? undefined : await get("login/methods", {}, signal);
    const view = views().get(name);
    drawHeader(name === "read" ? "search" : name, session);
    document.title = `${session ? view?.title : t("Sign in", "登录")} · ymem`;
    if (session) return view?.show(new URLSearchParams(query), session);
    return methods?.password ? passwordView(show, problem) : signInView(show, problem);
  });
  const first = main.querySelector("[data-focus]");
  (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  show();
});
addEventListener("signedout", (event) => show(event instanceof CustomEvent ? event.detail : undefined));
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLElement && event.target.matches("input, textarea, select");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  const box = main.querySelector("input.query");
  if (box instanceof HTMLInputElement) box.select();
  else location.hash = address("search");
});
show();
