// Chooses the view for the page's address, and brings an earlier one back as it was left.

import { accessView } from "./access.js";
import { address, get, keep } from "./api.js";
import { auditView } from "./audit.js";
import { browseView } from "./browse.js";
import { compareView } from "./compare.js";
import { connectView } from "./connect.js";
import { h } from "./dom.js";
import { drawHeader, header, markUnwell } from "./header.js";
import { follow, learn } from "./health.js";
import { memoryView } from "./memory.js";
import { originalView } from "./original.js";
import { readerView } from "./reader.js";
import { Region, reloadOutdated } from "./region.js";
import { searchView } from "./search.js";
import { identityView, passwordView, signInView } from "./signin.js";
import { sourcesView } from "./sources.js";
import { tableView } from "./table.js";
import { t } from "./words.js";

const KEPT_VIEWS = 20;

/** Each view's title, its tab, and what shows it. @type {() => Map<string, [string, string, View]>} */
const views = () =>
  new Map([
    ["search", [t("Search", "搜索"), "search", searchView]],
    ["read", [t("Reader", "阅读"), "", readerView]],
    ["original", [t("Original", "原件"), "", originalView]],
    ["table", [t("Table query", "表格查询"), "", tableView]],
    ["compare", [t("Comparison", "对比"), "", compareView]],
    ["browse", [t("Browse", "浏览"), "browse", browseView]],
    ["sources", [t("Sources", "来源"), "sources", sourcesView]],
    ["memory", [t("Memory", "记忆"), "memory", memoryView]],
    ["audit", [t("Audit", "审计"), "audit", auditView]],
    ["access", [t("Access", "权限"), "audit", accessView]],
    ["connect", [t("Connect", "接入"), "connect", connectView]],
    ["identity", [t("Identity", "身份"), "", identityView]],
  ]);

const region = new Region();
const main = h("main", { tabindex: -1 }, region.element);
document.body.append(header, main, h("div", { id: "announcer", class: "unseen", role: "status" }));
history.scrollRestoration = "manual";

/** The views that were left, by their entries in the browser's history.
 * @type {Map<string, {content: Node[], scroll: number, focus: Element | null, title: string, session: Session}>} */
const left = new Map();
/** @type {{entry: string, session: Session} | undefined} */
let present;
/** Why the last token was refused. It stays until someone has signed in. @type {string | undefined} */
let refusal;
let isSignedOut = false;
const otherTabs = new BroadcastChannel("ymem");

/** @param {boolean} [keepsViews] */
async function show(keepsViews) {
  if (!keepsViews) left.clear();
  present = undefined;
  if (!history.state?.entry) history.replaceState({ entry: `${Date.now()}${Math.random()}` }, "");
  const { entry } = history.state;
  const [, asked = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const [title, tab, view] = views().get(asked) ?? [...views().values()][0];
  const actions = { redraw: show, signOut };
  const kept = left.get(entry);
  if (kept) {
    drawHeader(tab, kept.session, actions);
    region.put(kept.content);
    document.title = kept.title;
    present = { entry, session: kept.session };
    scrollTo(0, kept.scroll);
    if (kept.focus instanceof HTMLElement) kept.focus.focus({ preventScroll: true });
    return reloadOutdated();
  }
  if (!header.hasChildNodes()) drawHeader(tab, undefined, actions);
  await region.show(async (signal) => {
    const health = await get("health", {}, signal);
    // Before signing in, it has no sources.
    const session = health.sources ? { health, identity: await get("whoami", {}, signal) } : undefined;
    const methods = session ? undefined : await get("login/methods", {}, signal);
    signal.throwIfAborted();
    learn(session?.health);
    drawHeader(tab, session, actions);
    document.title = `${session ? title : t("Sign in", "登录")} · ymem`;
    scrollTo(0, 0);
    isSignedOut = !session;
    if (!session) return (methods?.password ? passwordView : signInView)(show, refusal);
    refusal = undefined;
    present = { entry, session };
    return view(new URLSearchParams(query), session);
  });
  const first = main.querySelector("[data-focus]");
  (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
}

function leave() {
  if (!present) return;
  const content = [...region.element.childNodes];
  const { entry, session } = present;
  left.delete(entry);
  left.set(entry, { content, scroll: scrollY, focus: document.activeElement, title: document.title, session });
  [...left.keys()].slice(0, -KEPT_VIEWS).forEach((oldest) => left.delete(oldest));
}

function signOut() {
  keep("token");
  otherTabs.postMessage("signed out");
  show();
}

otherTabs.addEventListener("message", () => {
  keep("token");
  if (!isSignedOut) show();
});
addEventListener("hashchange", ({ oldURL }) => {
  // What another identity has seen must not come back.
  const isSameCaller = !new URL(oldURL).hash.startsWith(address("identity"));
  leave();
  show(isSameCaller);
});
addEventListener("signedout", (event) => {
  const reason = event instanceof CustomEvent ? event.detail : undefined;
  refusal = reason ?? refusal;
  // A form that someone may be typing in is drawn again only to show a new reason.
  if (reason || !isSignedOut) show();
});
addEventListener("sourceschanged", (event) => {
  if (!(event instanceof CustomEvent)) return;
  markUnwell(event.detail);
  for (const own of [present, ...left.values()]) if (own) own.session.health = event.detail;
});
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLElement && event.target.matches("input, textarea, select");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  const box = main.querySelector("input.query");
  if (box instanceof HTMLInputElement) box.select();
  else location.hash = address("search");
});
show();
follow();
