// A list of any length that scrolls with the page. Only the items near the screen are in the document.

import { h } from "./dom.js";

/** So many screens above and below are filled, which also lets the Tab key reach the next item. */
const MARGIN_SCREENS = 1;

/** Items are `height` pixels high, and as many stand side by side as have `width` pixels each.
 * @type {(count: number, size: {height: number, width?: number}, make: (index: number) => Child) => HTMLElement} */
export function longList(count, { height, width = Infinity }, make) {
  const list = h("ul", { class: "long" });
  /** @type {Map<number, HTMLElement>} */
  const shown = new Map();
  const draw = () => {
    const columns = Math.max(Math.floor(list.clientWidth / width), 1);
    list.style.height = `${Math.ceil(count / columns) * height}px`;
    const top = -list.getBoundingClientRect().top;
    const indexAt = (/** @type {number} */ y) => Math.min(Math.max(Math.floor(y / height) * columns, 0), count);
    const first = indexAt(top - innerHeight * MARGIN_SCREENS);
    const end = indexAt(top + innerHeight * (1 + MARGIN_SCREENS) + height);
    for (const [index, item] of shown) {
      // The item with the focus stays, or the keyboard would lose its place.
      if ((index >= first && index < end) || item.contains(document.activeElement)) continue;
      item.remove();
      shown.delete(index);
    }
    let next = shown.get(Math.min(...[...shown.keys()].filter((index) => index >= end))) ?? null;
    for (let index = end - 1; index >= first; index--) {
      next =
        shown.get(index) ??
        list.insertBefore(h("li", { "aria-posinset": index + 1, "aria-setsize": count }, make(index)), next);
      shown.set(index, next);
      const share = 100 / columns;
      Object.assign(next.style, {
        top: `${Math.floor(index / columns) * height}px`,
        left: `${(index % columns) * share}%`,
        width: `${share}%`,
        height: `${height}px`,
      });
    }
  };
  // The list has a size only while it is in the document, and follows the scrolling just so long.
  new ResizeObserver(() => {
    if (!list.isConnected) return removeEventListener("scroll", draw);
    addEventListener("scroll", draw, { passive: true });
    requestAnimationFrame(draw);
  }).observe(list);
  list.style.height = `${count * height}px`;
  return list;
}
