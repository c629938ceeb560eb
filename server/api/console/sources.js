// Each source's state, kept up to date.

import { fill, h } from "./dom.js";
import { clusterFaultText } from "./notices.js";
import { Progress } from "./progress.js";
import { recentEdits } from "./recent.js";
import { Region, loaded } from "./region.js";
import { unread } from "./unread.js";
import { badge, copyable, empty, link, message, meta, warning, when } from "./widgets.js";
import { counted, t } from "./words.js";

/** @param {Source} source */
export function stateBadge({ state }) {
  const [label, tone] = {
    online: [t("Online", "在线"), "green"],
    offline: [t("Offline", "离线"), "red"],
    held: [t("On hold", "待确认"), "yellow"],
    unverified: [t("Checking", "检查中"), "blue"],
  }[state];
  return badge(label, tone);
}

/** The cause of an outage or a hold, and the command that mends it. @param {Source} source */
function trouble({ state, unavailable_reason, error, cluster }) {
  const cause = unavailable_reason ?? error ?? (cluster?.fault && clusterFaultText(cluster.fault));
  if (!cause) return null;
  const advice = {
    offline: t(
      "What is stored of it can still be searched, and it recovers by itself once it is back. To find the fault, run this on the server:",
      "已保存的内容仍可搜索，来源恢复后会自动更新。如需排查，请在服务器上运行：",
    ),
    held: t(
      "Many files vanished at once, so nothing was removed. If that was meant, run this on the server:",
      "大量文件同时消失，因此暂未删除。如确属有意删除，请在服务器上运行：",
    ),
  }[String(state)];
  const command = /`(ymem[^`]*)`/.exec(cause)?.[1] ?? "ymem-config doctor";
  return h(
    "div",
    { class: `notice ${state === "held" ? "" : "red"}` },
    h("p", {}, h("strong", {}, t("Cause: ", "原因：")), message(cause)),
    advice && h("p", {}, advice),
    copyable(command),
  );
}

/** @param {Source} source */
const facts = (source) => [
  source.description && h("p", {}, source.description),
  meta(
    counted(source.doc_count, "document", "份文档"),
    source.file_count > source.doc_count &&
      t(`${counted(source.file_count, "file", "")} in all`, `共 ${source.file_count} 个文件`),
    source.writable ? t("Writable", "可写") : t("Read-only", "只读"),
    source.checked_at && h("span", {}, t("Checked ", "检查于 "), when(source.checked_at)),
    source.memory && badge(t("Memory", "记忆")),
    source.embedded === 1 && badge(t("Semantic", "语义搜索")),
    source.cluster && badge("OpenSearch"),
  ),
  source.dir && meta(h("code", {}, source.dir)),
];

/** A part that is drawn again only when what it shows has changed, so that it does not move under the reader's hands.
 * @type {<T>(draw: (value: T) => Child, key: (value: T) => unknown) => {element: HTMLElement, update: (value: T) => void}} */
function livePart(draw, key) {
  const element = h("div");
  let shown = "";
  return {
    element,
    update(value) {
      const next = JSON.stringify(key(value));
      if (next === shown || element.querySelector("details[open]")) return;
      shown = next;
      fill(element, draw(value));
    },
  };
}

/** @param {string} name */
function card(name) {
  /** @type {(draw: (source: Source) => Child, key: (source: Source) => unknown) => {element: HTMLElement, update: (source: Source) => void}} */
  const part = livePart;
  const state = part(stateBadge, (source) => source.state);
  const parts = [
    part(facts, (source) => ({ ...source, progress: null, minute: Math.floor(Date.now() / 60_000) })),
    part(trouble, (source) => [source.state, source.unavailable_reason, source.error, source.cluster?.fault]),
    new Progress(),
    part(unread, (source) => [source.skipped_count, source.ignored]),
  ];
  const heading = h("div", { class: "spread" }, h("h2", {}, link("browse", { source: name }, name)), state.element);
  const element = h(
    "li",
    { class: "card" },
    heading,
    parts.map((own) => own.element),
  );
  return { element, update: (/** @type {Source} */ source) => [state, ...parts].forEach((own) => own.update(source)) };
}

/** @param {Health} health */
const reports = ({ warnings, config_error, model_activity }) =>
  [config_error ?? [], warnings, model_activity ? `The semantic model is ${model_activity}.` : []].flat();

/** @type {View} */
export function sourcesView(_, { health }) {
  const warnings = livePart((/** @type {Health} */ now) => reports(now).map((text) => warning(message(text))), reports);
  const region = new Region();
  /** @type {Map<string, ReturnType<typeof card>> | undefined} */
  let cards;
  const draw = (/** @type {Health} */ now) => {
    const names = now.sources.map(({ name }) => name);
    if (!cards || String([...cards.keys()]) !== String(names)) {
      cards = new Map(names.map((name) => [name, card(name)]));
      const none = empty(
        t("No folders yet", "还没有文件夹"),
        t("On the server, add one:", "请在服务器上添加："),
        copyable("ymem-config source add docs --dir /mnt/nas/docs --readonly"),
      );
      region.put(
        names.length
          ? h(
              "ul",
              { class: "cards" },
              [...cards.values()].map(({ element }) => element),
            )
          : none,
      );
    }
    warnings.update(now);
    now.sources.forEach((source) => cards?.get(source.name)?.update(source));
  };
  const fail = (/** @type {CustomEvent} */ { detail }) => {
    if (cards) region.show(() => Promise.reject(detail));
    cards = undefined;
  };
  draw(health);
  const follower = {
    "data-follows-health": true,
    onhealth: (/** @type {CustomEvent} */ { detail }) => draw(detail),
    onunreachable: fail,
  };
  return [
    h("h1", {}, t("Sources", "来源")),
    h("div", follower, warnings.element, region.element),
    loaded((signal) => recentEdits({ limit: 15 }, signal)),
  ];
}
