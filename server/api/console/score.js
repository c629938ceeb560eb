// Why a hit has its score.

import { h } from "./dom.js";
import { badge, meta } from "./widgets.js";
import { t } from "./words.js";

/** @param {Hit} hit */
export function why({ explain, score }) {
  const sums =
    explain.meaning === undefined
      ? [
          ["passage", t("Words in the passage", "段落中的词")],
          ["document", t("Words in the document", "整篇文档中的词")],
          ["proximity", t("Words close together", "词语相邻")],
        ]
      : [
          ["keywords", t("Keywords", "关键词")],
          ["meaning", t("Meaning", "语义")],
          ["exact", t("Exact identifier", "编号完全一致")],
        ];
  const factors = [
    ["phrase", t("Phrase", "短语")],
    ["recency", t("Recently changed", "近期修改")],
    ["path_match", t("Words in the path", "路径匹配")],
    ["penalty", t("Marked as old", "标记为旧文档")],
  ];
  /** @type {(sign: string, neutral: number) => (part: string[]) => Child} */
  const row =
    (sign, neutral) =>
    ([key, label]) =>
      explain[key] !== neutral && [h("dt", {}, label), h("dd", {}, `${sign} ${explain[key]?.toFixed(2)}`)];
  const rows = [
    sums.map(row("+", 0)),
    factors.map(row("×", 1)),
    h("dt", {}, t("Score", "得分")),
    h("dd", {}, score.toFixed(2)),
  ];
  const matched =
    explain.matched.length > 0 &&
    meta(
      t("Matched", "命中"),
      explain.matched.map((word) => badge(word)),
    );
  const reranked = explain.rerank !== undefined && meta(t("The reranker chose its place.", "其位置由重排模型决定。"));
  const rescaled =
    explain.site?.statistics === "rescaled" &&
    meta(t("Its server has another version, so this score is an estimate.", "其服务器版本不同，此得分为估算值。"));
  return h(
    "details",
    { class: "why" },
    h("summary", {}, t("Why this hit", "为何命中")),
    h("dl", {}, rows),
    matched,
    reranked,
    rescaled,
  );
}
