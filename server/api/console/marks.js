// Marks a hit's words in a document, and finds the one to scroll to.

import { h } from "./dom.js";
import { literally } from "./words.js";

const BLOCKS = "p, li, tr, h2, h3, h4, h5, h6, .line, .header";

/** The parts of an identifier count as words. So does each character of a script without spaces.
 * @type {(text: string, at: number) => boolean} */
function isBoundary(text, at) {
  const pair = text.slice(Math.max(at - 1, 0), at + 1);
  return (
    /^[a-z][A-Z]$/.test(pair) ||
    /^[A-Z][A-Z][a-z]/.test(text.slice(at - 1, at + 2)) ||
    !/^([a-z]{2}|\d{2})$/i.test(pair)
  );
}

/** Finds the `words`. One that is nowhere whole in `everything` was found inside longer words, and is marked there.
 * @type {(words: string[], everything: string) => Matcher} */
export function matcher(words, everything) {
  const patterns = words.filter(Boolean).map((word) => new RegExp(literally(word), "gi"));
  /** @type {(pattern: RegExp, text: string, mustBeWhole: boolean) => number[][]} */
  const find = (pattern, text, mustBeWhole) =>
    [...text.matchAll(pattern)]
      .map((match) => [match.index, match.index + match[0].length])
      .filter((range) => !mustBeWhole || range.every((at) => isBoundary(text, at)));
  const isSomewhereWhole = patterns.map((pattern) => find(pattern, everything, true).length > 0);
  return (text) =>
    patterns
      .flatMap((pattern, index) => find(pattern, text, isSomewhereWhole[index]))
      .sort((one, other) => one[0] - other[0] || other[1] - one[1]);
}

/** @type {(text: string, find: Matcher) => Child[]} */
export function marked(text, find) {
  const parts = [];
  let done = 0;
  for (const [start, end] of find(text)) {
    if (start < done) continue;
    parts.push(text.slice(done, start), h("mark", {}, text.slice(start, end)));
    done = end;
  }
  return [...parts, text.slice(done)];
}

/** Its letters and digits alone. @param {string} text */
export const squashed = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** The mark from which the text goes on most like `near`, or else the first.
 * @type {(article: HTMLElement, marks: Element[], near: string) => Element | undefined} */
export function nearest(article, marks, near) {
  const wanted = squashed(near);
  const likeness = (/** @type {Element} */ mark) => {
    const texts = document.createTreeWalker(article, NodeFilter.SHOW_TEXT);
    texts.currentNode = mark;
    let following = "";
    while (following.length < wanted.length && texts.nextNode())
      following += squashed(texts.currentNode.textContent?.slice(0, 400) ?? "");
    return [...`${wanted}\0`].findIndex((_, at) => wanted[at] !== following[at] || at === wanted.length);
  };
  const scores = marks.map(likeness);
  return marks[scores.indexOf(Math.max(...scores))];
}

/** The blocks that have these lines. @type {(article: HTMLElement, from: number, to: number) => Element[]} */
export function blocksOf(article, from, to) {
  const lineOf = (/** @type {Element} */ block) => Number(block.getAttribute("data-line"));
  const blocks = [...article.querySelectorAll(BLOCKS)].filter((block) => !block.querySelector("p"));
  const start = Math.max(
    blocks.findLastIndex((block) => lineOf(block) <= from),
    0,
  );
  return blocks.slice(start).filter((block) => lineOf(block) <= to);
}
