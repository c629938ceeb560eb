// A hit's passage as a person would read it: with its matches marked, and without the signs of Markdown.

import { h } from "./dom.js";

const MAX_WORDS = 12;
const MAX_ROWS = 6;
/** How much text around a match is looked at, to choose the best match and to find it again. */
const NEAR_CHARS = 40;

/** In each rule, the groups are replaced by the text beside it, and the rest stays. @typedef {[RegExp, string?]} Rule */

/** What ymem writes into the text of any document. @type {Rule[]} */
const TABLES = [
  [/^(\|[-|: ]+\|\n?|<!--.*-->\n?)/dgm],
  [/^(\| *)|( *\|)$/dgm],
  [/(\\)\|/dg],
  [/( \|(?: +\|)*) /dg, " ·"],
];

/** @type {Rule[]} */
const BLOCKS = [[/^(#{1,6} +|(?:> ?)+|```.*\n?)/dgm], [/^ *([-*+]) (?=\S)/dgm, "•"], [/(~~).+?(~~)/dg, "~"]];

/** @type {Rule[]} */
const INLINE = [
  [/^(---\n[^]*?\n---\n+)/dg],
  [/(!?\[\[(?:[^\]|\n]*\|)?)[^\]\n]*(\]\])/dg],
  [/(!?\[)[^\]\n]*(\](?:\([^)\n]*(?:\)|$)|\[[^\]\n]*\]))/dg],
  [/(\*\*|(?<!\w)__|==)(?=\S).+?(?<=\S)(\1)/dg],
  [/(?<![\w*])([*_])(?=[^\s*_])[^*_\n]+(?<=\S)(\1)(?![\w*])/dg],
  [/(`+)[^`\n]+(\1)/dg],
  [/(\\)[^\w\s]/dg],
  [/^([-*_]{3,}\n)|( \{#[\w-]+\})$/dgm],
];

/** @param {Hit} hit */
function rulesFor({ path, heading, location, table_header, snippet }) {
  if (/\.(md|markdown|mdx)$/i.test(path)) return [...INLINE, ...TABLES, ...BLOCKS];
  // In a script, a line that starts with # is a comment. Such a file has neither headings nor places.
  return heading || location || table_header || snippet.includes("|---") ? [...TABLES, ...BLOCKS] : [];
}

/** For each UTF-16 unit of `text`, what is shown in its place. A sign that is itself a match stays.
 * @type {(text: string, rules: Rule[], isMarked: (unit: number) => boolean) => string[]} */
function withoutSigns(text, rules, isMarked) {
  const units = text.split("");
  const isReplaced = new Set();
  for (const [pattern, replacement = ""] of rules) {
    const groups = [...text.matchAll(pattern)].flatMap((match) => match.indices?.slice(1) ?? []);
    for (const [start, end] of groups.filter((group) => group !== undefined)) {
      if (isReplaced.has(start)) continue;
      const own = Array.from({ length: end - start }, (_, index) => start + index);
      if (own.some(isMarked)) continue;
      own.forEach((unit) => isReplaced.add(unit));
      units.fill("", start, end)[start] = replacement;
    }
  }
  return units;
}

/** Of a long table, only the header and the rows with a match are shown. @type {(text: string, units: string[], ranges: number[][]) => void} */
function foldRows(text, units, ranges) {
  const rows = [...text.matchAll(/^\|.*\n?/gm)];
  if (rows.length <= MAX_ROWS) return;
  let isFolding = false;
  rows.forEach(({ index: start, 0: row }, number) => {
    const end = start + row.length;
    const isHeader = /^\|-/.test(row) || /^\|-/.test(rows[number + 1]?.[0] ?? "");
    const isShown = isHeader || (ranges.length ? ranges.some(([at]) => start <= at && at < end) : number < MAX_ROWS);
    if (!isShown) units.fill("", start, end)[start] = isFolding ? "" : "…\n";
    isFolding = !isShown;
  });
}

/** The passage, the words that are marked in it, and the text from the best of them on. @param {Hit} hit */
export function snippet(hit) {
  const text = hit.snippet;
  // The server counts code points.
  const characters = [...text];
  const unitOf = (/** @type {number} */ character) => characters.slice(0, character).join("").length;
  const matches = hit.highlights.map((range) => range.map(unitOf));
  const isMarked = (/** @type {number} */ unit) => matches.some(([start, end]) => start <= unit && unit < end);
  const rules = rulesFor(hit);
  const plain = withoutSigns(text, rules, () => false);
  const inText = matches.filter(([start, end]) => plain.slice(start, end).join("") === text.slice(start, end));
  // A match in a sign, such as a link's address, is shown only if there is no other.
  const ranges = inText.length ? inText : matches;
  const units = inText.length ? plain : withoutSigns(text, rules, isMarked);
  if (rules.length) foldRows(text, units, ranges);
  // The headings that the hit's title already shows are left out.
  const first = hit.heading ? (/^(#+ .*\n+)+(?=\S)/.exec(text)?.[0].length ?? 0) : 0;
  /** @type {(from: number, to?: number) => string} */
  const shown = (from, to) =>
    units
      .slice(from, to)
      .join("")
      .replace(/\n\s*\n/g, "\n");

  const later = ranges.filter(([start]) => start >= first);
  const parts = later.map(([start, end], index) => [
    shown(later[index - 1]?.[1] ?? first, start),
    h("mark", {}, text.slice(start, end)),
  ]);
  const rest = shown(later.at(-1)?.[1] ?? first);
  const header =
    hit.table_header &&
    h("span", { class: "quiet" }, withoutSigns(hit.table_header, TABLES, () => false).join(""), "\n");

  const wordsIn = (/** @type {number[][]} */ some) => [...new Set(some.map(([start, end]) => text.slice(start, end)))];
  const worth = (/** @type {number[]} */ [start]) =>
    wordsIn(ranges.filter(([own]) => own >= start && own < start + NEAR_CHARS)).join("").length;
  const [best] = ranges.toSorted((one, other) => worth(other) - worth(one));
  const near = best && [...shown(best[0])].slice(0, NEAR_CHARS).join("");
  return { content: [header, parts, rest.trimEnd()], words: wordsIn(ranges).slice(0, MAX_WORDS), near };
}
